# Builds the site from what is committed, looks for leaks in it, and only then deploys it.
# In the repository's settings, Pages > Source must be "GitHub Actions".
name: Pages

on:
  push:
  workflow_dispatch:

permissions: {}

concurrency:
  group: pages-${{ github.ref }}
  cancel-in-progress: false

env:
  CONFIG: mkdocs.yml

jobs:
  build:
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install what the repository declares
        run: |
          if [ -f requirements-docs.txt ]; then
            python -m pip install -r requirements-docs.txt
          else
            python -m pip install .
          fi
          if ! command -v runatlas; then
            echo "::error::Add a line to requirements-docs.txt that says where to get mkdocs-runatlas."
            exit 1
          fi
      - name: Build
        run: mkdocs build --config-file "$CONFIG" --site-dir "$RUNNER_TEMP/site"
      - name: Audit
        run: runatlas audit "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
