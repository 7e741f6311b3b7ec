# The lab tests that take too long for every change. Each file has a runner of its own.
name: Slow lab suites

on:
  schedule:
    - cron: "17 3 * * 6"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-24.04
    outputs:
      files: ${{ steps.find.outputs.files }}
    steps:
      - uses: actions/checkout@v4
      - id: find
        run: echo "files=$(grep -l 'support/slow.mjs' tests/e2e/*.test.mjs | jq -Rcn '[inputs]')" >>"$GITHUB_OUTPUT"

  suite:
    needs: list
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      max-parallel: 8
      matrix:
        file: ${{ fromJSON(needs.list.outputs.files) }}
    env:
      FILE: ${{ matrix.file }}
      K3SPAN_TEST_SLOW: "1"
      K3SPAN_LAB_CACHE: /opt/k3span-lab
    steps:
      - uses: actions/checkout@v4
        with:
          # One suite builds an earlier release from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - uses: mamba-org/setup-micromamba@v2
        if: contains(matrix.file, 'aws-provider')
      - run: npm ci

      - name: Prepare the runner
        run: |
          # The lab's hosts share this kernel, and cannot load modules themselves.
          sudo modprobe -a overlay br_netfilter nf_conntrack vxlan wireguard tun
          sudo apt-get update
          sudo apt-get install -y debian-archive-keyring

      - name: Run the suite
        run: |
          sudo -E env "PATH=$PATH" npx mocha --require ./tests/e2e/support/shared-lab.mjs \
            --timeout 15m --exit "$FILE"
