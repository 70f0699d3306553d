version: "2"
run:
  build-tags: [migrated_fynedo]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    depguard:
      rules:
        engine:
          files: ["**/engine/**", "!$test"]
          deny:
            - {pkg: paddock/app, desc: engine imports neither app nor ui}
            - {pkg: paddock/ui, desc: engine imports neither app nor ui}
            - {pkg: paddock/assets, desc: engine imports neither app nor ui}
        ui:
          files: ["**/ui/**", "!$test"]
          deny:
            - {pkg: paddock/app, desc: app imports ui and not the reverse}
            - {pkg: paddock/engine/proxy, desc: ui takes only value types from engine}
            - {pkg: paddock/engine/sandbox, desc: ui takes only value types from engine}
            - {pkg: paddock/engine/settings, desc: ui takes only value types from engine}
        fyne:
          files: ["!**/ui/window/**"]
          deny:
            - {pkg: fyne.io/fyne, desc: only ui/window imports Fyne}
        command-line:
          files: ["**/app/**", "!**/app/cmd/paddock-tray/**", "!$test"]
          deny:
            - {pkg: paddock/ui/tray, desc: paddock links no GUI code}
            - {pkg: paddock/ui/window, desc: paddock links no GUI code}
            - {pkg: paddock/ui/notify, desc: paddock links no GUI code}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [paddock/]
