name: Nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash # Naming it turns pipefail on.

env:
  NODE_IMAGE: docker.io/kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48

jobs:
  versions:
    name: Kubernetes ${{ matrix.k8s }}, Spark ${{ matrix.spark }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        k8s: [1.30.3, 1.31.4, 1.32.3, 1.33.4, 1.34.3]
        spark: [3.5.3, 4.1.2]
        include:
          - {k8s: 1.34.3, spark: 3.3.1}
          - {k8s: 1.34.3, spark: 4.0.1}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/setup
        with: {cache: versions}
      - run: make catalog SPARK="$SPARK" ARGS="--k8s-version $K8S --out sparkgap-runs --junit sparkgap-runs/junit.xml"
        env:
          K8S: ${{ matrix.k8s }}
          SPARK: ${{ matrix.spark }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: catalog-k8s-${{ matrix.k8s }}-spark-${{ matrix.spark }}
          path: sparkgap-runs
          retention-days: 14

  real:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/setup
        with: {cache: real}
      # Installing the package would start a server, so only its promtool is unpacked.
      - run: |
          cd "$RUNNER_TEMP"
          sudo apt-get update -qq
          apt-get download prometheus
          dpkg-deb --extract prometheus_*.deb prometheus
          sudo install prometheus/usr/bin/promtool /usr/local/bin/
      - run: make test-real KIND_IMAGE="$NODE_IMAGE"
      - if: ${{ !cancelled() }}
        run: make test-chaos-mesh

  bench:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/setup
        with: {cache: bench}
      # The image is pulled first, so that kind's start is not timed with its download.
      - run: |
          docker pull "$NODE_IMAGE"
          mkdir sparkgap-runs
          make bench KIND_IMAGE="$NODE_IMAGE" ARGS='--out sparkgap-runs/reaper' | tee sparkgap-runs/bench.txt
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: bench
          path: sparkgap-runs
