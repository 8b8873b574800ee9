version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
      # ST1005 forbids errors that are whole sentences; many of ours are, since they name the cure.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    # A blind spot in one part must not be able to hide in another.
    depguard:
      rules:
        verify-is-independent:
          files: ["**/verify/**"]
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/diagnose, desc: the judge shares no logic with diagnose}
            - {pkg: github.com/sparkgap/sparkgap/reaper, desc: the judge shares no logic with a remedy}
            - {pkg: github.com/sparkgap/sparkgap/adopter, desc: the judge shares no logic with a remedy}
            - {pkg: github.com/sparkgap/sparkgap/observer, desc: the judge shares no logic with a remedy}
        models-are-independent:
          files: ["**/internal/systems/**", "**/fakesubmit/**"]
          deny:
            - {pkg: github.com/sparkgap/sparkgap/reaper, desc: a model shares no logic with a remedy}
            - {pkg: github.com/sparkgap/sparkgap/adopter, desc: a model shares no logic with a remedy}
            - {pkg: github.com/sparkgap/sparkgap/observer, desc: a model shares no logic with a remedy}
        guard-injects-nothing:
          files: ["**/cmd/sparkgap-guard/**", "**/internal/guard/**", "**/reaper/**", "**/adopter/**", "**/observer/**", "!$test"]
          deny:
            - {pkg: github.com/sparkgap/sparkgap/chaos, desc: the production binary links no fault injection}
            - {pkg: github.com/sparkgap/sparkgap/clusters, desc: the production binary links no fault injection}
            - {pkg: github.com/sparkgap/sparkgap/scenarios, desc: the production binary links no fault injection}
            - {pkg: github.com/sparkgap/sparkgap/fakesubmit, desc: the production binary links no fault injection}
            - {pkg: github.com/sparkgap/sparkgap/internal/cli, desc: the production binary links no fault injection}
        # The layers of docs/architecture.md. Each rule keeps one folder from all that stands below it.
        below-cli:
          files:
            - "**/internal/{bench,report,harness,diagnose,guard,systems,remedy,spark,redact,host,kube,cmdkit}/**"
            - "${config-path}/{reaper,adopter,observer,fakesubmit,chaos,verify,clusters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/cli, desc: no import runs upwards}
        below-bench:
          files:
            - "**/internal/{report,harness,diagnose,guard,systems,remedy,spark,redact,host,kube,cmdkit}/**"
            - "${config-path}/{reaper,adopter,observer,fakesubmit,chaos,verify,clusters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/bench, desc: no import runs upwards}
        below-report:
          files:
            - "**/internal/{harness,diagnose,guard,systems,remedy,spark,redact,host,kube,cmdkit}/**"
            - "${config-path}/{reaper,adopter,observer,fakesubmit,chaos,verify,clusters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/report, desc: no import runs upwards}
        below-harness:
          files:
            - "**/internal/{diagnose,guard,systems,remedy,spark,redact,host,kube,cmdkit}/**"
            - "${config-path}/{reaper,adopter,observer,fakesubmit,chaos,verify,clusters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/harness, desc: no import runs upwards}
        below-diagnose:
          files:
            - "**/internal/{guard,systems,remedy,spark,redact,host,kube,cmdkit}/**"
            - "${config-path}/{reaper,adopter,observer,fakesubmit,chaos,verify,clusters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/diagnose, desc: no import runs upwards}
        below-guard:
          files:
            - "**/internal/{systems,remedy,spark,redact,host,kube,cmdkit}/**"
            - "${config-path}/{reaper,adopter,observer,fakesubmit,chaos,verify,clusters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/guard, desc: no import runs upwards}
        below-systems:
          files:
            - "**/internal/{remedy,spark,redact,host,kube,cmdkit}/**"
            - "${config-path}/{reaper,adopter,observer,fakesubmit,chaos,verify,clusters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/systems, desc: no import runs upwards}
        below-remedy:
          files:
            - "**/internal/{spark,redact,host,kube,cmdkit}/**"
            - "${config-path}/{fakesubmit,chaos,verify,clusters}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/remedy, desc: no import runs upwards}
        below-spark:
          files:
            - "**/internal/{redact,host,kube,cmdkit}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/spark, desc: no import runs upwards}
        below-redact:
          files:
            - "**/internal/{host,kube,cmdkit}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/redact, desc: no import runs upwards}
        below-host:
          files:
            - "**/internal/{kube,cmdkit}/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/host, desc: no import runs upwards}
        below-kube:
          files:
            - "**/internal/cmdkit/**"
            - "!$test"
          deny:
            - {pkg: github.com/sparkgap/sparkgap/internal/kube, desc: no import runs upwards}
  exclusions:
    presets: [std-error-handling]
issues:
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sparkgap/sparkgap]
