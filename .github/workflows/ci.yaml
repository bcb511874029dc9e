name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call: # release.yaml runs it for a tag.

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # With it, the sandbox downloads Kubernetes instead of compiling it.
      - uses: mamba-org/setup-micromamba@v2
      - name: make verify-generate, lint, test, test-race and demo
        run: .ci/run

  # This job shows that a release builds. Only release.yaml publishes one.
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The version comes from the tags.
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
      - uses: docker/setup-buildx-action@v3
      - run: make image
