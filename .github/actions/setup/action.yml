name: Set up
description: Go, the caches, user namespaces, Java and Docker, as the make targets need them on GitHub's Ubuntu runners

inputs:
  cache:
    description: Names what the job builds and fetches. Jobs that give one name share a cache. Empty uses none
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v7
      with:
        go-version: "1.26"
        check-latest: true
        cache: false
    - if: inputs.cache != ''
      uses: actions/cache@v6
      with:
        path: |
          ~/go/pkg/mod
          ~/.cache/go-build
          ~/.cache/sparkgap
        key: ${{ runner.arch }}-${{ inputs.cache }}-${{ hashFiles('go.sum', 'tools/*/go.sum', 'internal/host/fetch/version.go') }}
        restore-keys: ${{ runner.arch }}-${{ inputs.cache }}-
    # The runners have Podman too, which the Makefile would prefer.
    - shell: bash
      run: |
        tools/action/userns.sh
        echo KIND_EXPERIMENTAL_PROVIDER=docker >>"$GITHUB_ENV"
        echo "JAVA_HOME=$JAVA_HOME_17_X64" >>"$GITHUB_ENV"
