name: Set up
description: Installs Go, and micromamba, with which the tests install their own servers.
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with: {go-version-file: go.mod}
    - uses: mamba-org/setup-micromamba@v2
      with: {init-shell: none}
