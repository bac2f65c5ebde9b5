version: "2"

linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nilerr, revive, unconvert]
  exclusions:
    rules:
      - linters: [errcheck]
        text: '(\.Close|fmt\.Fprint(f|ln)?)` is not checked'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
