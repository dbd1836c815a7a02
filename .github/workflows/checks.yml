name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: bash .ci/run

  # The suite assumes Linux. Elsewhere, runatlas is installed and used as a new user would.
  install-and-build:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash # PowerShell would report only the last command of a step
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Install, with no compiler
        run: python -m pip install --only-binary pygraphviz,ahocorasick-rs,comrak .
      - name: Build the manual and the demo
        run: |
          mkdocs build --strict
          runatlas audit site
      - name: Publish from a new repository
        run: |
          git init "$RUNNER_TEMP/new repo"
          cd "$RUNNER_TEMP/new repo"
          runatlas init --hook
          runatlas export --all --source "$GITHUB_WORKSPACE/fixtures/transcripts"
          runatlas list
          runatlas search tide
          mkdocs build --strict
          runatlas audit site
          runatlas backup copy.db
          runatlas forget aad7c7c0
