# Gardener's Alertmanager mails every alert with the visibility "operator", whatever its severity.
# A short max_over_time bridges a change of the leader, which would otherwise start the wait anew.
# Rules run in order. A cause comes before its effects, which stay silent while it fires.
groups:
- name: provider-metal
  rules:
  # All other alerts need the provider's metrics, and so fall silent without it.
  - alert: MetalProviderDown
    expr: |
      absent(up{job="provider-metal"} == 1)
    for: 15m
    labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
    annotations:
      summary: The provider is down
      description: Prometheus reaches no replica of the provider. No shoot of this seed is reconciled while none runs, and no other alert of the provider fires.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#the-provider-is-down
  # A counter appears with its first call, which increase() would miss. So a new series counts in full.
  - record: installation_status:provider_metal_api_requests:increase20m
    expr: |
      sum by (installation, status) (
        (last_over_time(provider_metal_api_requests_total[20m]) unless last_over_time(provider_metal_api_requests_total[2h] offset 20m))
          or increase(provider_metal_api_requests_total[20m])
      )
  # The window outlasts the longest pause between two retries of a reconcile, 1000 seconds. A success after which nothing fails ends the outage.
  - alert: MetalAPIFailing
    expr: |
      sum by (installation) (installation_status:provider_metal_api_requests:increase20m{status=~"error|no_reply"})
        /
      sum by (installation) (installation_status:provider_metal_api_requests:increase20m{status!="canceled"})
        > 0.5
      unless on (installation) (
        installation_status:provider_metal_api_requests:increase20m{status="ok"} > 0
          unless on (installation) increase(provider_metal_api_requests_total{status=~"error|no_reply"}[5m]) > 0
      )
    for: 10m
    labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
    annotations:
      summary: Calls to metal-api fail
      description: Most of the provider's calls to {{ $labels.installation }} end in an error or get no reply. The lastError of the seed's Infrastructures has the cause.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#metal-api-fails
  - alert: MetalCredentialsRejected
    expr: |
      max by (shoot_namespace) (max_over_time(provider_metal_credentials_rejected[5m])) > 0
    for: 15m
    labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
    annotations:
      summary: metal-api rejects a shoot's credentials
      description: No server of {{ $labels.shoot_namespace }} can be allocated or freed, and Gardener does not retry.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#rejected-credentials
  - alert: MetalFirewallAccessLost
    expr: |
      max by (shoot_namespace) (max_over_time(provider_metal_firewall_access_lost[3m])) > 0
    for: 10m
    labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
    annotations:
      summary: A firewall has lost its access to the seed
      description: A firewall of {{ $labels.shoot_namespace }} follows no changes until it is replaced.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#replace-the-firewall
  - alert: MetalFirewallUnhealthy
    expr: |
      max by (shoot_namespace) (max_over_time(provider_metal_firewall_healthy[3m])) == 0
        unless on (shoot_namespace) max_over_time(provider_metal_firewall_access_lost[3m]) > 0
    for: 10m
    labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
    annotations:
      summary: A shoot has no ready firewall
      description: No firewall of {{ $labels.shoot_namespace }} is ready, so the shoot may be cut off. The condition SystemComponentsHealthy of its ControlPlane has the cause.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-firewall
  # The API server gives up after 80 seconds. The minutes need not be in a row, since a receiver may fail now and then.
  - alert: MetalAuditEventsLost
    expr: |
      sum_over_time((max by (shoot_namespace) (provider_metal_audit_failing))[15m:1m]) >= 3
    labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
    annotations:
      summary: A shoot loses audit events
      description: Audit events of {{ $labels.shoot_namespace }} do not reach an output. The condition ControlPlaneHealthy of its Extension metal-audit has the cause.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#lost-audit-events
  # The wait outlasts the installation of the new firewall. No cause silences this alert, since the shoot is cut off meanwhile.
  - alert: MetalMigrationStuck
    expr: |
      max by (shoot_namespace) (max_over_time(provider_metal_migrating[5m])) > 0
    for: 45m
    labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
    annotations:
      summary: A control plane migration is stuck
      description: The migration of {{ $labels.shoot_namespace }} does not end, so the shoot may be cut off.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-stuck-migration
  # The wait outlasts the wipe of a freed server.
  - alert: MetalServersExhausted
    expr: |
      sum by (installation, partition, size) (
        max by (shoot_namespace, installation, partition, size) (max_over_time(provider_metal_missing_servers[5m]))
          unless on (shoot_namespace) ALERTS{alertstate="firing", alertname="MetalFirewallUnhealthy"}
      ) > 0
    for: 45m
    labels: {service: provider-metal, severity: warning, type: seed, visibility: operator}
    annotations:
      summary: A size has no free server
      description: Shoots wait for servers of size {{ $labels.size }} in {{ $labels.partition }}.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#no-free-server
  - alert: MetalDeletionStuck
    expr: |
      max by (shoot_namespace, installation) (max_over_time(provider_metal_stuck_deletions[5m])) > 0
        unless on (installation) ALERTS{alertstate="firing", alertname="MetalAPIFailing"}
        unless on (shoot_namespace) ALERTS{alertstate="firing", alertname="MetalCredentialsRejected"}
    for: 30m
    labels: {service: provider-metal, severity: warning, type: seed, visibility: operator}
    annotations:
      summary: A deletion is stuck
      description: The deletion of {{ $labels.shoot_namespace }}, or of one of its Machines or Firewalls, does not end. Servers may stay allocated.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-stuck-deletion
  - alert: MetalRollStuck
    expr: |
      max by (shoot_namespace, installation, kind) (max_over_time(provider_metal_stuck_rolls[5m])) > 0
        unless on (installation) ALERTS{alertstate="firing", alertname="MetalAPIFailing"}
        unless on (shoot_namespace) ALERTS{alertstate="firing", alertname=~"MetalCredentialsRejected|MetalFirewallUnhealthy|MetalDeletionStuck"}
        unless on (shoot_namespace) (
          max_over_time(provider_metal_missing_servers[5m]) > 0
            and on (installation, partition, size) ALERTS{alertstate="firing", alertname="MetalServersExhausted"}
        )
    for: 1h
    labels: {service: provider-metal, severity: warning, type: seed, visibility: operator}
    annotations:
      summary: A roll is stuck
      description: The roll of a {{ $labels.kind }} of {{ $labels.shoot_namespace }} makes no progress.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-stuck-roll
  # After twelve hours Gardener gives up the Shoot's reconcile. The window keeps an upgrade of the provider from starting that wait anew.
  - alert: MetalNodeHeld
    expr: |
      max by (shoot_namespace) (max_over_time(provider_metal_held_nodes[15m])) > 0
    for: 12h
    labels: {service: provider-metal, severity: warning, type: seed, visibility: operator}
    annotations:
      summary: A node has long been held
      description: Nodes of {{ $labels.shoot_namespace }} wait for consent to wipe their local volumes.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-held-node
  # Orphan collection looks again every 30 minutes.
  - alert: MetalServerWithoutMachine
    expr: |
      max by (shoot_namespace) (max_over_time(provider_metal_kept_servers[5m])) > 0
    for: 1h
    labels: {service: provider-metal, severity: warning, type: seed, visibility: operator}
    annotations:
      summary: Orphan collection has left a server
      description: A server of {{ $labels.shoot_namespace }} has no Machine, and stays allocated. The condition EveryNodeReady of its Worker has the remedy.
      runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/faults.md#servers-without-a-machine
