name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # Linters, the README's command, real editors, and the suite on Python 3.11 and 3.13.
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # A test upgrades from the commit of 0.1.0.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Allow the tests a network namespace
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  suite:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: PYTHON=python scripts/test --all

  # The runner is thrown away, so this may use its real home and registry.
  install-on-windows:
    strategy:
      fail-fast: false
      matrix:
        powershell: [powershell, pwsh]
    runs-on: windows-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install, upgrade and uninstall
        env:
          POWERSHELL: ${{ matrix.powershell }}
        run: |
          installer() { "$POWERSHELL" -NoProfile -ExecutionPolicy Bypass -File "$GITHUB_WORKSPACE/install.ps1" "$@"; }
          git init "$RUNNER_TEMP/project"
          cd "$RUNNER_TEMP/project"
          installer --yes --provider local --editors claude,codex
          grep -F ctxup.exe ~/.claude.json
          installer --no-setup
          ~/.local/bin/ctxup.exe setup --check
          installer --uninstall
          test ! -e ~/.local/bin/ctxup.exe
