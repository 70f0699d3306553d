name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests make namespaces and mounts, and scratch workspaces need a newer bubblewrap than the runner's.
    container:
      image: golang:1.27-trixie
      options: --privileged
    steps:
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$PWD"
      - run: echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      # Tests see only the system's programs.
      - run: cp -a "$(dirname "$(command -v node)")"/../{bin,lib} /usr/local/
        shell: bash
      - uses: astral-sh/setup-uv@v7
      - run: bash .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: bin/packages

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go vet -tags migrated_fynedo ./...
      - run: make package
      - run: .github/macos-tests.sh
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: bin/packages
