version: "2"

linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nilerr, revive, unconvert]
  exclusions:
    rules:
      - linters: [errcheck]
        text: '(\.Close|fmt\.Fprint(f|ln)?)` is not checked'
      # Standard output is buffered, and its first error is reported when it is closed.
      - linters: [errcheck]
        text: '`(a\.out\.(Write|Flush)|os\.Stderr\.Write)` is not checked'
      - linters: [errcheck]
        source: 'defer os\.RemoveAll\('

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
