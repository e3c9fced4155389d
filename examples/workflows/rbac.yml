# Save as .github/workflows/rbac.yml, and put the action's owner in place of OWNER. For forks, add rbac-forks.yml.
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
      # No checkout is needed, unless charts use submodules or Git LFS.
      - uses: OWNER/rbacbot@v1
