version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [analyse]
  exclusions:
    presets: [comments]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
