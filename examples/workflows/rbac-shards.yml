# In place of rbac.yml, where one pull request can change hundreds of charts. Require the job "rbac", not the shards.
name: RBAC

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: the target branch may have changed
  merge_group:

permissions: {}

concurrency:
  group: rbac-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read # to fetch the commits
    strategy:
      fail-fast: false # a shard with a finding must not cancel the others
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - id: review
        uses: OWNER/rbacbot@v1
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - if: ${{ !cancelled() && steps.review.outputs.report != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: rbac-report-${{ matrix.shard }}
          path: ${{ steps.review.outputs.report }}
          overwrite: true
          retention-days: 7

  rbac:
    needs: shard
    if: always() # a skipped job would count as passed
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read # to review an approved commit again
      pull-requests: write # to comment
      checks: write # for the check run "RBAC review"
      # statuses: write # only with `approvers`, for the status "RBAC approval"
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: rbac-report-*
          path: ${{ runner.temp }}/rbac-reports
      - uses: OWNER/rbacbot@v1
        with:
          reports: ${{ runner.temp }}/rbac-reports
