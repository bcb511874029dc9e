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
    - depguard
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
    # A package imports only the layers below it: docs/development/layout.md has the order.
    depguard:
      rules:
        apis:
          list-mode: lax
          files: ["**/pkg/apis/**", "**/internal/apis/**", "!$test"]
          deny: &project
            - pkg: github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal
              desc: a package imports only the layers below it
          allow:
            - &pkg-apis github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis
            - &apis github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis
        util:
          list-mode: lax
          files: ["**/internal/util/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - &util github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util
        metal:
          list-mode: lax
          files: ["**/internal/metal/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - &metal github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal
        safeguard:
          list-mode: lax
          files: ["**/internal/safeguard/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - &safeguard github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard
        shoot-and-programs:
          list-mode: lax
          files: ["**/internal/shoot/**", "**/internal/jumphost/**", "**/internal/auditforwarder/**", "**/internal/firewallmetrics/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - *safeguard
        machine-driver:
          list-mode: lax
          files: ["**/internal/machinedriver/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - *safeguard
            - &shoot github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot
            - &machinedriver github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver
        component:
          list-mode: lax
          files: ["**/internal/component/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - *safeguard
            - *shoot
            - *machinedriver
            - &jumphost github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/jumphost
            - &auditforwarder github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder
            - &firewallmetrics github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/firewallmetrics
            - &component github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component
        admission:
          list-mode: lax
          files: ["**/internal/admission/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - *safeguard
            - *shoot
            - *machinedriver
            - *jumphost
            - *auditforwarder
            - *firewallmetrics
            - *component
            - &admission github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - *safeguard
            - *shoot
            - *machinedriver
            - *jumphost
            - *auditforwarder
            - *firewallmetrics
            - *component
            - *admission
            - &cli github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli
        webhooks:
          list-mode: lax
          files: ["**/pkg/webhook/**", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - *safeguard
            - *shoot
            - *machinedriver
            - *jumphost
            - *auditforwarder
            - *firewallmetrics
            - *component
            - *admission
        controllers:
          list-mode: lax
          files: ["**/pkg/controller/**", "!**/pkg/controller/worker/*.go", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - *safeguard
            - *shoot
            - *machinedriver
            - *jumphost
            - *auditforwarder
            - *firewallmetrics
            - *component
            - *admission
            - &pkg-controller-internal github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal
        worker:
          list-mode: lax
          files: ["**/pkg/controller/worker/*.go", "!$test"]
          deny: *project
          allow:
            - *pkg-apis
            - *apis
            - *util
            - *metal
            - *safeguard
            - *shoot
            - *machinedriver
            - *jumphost
            - *auditforwarder
            - *firewallmetrics
            - *component
            - *admission
            - *pkg-controller-internal
            - &pkg-controller-worker-firewall github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker/firewall
        commands:
          files: ["**/cmd/gardener-extension/**", "!$test"]
          deny:
            - pkg: github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test
              desc: the product knows nothing of its tests
        metal-go:
          files: ["$all", "!**/internal/metal/*.go", "!**/test/**", "!$test"]
          deny:
            - pkg: github.com/metal-stack/metal-go
              desc: only internal/metal talks to metal-api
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
