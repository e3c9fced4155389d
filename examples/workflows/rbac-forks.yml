# Beside rbac.yml or rbac-shards.yml: comments on pull requests from forks, whose own run cannot.
# It works once it is on the default branch. It reviews the commits itself, and uses nothing that the fork's run made.
# The token can write, so add no step that checks out or runs the pull request's code.
name: RBAC forks

on:
  workflow_run:
    workflows: [RBAC, RBAC approval] # the names of rbac.yml and, if you have it, rbac-approval.yml
    types: [completed]

permissions:
  contents: read # to fetch the commits, which are read as data
  pull-requests: write # to comment
  checks: write # for the check run "RBAC review"
  # statuses: write # only with `approvers`, for the status "RBAC approval"

jobs:
  comment:
    if: github.event.workflow_run.head_repository.full_name != github.repository
    # One run at a time for each branch, so that two cannot post the same comment.
    concurrency:
      group: rbac-${{ github.event.workflow_run.event }}-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: OWNER/rbacbot@v1
        # Repeat the review's `paths`, `config` and `fail-on` here, if it has any.
