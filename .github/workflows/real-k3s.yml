# The lab's tests, with a real k3s and its real installer in the place of the stand-ins.
name: Lab tests on real k3s

on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:
    inputs:
      release:
        description: A k3s release of the lab's Kubernetes version
        default: v1.34.3+k3s1

permissions:
  contents: read

jobs:
  lab:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      RELEASE: ${{ inputs.release || 'v1.34.3+k3s1' }}
      K3SPAN_LAB_K3S: /opt/k3s-release
      K3SPAN_LAB_CACHE: /opt/k3span-lab
    steps:
      - uses: actions/checkout@v4
        with:
          # One test builds an earlier release from the history.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - run: npm ci

      - name: Download k3s
        run: |
          sudo install -d -o "$USER" "$K3SPAN_LAB_K3S"
          cd "$K3SPAN_LAB_K3S"
          tag=${RELEASE/+/%2B}
          for file in k3s k3s-airgap-images-amd64.tar.zst sha256sum-amd64.txt; do
            curl -fsSLO "https://github.com/k3s-io/k3s/releases/download/$tag/$file"
          done
          sha256sum --check --ignore-missing sha256sum-amd64.txt
          curl -fsSLO "https://raw.githubusercontent.com/k3s-io/k3s/$tag/install.sh"
          chmod +x k3s

      - name: Prepare the runner
        run: |
          # The lab's hosts share this kernel, and cannot load modules themselves.
          sudo modprobe -a overlay br_netfilter nf_conntrack vxlan wireguard
          sudo apt-get update
          sudo apt-get install -y debian-archive-keyring

      - name: Run the lab tests
        run: sudo -E env "PATH=$PATH" npm run test:e2e
