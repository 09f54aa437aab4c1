version: "2"

run:
  timeout: 20m
  build-tags: [compose]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - revive
    - sloglint
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        runner:
          files: ["${base-path}/runner/**"]
          deny:
            - {pkg: devspace/server, desc: the runner knows nothing of the server}
            - {pkg: devspace/oauth, desc: the runner holds no grants}
            - {pkg: devspace/db, desc: the runner has no database}
        server:
          files: ["${base-path}/server/**", "${base-path}/oauth/**", "${base-path}/db/**"]
          list-mode: lax
          allow: [devspace/runner/api, devspace/runner/link]
          deny:
            - {pkg: devspace/runner, desc: the server reaches a runner only through runner/api and runner/link}
        oauth:
          files: ["${base-path}/oauth/**"]
          deny:
            - {pkg: devspace/server, desc: the server passes oauth all that it needs in Options}
        ledger:
          files: ["${base-path}/server/core/*.go", "${base-path}/server/operation/*.go", "!$test"]
          list-mode: lax
          allow: [devspace/server/core, devspace/server/audit, devspace/server/config, devspace/server/hub, devspace/server/notify]
          deny:
            - {pkg: devspace/server, desc: the ledger knows no particular effect; register a Kind instead}
        thread:
          files: ["${base-path}/server/thread/*.go", "!$test"]
          list-mode: lax
          allow: [devspace/server/core, devspace/server/operation]
          deny:
            - {pkg: devspace/server, desc: Threads and Tasks know only the ledger}
        project:
          files: ["${base-path}/server/project/*.go", "!$test"]
          list-mode: lax
          allow: [devspace/server/core, devspace/server/hub, devspace/server/operation, devspace/server/thread]
          deny:
            - {pkg: devspace/server, desc: Projects and executions know only the ledger and Threads}
        sweeper:
          files: ["${base-path}/server/sweeper/*.go", "!$test"]
          list-mode: lax
          allow: [devspace/server/core, devspace/server/hub, devspace/server/project, devspace/server/command]
          deny:
            - {pkg: devspace/server, desc: the sweeper is given other packages' clean-ups as functions}
        supervisor:
          files: ["${base-path}/cmd/devspace-exec/**"]
          deny:
            - {pkg: devspace/server, desc: only cmd/devspace joins the halves}
            - {pkg: devspace/oauth, desc: only cmd/devspace joins the halves}
            - {pkg: devspace/db, desc: only cmd/devspace joins the halves}
    errcheck:
      exclude-functions:
        - (github.com/jackc/pgx/v5.Tx).Rollback
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^(log\.(Print|Fatal|Panic).*|slog\.Default)$', msg: use the configured logger}
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: var-declaration
    sloglint:
      no-global: default
    staticcheck:
      # ST1005: the errors that a model or a user reads are whole sentences.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [bodyclose, forbidigo, unparam]}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
