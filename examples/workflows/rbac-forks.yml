# In place of rbac.yml: comments on pull requests from forks and Dependabot too, and no pull request can change this file's effect.
# The token can write, so add no step that checks out or runs the pull request's code.
name: RBAC

on:
  pull_request_target:
    types: [opened, synchronize, reopened, edited] # edited: the target branch may have changed
  merge_group:

permissions:
  contents: read # to fetch the commits, which are read as data
  pull-requests: write # to comment
  checks: write # for the check run "RBAC review"
  # statuses: write # only with `approvers`, for the status "RBAC approval"; see rbac-forks-approval.yml

concurrency:
  group: rbac-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  rbac:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5 # with no `ref`: the repository's own branch
        with:
          persist-credentials: false
      - uses: OWNER/rbacbot@v1
