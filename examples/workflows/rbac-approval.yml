# With `approvers`: keeps the status "RBAC approval" up to date as people review.
# Use it beside rbac.yml, which then needs `statuses: write` too. For a fork, rbac-forks.yml follows it and sets the status.
name: RBAC approval

on:
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  contents: read # to fetch the commits
  pull-requests: read # to list the reviews
  statuses: write # for the status "RBAC approval"

concurrency:
  group: rbac-approval-${{ github.event.pull_request.number }}

jobs:
  approval:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: OWNER/rbacbot@v1
        with:
          # Repeat the review's `paths` and `config` here, if it has any. For several steps, leave `paths` out.
          fail-on: never # the review's own job carries the verdict
