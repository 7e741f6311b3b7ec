# Copy to .github/workflows/ in the repository that holds Pulumi.farm.yaml.
name: Preview the cluster

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  preview:
    # A fork's pull request gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: npm ci
      - uses: pulumi/actions@v6
        with:
          command: preview
          stack-name: farm
          comment-on-pr: true
        env:
          # For a backend of your own, set PULUMI_BACKEND_URL and PULUMI_CONFIG_PASSPHRASE instead.
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          K3SPAN_SSH_KEY: ${{ secrets.K3SPAN_SSH_KEY }}
