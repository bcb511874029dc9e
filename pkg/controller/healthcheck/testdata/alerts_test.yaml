# For `promtool test rules`. A spec checks that the provider exposes each input series, apart from the label "pod".
rule_files:
- ../../../../charts/gardener-extension-provider-metal/files/alerts.yaml

tests:
- name: an outage fires after a while, and ends
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{operation="findProject",status="ok"}
    values: 0+10x30 300x39 300+10x30
  - series: provider_metal_api_requests_total{operation="findProject",status="error"}
    values: 0x30 10+10x39 400x30
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 45m}
  - alertname: MetalAPIFailing
    eval_time: 55m
    exp_alerts: &apiFailing
    - exp_labels: {service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: Calls to metal-api fail
        description: Most of the provider's calls to metal-api end in an error or get no reply. The lastError of the seed's Infrastructures has the cause.
  - {alertname: MetalAPIFailing, eval_time: 90m}

- name: one shoot's slowest retries without a reply keep it firing
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{operation="findProject",status="no_reply"}
    values: 1x16 2x16 3x16 4x16
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 33m, exp_alerts: *apiFailing}
  - {alertname: MetalAPIFailing, eval_time: 50m, exp_alerts: *apiFailing}

- name: occasional errors and the users' own problems do not fire
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{operation="findProject",status="error"}
    values: 0+1x60
  - series: provider_metal_api_requests_total{operation="findProject",status="denied"}
    values: 0+20x60
  - series: provider_metal_api_requests_total{operation="findProject",status="refused"}
    values: 0+20x60
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 60m}

- name: an idle seed does not fire
  interval: 1m
  input_series:
  - series: provider_metal_api_requests_total{operation="findProject",status="error"}
    values: 7x60
  alert_rule_test:
  - {alertname: MetalAPIFailing, eval_time: 60m}

- name: a firewall that stays down fires once, through a change of the leader, until its shoot is gone
  interval: 1m
  input_series:
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x4 0x5 stale
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--web",pod="second"}
    values: _x12 0x10 stale
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--db",pod="first"}
    values: 1x40
  alert_rule_test:
  - {alertname: MetalFirewallUnhealthy, eval_time: 14m}
  - alertname: MetalFirewallUnhealthy
    eval_time: 19m
    exp_alerts:
    - exp_labels: {shoot_namespace: shoot--dev--web, service: provider-metal, severity: critical, type: seed, visibility: operator}
      exp_annotations:
        summary: A shoot has no ready firewall
        description: No firewall of shoot--dev--web is ready, so the shoot may be cut off. The condition SystemComponentsHealthy of its ControlPlane has the cause.
  - {alertname: MetalFirewallUnhealthy, eval_time: 27m}

- name: a firewall's reboot does not fire
  interval: 1m
  input_series:
  - series: provider_metal_firewall_healthy{shoot_namespace="shoot--dev--web",pod="first"}
    values: 1x4 0x7 1x20
  alert_rule_test:
  - {alertname: MetalFirewallUnhealthy, eval_time: 12m}
  - {alertname: MetalFirewallUnhealthy, eval_time: 19m}
