# In place of rbac-approval.yml, beside rbac-forks.yml and rbac-forks-signal.yml.
# It takes nothing from the signal's run but the commit, and reviews that itself.
name: RBAC approval

on:
  workflow_run:
    workflows: [RBAC review signal]
    types: [completed]

permissions:
  contents: read # to fetch the commits
  pull-requests: read # to list the reviews
  statuses: write # for the status "RBAC approval"

concurrency:
  group: rbac-approval-${{ github.event.workflow_run.head_sha }}

jobs:
  approval:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/rbacbot@v1
        with:
          # Repeat the review's `paths` and `config` here, if it has any.
          fail-on: never # the review's own job carries the verdict
