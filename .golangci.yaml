version: "2"

run:
  # A second run waits for the first instead of failing.
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - ginkgolinter
    - gosec
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    ginkgolinter:
      forbid-focus-container: true
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowed-packages: &dot-imports
                - github.com/onsi/ginkgo/v2
                - github.com/onsi/gomega
                - github.com/onsi/gomega/gstruct
    staticcheck:
      dot-import-whitelist: *dot-imports
  exclusions:
    rules:
      # Every hit is the name of a secret or of one of its keys.
      - linters: [gosec]
        text: "^G101:"
      # The sandbox exists to start programs and handle files, the simulator's randomness
      # protects nothing, and its counts are small.
      - path: ^test/
        linters: [gosec]
        text: "^G(115|204|304|404|702|703):"

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal
