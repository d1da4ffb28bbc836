version: "2"

run:
  build-tags: [e2e]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [contractgateway]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling] # Close, Flush and printing

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point down the table in docs/architecture.md. Each rule lists what one
    # layer may import from this module. Tests and their helpers may import anything.
    depguard:
      rules:
        # A folder that no rule names may import nothing, so a new one fails until it is placed.
        unplaced:
          files:
            - $all
            - "!${base-path}/{cmd,tools,registry,validate,freshness,contract}/**"
            - "!${base-path}/internal/{server,web,ops,watch,state,gate,health,config,convert,format,base,testing}/**"
            - "!${base-path}/internal/transport/{*.go,budget/**,kafka/**,transporttest/**}"
          list-mode: strict
          allow: [nothing]
        kafka-client:
          files: [$all, "!$test", "!${base-path}/internal/{transport/kafka,server/demo,testing}/**"]
          list-mode: lax
          deny: [{pkg: github.com/twmb/franz-go, desc: a broker's client belongs under its own transport}]
          allow: [github.com/twmb/franz-go/pkg/sr] # The Schema Registry's client knows no broker.
        programs:
          files: ["${base-path}/cmd/**", "${base-path}/tools/**", "!$test"]
          list-mode: lax
          deny: &module [{pkg: contractgateway, desc: imports point down the table in docs/architecture.md}]
          allow:
            - contractgateway/cmd
            - contractgateway/internal/server
            - contractgateway/internal/web
            - contractgateway/internal/ops
            - contractgateway/internal/transport/kafka
            - contractgateway/internal/transport$
            - contractgateway/internal/watch
            - contractgateway/internal/state
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        server:
          files: ["${base-path}/internal/server/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/server
            - contractgateway/internal/web
            - contractgateway/internal/ops
            - contractgateway/internal/transport/kafka
            - contractgateway/internal/transport$
            - contractgateway/internal/watch
            - contractgateway/internal/state
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        web:
          files: ["${base-path}/internal/web/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/web
            - contractgateway/internal/ops
            - contractgateway/internal/transport$
            - contractgateway/internal/watch
            - contractgateway/internal/state
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        ops:
          files: ["${base-path}/internal/ops/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/ops
            - contractgateway/internal/transport$
            - contractgateway/internal/watch
            - contractgateway/internal/state
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        kafka:
          files: ["${base-path}/internal/transport/kafka/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/transport/kafka
            - contractgateway/internal/transport$
            - contractgateway/internal/transport/budget
            - contractgateway/internal/watch
            - contractgateway/internal/state
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        transport:
          files: ["${base-path}/internal/transport/{*.go,budget/**}", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/transport$
            - contractgateway/internal/transport/budget
            - contractgateway/internal/watch
            - contractgateway/internal/state
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        watch:
          files: ["${base-path}/internal/watch/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/watch
            - contractgateway/internal/state
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        state:
          files: ["${base-path}/internal/state/**", "${base-path}/registry/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/state
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        gate:
          files: ["${base-path}/internal/gate/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/gate
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        health:
          files: ["${base-path}/internal/health/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/health
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        config:
          files: ["${base-path}/internal/config/**", "${base-path}/internal/convert/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/config
            - contractgateway/internal/convert
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        validate:
          files: ["${base-path}/validate/**", "${base-path}/freshness/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/validate
            - contractgateway/freshness
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        contract:
          files: ["${base-path}/contract/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/contract
            - contractgateway/internal/format
            - contractgateway/internal/base
        format:
          files: ["${base-path}/internal/format/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/format
            - contractgateway/internal/base
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          deny: *module
          allow:
            - contractgateway/internal/base
