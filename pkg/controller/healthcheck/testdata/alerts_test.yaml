# For `promtool test rules`. A spec checks that the provider exposes each input series, apart from the label "pod".
rule_files:
- ../../../../charts/gardener-extension-provider-metal/files/alerts.yaml

tests:
- name: the provider is down once its last replica has not answered for a while
  interval: 1m
  input_series:
  - series: up{job="provider-metal",pod="first"}
    values: 1x4 stale
  - series: up{job="provider-metal",pod="second"}
    values: 1x29 0x19 1x5
  alert_rule_test:
  - {alertname: MetalProviderDown, eval_time: 40m}
  - alertname: MetalProviderDown
    eval_time: 46m
    exp_alerts:
    - exp_labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: The provider is down
        description: Prometheus reaches no replica of the provider. No shoot of this seed is reconciled while none runs, and no other alert of the provider fires.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#the-provider-is-down
  - {alertname: MetalProviderDown, eval_time: 51m}

- name: an outage fires after a while, and ends
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="ok"}
    values: 0+10x30 300x39 300+10x30
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="error"}
    values: 0x30 10+10x39 400x30
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 45m}
  - alertname: MetalAPIFailing
    eval_time: 55m
    exp_alerts: &apiFailing
    - exp_labels: {installation: metal, service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: Calls to metal-api fail
        description: Most of the provider's calls to metal end in an error or get no reply. The lastError of the seed's Infrastructures has the cause.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#metal-api-fails
  - {alertname: MetalAPIFailing, eval_time: 90m}

- name: one shoot's slowest retries without a reply keep it firing, beside a busy installation
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="no_reply"}
    values: 1x16 2x16 3x16 4x16
  - series: provider_metal_api_requests_total{installation="large",operation="findProject",status="ok"}
    values: 0+100x70
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 33m, exp_alerts: *apiFailing}
  - {alertname: MetalAPIFailing, eval_time: 50m, exp_alerts: *apiFailing}

- name: failures fire that all came before the first scrape of their counter
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="ok"}
    values: 5x60
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="error"}
    values: _x30 12x30
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 42m, exp_alerts: *apiFailing}

- name: a minute's outage on a quiet seed does not fire, although its retries outnumber the later calls
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="ok"}
    values: 7x31 15x30
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="error"}
    values: _x30 14x30
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 42m}
  - {alertname: MetalAPIFailing, eval_time: 48m}

- name: occasional errors and the users' own problems do not fire
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="error"}
    values: 0+1x60
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="denied"}
    values: 0+20x60
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="refused"}
    values: 0+20x60
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 60m}

- name: an idle seed does not fire, not even after a gap in the scrapes
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="error"}
    values: 7x60 _x30 7x40
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 60m}
  - {alertname: MetalAPIFailing, eval_time: 105m}
  - {alertname: MetalAPIFailing, eval_time: 110m}

- name: a firewall that stays down fires once, through a change of the leader, until its shoot is gone
  interval: 1m
  input_series:
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x4 0x5 stale
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--web",pod="second"}
    values: _x12 0x10 stale
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--db",pod="first"}
    values: 1x40
  - series: provider_metal_firewall_access_lost{shoot_namespace="shoot--dev--web",pod="second"}
    values: _x12 0x10 stale
  alert_rule_test:
  - {alertname: MetalFirewallUnhealthy, eval_time: 14m}
  - alertname: MetalFirewallUnhealthy
    eval_time: 19m
    exp_alerts: &firewallUnhealthy
    - exp_labels: {shoot_namespace: shoot--dev--web, service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: A shoot has no ready firewall
        description: No firewall of shoot--dev--web is ready, so the shoot may be cut off. The condition SystemComponentsHealthy of its ControlPlane has the cause.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-firewall
  - {alertname: MetalFirewallAccessLost, eval_time: 19m}
  - {alertname: MetalFirewallUnhealthy, eval_time: 27m}

- name: a firewall's reboot does not fire
  interval: 1m
  input_series:
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x4 0x7 1x20
  alert_rule_test:
  - {alertname: MetalFirewallUnhealthy, eval_time: 12m}
  - {alertname: MetalFirewallUnhealthy, eval_time: 19m}

- name: a lost access fires under its own name alone, until the firewall is replaced
  interval: 1m
  input_series:
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--web"}
    values: 1x4 0x24 1x10
  - series: provider_metal_firewall_access_lost{shoot_namespace="shoot--dev--web"}
    values: 0x4 1x24 0x10
  alert_rule_test:
  - {alertname: MetalFirewallAccessLost, eval_time: 12m}
  - alertname: MetalFirewallAccessLost
    eval_time: 20m
    exp_alerts: &firewallAccessLost
    - exp_labels: {shoot_namespace: shoot--dev--web, service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: A firewall has lost its access to the seed
        description: A firewall of shoot--dev--web follows no changes until it is replaced.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#replace-the-firewall
  - {alertname: MetalFirewallUnhealthy, eval_time: 20m}
  - {alertname: MetalFirewallAccessLost, eval_time: 35m}
  - {alertname: MetalFirewallUnhealthy, eval_time: 35m}

- name: rejected credentials fire from the first scrape on, through a change of the leader, and silence their effects
  interval: 1m
  input_series:
  - series: provider_metal_credentials_rejected{installation="metal",shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x7 stale
  - series: provider_metal_credentials_rejected{installation="metal",shoot_namespace="shoot--dev--web",pod="second"}
    values: _x11 1x70
  - series: provider_metal_stuck_deletions{installation="metal",shoot_namespace="shoot--dev--web"}
    values: 1x80
  - series: provider_metal_stuck_rolls{installation="metal",kind="pool",shoot_namespace="shoot--dev--web"}
    values: 1x80
  alert_rule_test:
  - alertname: MetalCredentialsRejected
    eval_time: 16m
    exp_alerts: &credentialsRejected
    - exp_labels: {shoot_namespace: shoot--dev--web, service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: metal-api rejects a shoot's credentials
        description: No server of shoot--dev--web can be allocated or freed, and Gardener does not retry.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#rejected-credentials
  - {alertname: MetalCredentialsRejected, eval_time: 80m, exp_alerts: *credentialsRejected}
  - {alertname: MetalDeletionStuck, eval_time: 80m}
  - {alertname: MetalRollStuck, eval_time: 80m}

- name: a key that is mended at once does not fire
  interval: 1m
  input_series:
  - series: provider_metal_credentials_rejected{installation="metal",shoot_namespace="shoot--dev--web"}
    values: 0x4 1x5 0x20
  alert_rule_test:
  - {alertname: MetalCredentialsRejected, eval_time: 14m}
  - {alertname: MetalCredentialsRejected, eval_time: 21m}

- name: an audit output that fails now and then fires, and ends
  interval: 1m
  input_series:
  - series: provider_metal_audit_failing{shoot_namespace="shoot--dev--web",pod="first"}
    values: 0 1 0 0 1 stale
  - series: provider_metal_audit_failing{shoot_namespace="shoot--dev--web",pod="second"}
    values: _x7 0 1 0x30
  alert_rule_test:
  - {alertname: MetalAuditEventsLost, eval_time: 7m}
  - alertname: MetalAuditEventsLost
    eval_time: 9m
    exp_alerts: &auditEventsLost
    - exp_labels: {shoot_namespace: shoot--dev--web, service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: A shoot loses audit events
        description: Audit events of shoot--dev--web do not reach an output. The condition ControlPlaneHealthy of its Extension metal-audit has the cause.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#lost-audit-events
  - {alertname: MetalAuditEventsLost, eval_time: 25m}

- name: one failed delivery does not fire
  interval: 1m
  input_series:
  - series: provider_metal_audit_failing{shoot_namespace="shoot--dev--web"}
    values: 0x4 1 0x20
  alert_rule_test:
  - {alertname: MetalAuditEventsLost, eval_time: 6m}
  - {alertname: MetalAuditEventsLost, eval_time: 15m}

- name: a shortage fires once for its size, and silences the rolls that it stops
  interval: 1m
  input_series:
  - series: provider_metal_missing_servers{installation="metal",partition="partition-a",shoot_namespace="shoot--dev--web",size="c1-large-x86"}
    values: 2x70
  - series: provider_metal_missing_servers{installation="metal",partition="partition-a",shoot_namespace="shoot--dev--db",size="c1-large-x86"}
    values: 1x70
  - series: provider_metal_missing_servers{installation="metal",partition="partition-a",shoot_namespace="shoot--dev--web",size="n1-medium-x86"}
    values: 0x70
  - series: provider_metal_stuck_rolls{installation="metal",kind="pool",shoot_namespace="shoot--dev--web"}
    values: 1x70
  alert_rule_test:
  - {alertname: MetalServersExhausted, eval_time: 40m}
  - alertname: MetalServersExhausted
    eval_time: 46m
    exp_alerts: &serversExhausted
    - exp_labels: {installation: metal, partition: partition-a, size: c1-large-x86, service: provider-metal, severity: warning, type: seed, visibility: operator}
      exp_annotations:
        summary: A size has no free server
        description: Shoots wait for servers of size c1-large-x86 in partition-a.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#no-free-server
  - {alertname: MetalRollStuck, eval_time: 70m}

- name: the wait for a wipe does not fire
  interval: 1m
  input_series:
  - series: provider_metal_missing_servers{installation="metal",partition="partition-a",shoot_namespace="shoot--dev--web",size="c1-large-x86"}
    values: 0x4 1x30 0x30
  alert_rule_test:
  - {alertname: MetalServersExhausted, eval_time: 35m}
  - {alertname: MetalServersExhausted, eval_time: 51m}

- name: a shoot without a firewall for lack of servers fires under one name
  interval: 1m
  input_series:
  - series: provider_metal_missing_servers{installation="metal",partition="partition-a",shoot_namespace="shoot--dev--web",size="c1-large-x86"}
    values: 1x60
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--web"}
    values: 0x60
  alert_rule_test:
  - {alertname: MetalFirewallUnhealthy, eval_time: 60m, exp_alerts: *firewallUnhealthy}
  - {alertname: MetalServersExhausted, eval_time: 60m}

- name: a stuck deletion fires, and silences the roll that it stops
  interval: 1m
  input_series:
  - series: provider_metal_stuck_deletions{installation="metal",shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x14 stale
  - series: provider_metal_stuck_deletions{installation="metal",shoot_namespace="shoot--dev--web",pod="second"}
    values: _x18 1x60
  - series: provider_metal_stuck_rolls{installation="metal",kind="pool",shoot_namespace="shoot--dev--web"}
    values: 1x70
  alert_rule_test:
  - {alertname: MetalDeletionStuck, eval_time: 25m}
  - alertname: MetalDeletionStuck
    eval_time: 31m
    exp_alerts: &deletionStuck
    - exp_labels: {shoot_namespace: shoot--dev--web, installation: metal, service: provider-metal, severity: warning, type: seed, visibility: operator}
      exp_annotations:
        summary: A deletion is stuck
        description: The deletion of shoot--dev--web, or of one of its Machines or Firewalls, does not end. Servers may stay allocated.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-stuck-deletion
  - {alertname: MetalRollStuck, eval_time: 70m}

- name: a stuck roll fires, whatever other shoots and installations suffer
  interval: 1m
  input_series:
  - series: provider_metal_stuck_rolls{installation="metal",kind="pool",shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x29 stale
  - series: provider_metal_stuck_rolls{installation="metal",kind="pool",shoot_namespace="shoot--dev--web",pod="second"}
    values: _x33 1x40
  - series: provider_metal_missing_servers{installation="metal",partition="partition-a",shoot_namespace="shoot--dev--web",size="c1-large-x86"}
    values: 0x70
  - series: provider_metal_missing_servers{installation="metal",partition="partition-a",shoot_namespace="shoot--dev--db",size="c1-large-x86"}
    values: 1x70
  - series: provider_metal_credentials_rejected{installation="metal",shoot_namespace="shoot--dev--db"}
    values: 1x70
  - series: provider_metal_api_requests_total{installation="other",operation="findProject",status="error"}
    values: 0+1x70
  alert_rule_test:
  - {alertname: MetalRollStuck, eval_time: 55m}
  - alertname: MetalRollStuck
    eval_time: 61m
    exp_alerts: &rollStuck
    - exp_labels: {shoot_namespace: shoot--dev--web, installation: metal, kind: pool, service: provider-metal, severity: warning, type: seed, visibility: operator}
      exp_annotations:
        summary: A roll is stuck
        description: The roll of a pool of shoot--dev--web makes no progress.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-stuck-roll

- name: an outage of metal-api silences its rolls and deletions
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{installation="metal",operation="findProject",status="error"}
    values: 0+1x70
  - series: provider_metal_stuck_rolls{installation="metal",kind="pool",shoot_namespace="shoot--dev--web"}
    values: 1x70
  - series: provider_metal_stuck_deletions{installation="metal",shoot_namespace="shoot--dev--web"}
    values: 1x70
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 70m, exp_alerts: *apiFailing}
  - {alertname: MetalRollStuck, eval_time: 70m}
  - {alertname: MetalDeletionStuck, eval_time: 70m}

- name: a migration fires if it outlasts a firewall's installation, through a change of the leader
  interval: 1m
  input_series:
  - series: provider_metal_migrating{shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x14 stale
  - series: provider_metal_migrating{shoot_namespace="shoot--dev--web",pod="second"}
    values: _x18 1x40 0x20
  - series: provider_metal_migrating{shoot_namespace="shoot--dev--quick"}
    values: 1x25 0x55
  alert_rule_test:
  - {alertname: MetalMigrationStuck, eval_time: 40m}
  - alertname: MetalMigrationStuck
    eval_time: 46m
    exp_alerts:
    - exp_labels: {shoot_namespace: shoot--dev--web, service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: A control plane migration is stuck
        description: The migration of shoot--dev--web does not end, so the shoot may be cut off.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-stuck-migration
  - {alertname: MetalMigrationStuck, eval_time: 70m}

- name: a node that is held for half a day fires, through a restart
  interval: 1m
  input_series:
  - series: provider_metal_held_nodes{shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x300 stale
  - series: provider_metal_held_nodes{shoot_namespace="shoot--dev--web",pod="second"}
    values: _x310 1x420 0x20
  alert_rule_test:
  - {alertname: MetalNodeHeld, eval_time: 11h}
  - alertname: MetalNodeHeld
    eval_time: 721m
    exp_alerts: &nodeHeld
    - exp_labels: {shoot_namespace: shoot--dev--web, service: provider-metal, severity: warning, type: seed, visibility: operator}
      exp_annotations:
        summary: A node has long been held
        description: Nodes of shoot--dev--web wait for consent to wipe their local volumes.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-held-node
  - {alertname: MetalNodeHeld, eval_time: 750m}

- name: a server fires that orphan collection has left more than once
  interval: 1m
  input_series:
  - series: provider_metal_kept_servers{shoot_namespace="shoot--dev--web"}
    values: 1x30 0x19 1x70
  alert_rule_test:
  - {alertname: MetalServerWithoutMachine, eval_time: 61m}
  - alertname: MetalServerWithoutMachine
    eval_time: 112m
    exp_alerts: &serverWithoutMachine
    - exp_labels: {shoot_namespace: shoot--dev--web, service: provider-metal, severity: warning, type: seed, visibility: operator}
      exp_annotations:
        summary: Orphan collection has left a server
        description: A server of shoot--dev--web has no Machine, and stays allocated. The condition EveryNodeReady of its Worker has the remedy.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/faults.md#servers-without-a-machine
