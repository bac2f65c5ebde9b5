name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a test replays this history
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod # the linter cannot read a Go that is newer than its own
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the user namespaces that the tests and Chromium use
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run
  vulnerabilities:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - run: scripts/vulncheck
