# A review of a fork's pull request starts a run whose token cannot write.
# This workflow does nothing but end, which starts rbac-forks-approval.yml.
name: RBAC review signal

on:
  pull_request_review:
    types: [submitted, dismissed]

permissions: {}

jobs:
  signal:
    runs-on: ubuntu-latest
    timeout-minutes: 1
    steps:
      - run: "true"
