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
  exclusions:
    presets: [std-error-handling]
issues:
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sparkgap/sparkgap]
