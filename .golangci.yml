version: "2"

run:
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/esferry/esferry]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - nakedret
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      - path: ^tests/|_test\.go$
        linters: [usestdlibvars]
      - path: _test\.go$
        linters: [unparam]

  settings:
    errcheck:
      exclude-functions:
        - (*github.com/redpanda-data/benthos/v4/public/service.BatchError).Failed # returns its receiver
    nakedret:
      max-func-lines: 0
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: exported
          arguments: [disable-checks-on-methods]
        - name: context-as-argument
          arguments: [{allow-types-before: "*testing.T,testing.TB"}]

    # Imports run one way: cmd, internal/cli, plugins, the other internal
    # packages, internal/cluster.
    depguard:
      rules:
        everywhere:
          deny:
            - pkg: github.com/redpanda-data/connect
              desc: its licence is not open source
        product:
          files: ["${base-path}/cmd/**", "${base-path}/internal/**", "${base-path}/plugins/**", "!$test"]
          deny:
            - pkg: github.com/esferry/esferry/tests
              desc: the product does not import its tests
            - pkg: github.com/elastic/go-elasticsearch/v8/typedapi
              desc: it is for checking requests in tests, and slow to compile
        adapters:
          files: ["${base-path}/plugins/*/*.go", "!$test"]
          deny:
            - pkg: github.com/esferry/esferry/plugins
              desc: adapters do not import each other; share it through internal/adapter
            - pkg: github.com/esferry/esferry/internal/cli
              desc: the command line imports the plugins
        internal:
          files: ["${base-path}/internal/**", "!${base-path}/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/esferry/esferry/plugins
              desc: the plugins import the internal packages
            - pkg: github.com/esferry/esferry/internal/cli
              desc: only cmd imports the command line
        engines:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/adapter/**"
            - "!${base-path}/internal/cli/**"
            - "!${base-path}/internal/connection/**"
            - "!${base-path}/internal/metrics/**"
            - "!${base-path}/internal/stock/**"
            - "!$test"
          deny:
            - pkg: github.com/redpanda-data/benthos
              desc: the engines do not know Benthos
            - pkg: github.com/esferry/esferry/internal/adapter
              desc: the engines do not know Benthos
        cluster:
          list-mode: lax
          files: ["${base-path}/internal/cluster/**", "!$test"]
          allow:
            - github.com/esferry/esferry/internal/rawjson
            - github.com/esferry/esferry/internal/retry
          deny:
            - pkg: github.com/esferry/esferry
              desc: the connection is the bottom layer
        rig:
          list-mode: lax
          files: ["${base-path}/tests/rig/**", "${base-path}/tests/tools/**"]
          allow:
            - github.com/esferry/esferry/tests
          deny:
            - pkg: github.com/esferry/esferry
              desc: the rig borrows nothing from the code under test
