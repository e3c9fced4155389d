# Save as .github/workflows/rbac.yml, and put the action's owner in place of OWNER.
name: RBAC

# No path filter: a required check that never starts blocks the pull request.
on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: the target branch may have changed
  merge_group:

permissions:
  contents: read # to fetch the two commits
  pull-requests: write # to comment
  checks: write # for the check run "RBAC review"
  # statuses: write # only with `approvers`, for the status "RBAC approval"; see rbac-approval.yml

# One run at a time for each pull request, so that two cannot post the same comment.
concurrency:
  group: rbac-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  rbac:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/rbacbot@v1
