name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions: {contents: read}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: 1.26.x}
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      # Root, for the image test. Git trusts the checkout because sudo says whose it is.
      - run: sudo env "PATH=$PATH" .ci/run

  archives:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: 1.26.x}
      - run: make dist

  demo:
    strategy:
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: 1.26.x}
      - shell: bash
        run: go build -o "bin/rbacbot$(go env GOEXE)" ./cmd/bot && sh examples/demo/run.sh
      # The Action itself, built from source. The token cannot post, and the test data is full of findings.
      - if: github.event_name == 'pull_request'
        uses: ./
        with: {paths: examples, fail-on: never}
