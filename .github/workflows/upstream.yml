name: Upstream

on:
  schedule:
    - cron: "43 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  release:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: apache-0.8.0, apache: 0.8.0, java: "17"}
          - {name: apache-1.0.0, apache: 1.0.0, java: "21"}
          - {name: kyuubi-1.10.3, kyuubi: 1.10.3, java: "17"}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/setup
        with:
          cache: ${{ matrix.name }}
      - run: JAVA_HOME="${!JAVA_VARIABLE}" OUT="$PWD/sparkgap-runs" make test-upstream
        env:
          APACHE_VERSIONS: ${{ matrix.apache }}
          KYUUBI_VERSIONS: ${{ matrix.kyuubi }}
          JAVA_VARIABLE: JAVA_HOME_${{ matrix.java }}_X64
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: sparkgap-runs
          retention-days: 14

  airflow:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/setup
        with:
          cache: airflow
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: pip install -r examples/airflow/requirements.txt
      - run: make build
      - run: bin/sparkgap run --out sparkgap-runs examples/airflow/*.yaml
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: airflow
          path: sparkgap-runs
          retention-days: 14
