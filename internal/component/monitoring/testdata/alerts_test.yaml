rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
- name: the only firewall dies, and comes back
  interval: 1m
  input_series:
  - {series: firewall_deployment_ready_replicas, values: 1x4 0x20 1x10}
  - {series: 'up{job="kube-kubelet",instance="a"}', values: 1x4 0x20 1x10}
  - {series: 'up{job="kube-kubelet",instance="b"}', values: 1x4 0x20 1x10}
  alert_rule_test:
  - alertname: MetalFirewallDown
    eval_time: 11m
    exp_alerts:
    - exp_labels: {service: firewall, severity: critical, type: seed, visibility: owner}
      exp_annotations:
        summary: The firewall is down
        description: No firewall is ready and no node answers, so the shoot is cut off. The Shoot's condition SystemComponentsHealthy has the cause.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-firewall
  - {alertname: MetalFirewallDown, eval_time: 27m}

- name: in a roll the old firewall forwards, and only a roll that is stuck fires
  interval: 1m
  input_series:
  - {series: firewall_deployment_ready_replicas, values: 1x4 0x60}
  - {series: firewall_deployment_target_replicas, values: 1x65}
  - {series: 'up{job="kube-kubelet",instance="a"}', values: 1x65}
  - {series: 'up{job="kube-kubelet",instance="b"}', values: 0x65}
  alert_rule_test:
  - {alertname: MetalFirewallDown, eval_time: 60m}
  - {alertname: MetalFirewallDegraded, eval_time: 30m}
  - alertname: MetalFirewallDegraded
    eval_time: 60m
    exp_alerts: &degraded
    - exp_labels: {service: firewall, severity: warning, type: seed, visibility: owner}
      exp_annotations:
        summary: A firewall is not ready
        description: A firewall has failed, or its replacement does not come up. The FirewallMonitors in the namespace firewall have the cause.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-firewall

- name: one of two firewalls is dead, and so is the VPN
  interval: 1m
  input_series:
  - {series: firewall_deployment_ready_replicas, values: 1x60}
  - {series: firewall_deployment_target_replicas, values: 2x60}
  - {series: 'up{job="kube-kubelet"}', values: 0x60}
  alert_rule_test:
  - {alertname: MetalFirewallDown, eval_time: 60m}
  - {alertname: MetalFirewallDegraded, eval_time: 60m, exp_alerts: *degraded}

- name: a shoot that is created or wakes up waits for its firewall without nodes
  interval: 1m
  input_series:
  - {series: firewall_deployment_ready_replicas, values: _x5 0x25 1x30}
  - {series: firewall_deployment_target_replicas, values: _x5 1x56}
  - {series: 'up{job="cloud-controller-manager"}', values: _x8 1x52}
  - {series: 'up{job="metal-audit-forwarder"}', values: _x8 1x52}
  alert_rule_test:
  - {alertname: MetalFirewallDown, eval_time: 30m}
  - {alertname: MetalFirewallDegraded, eval_time: 60m}
  - {alertname: MetalCloudControllerDown, eval_time: 7m}
  - {alertname: MetalAuditForwarderDown, eval_time: 7m}
  - {alertname: MetalBGPSessionDown, eval_time: 30m}

- name: the cloud controller and the audit forwarders fail one by one
  interval: 1m
  input_series:
  - {series: 'up{job="cloud-controller-manager",pod="a"}', values: 0x60}
  - {series: 'up{job="cloud-controller-manager",pod="b"}', values: 1x30 stale}
  - {series: 'up{job="metal-audit-forwarder",pod="a"}', values: 0x60}
  - {series: 'up{job="metal-audit-forwarder",pod="b"}', values: 1x30 stale}
  alert_rule_test:
  - {alertname: MetalCloudControllerDown, eval_time: 30m}
  - {alertname: MetalAuditForwarderDown, eval_time: 30m}
  - alertname: MetalCloudControllerDown
    eval_time: 50m
    exp_alerts:
    - exp_labels: {service: cloud-controller-manager, severity: critical, type: seed, visibility: all}
      exp_annotations:
        summary: The cloud controller is down
        description: metal-ccm does not run, so new nodes stay uninitialized and new LoadBalancer Services get no IP.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#metal-ccm-is-down
  - alertname: MetalAuditForwarderDown
    eval_time: 50m
    exp_alerts:
    - exp_labels: {service: audit, severity: critical, type: seed, visibility: all}
      exp_annotations:
        summary: The audit forwarder is down
        description: No audit forwarder runs, so no output gets events.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#lost-audit-events

- name: one node loses its session, another its speaker, and a third is dead
  interval: 1m
  input_series:
  - {series: 'metallb_bgp_session_up{node="a",peer="10.0.0.2"}', values: 0x60}
  - {series: 'metallb_bgp_session_up{node="a",peer="10.0.0.2:179"}', values: 1x20 0x40}
  - {series: 'up{job="metallb-speaker",node="a"}', values: 1x60}
  - {series: 'up{job="metallb-speaker",node="b"}', values: 1x20 0x40}
  - {series: 'metallb_bgp_session_up{node="b",peer="10.0.0.3:179"}', values: 1x20 stale}
  - {series: 'up{job="kube-kubelet",kubernetes_io_hostname="b"}', values: 1x60}
  - {series: 'up{job="metallb-speaker",node="c"}', values: 0x60}
  - {series: 'up{job="kube-kubelet",kubernetes_io_hostname="c"}', values: 0x60}
  alert_rule_test:
  - {alertname: MetalBGPSessionDown, eval_time: 20m}
  - alertname: MetalBGPSessionDown
    eval_time: 35m
    exp_alerts:
    - exp_labels: {node: a, service: metallb, severity: warning, type: shoot, visibility: all}
      exp_annotations:
        summary: A node has lost its BGP session
        description: MetalLB's speaker on a has no BGP session, so that node gets no traffic for LoadBalancer Services.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-lost-bgp-session
    - exp_labels: {node: b, service: metallb, severity: warning, type: shoot, visibility: all}
      exp_annotations:
        summary: A node has lost its BGP session
        description: MetalLB's speaker on b has no BGP session, so that node gets no traffic for LoadBalancer Services.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-lost-bgp-session

- name: one output fails once, and later for good, and another is turned off
  interval: 1m
  input_series:
  - {series: 'provider_metal_audit_events_total{output="splunk",result="failed"}', values: 0x4 400x25 400+400x30}
  - {series: 'provider_metal_audit_events_total{output="archive",result="dropped"}', values: 0x30 0+400x30}
  - {series: 'provider_metal_audit_events_total{output="stdout",result="delivered"}', values: 0+400x60}
  alert_rule_test:
  - {alertname: MetalAuditOutputFailing, eval_time: 16m}
  - alertname: MetalAuditOutputFailing
    eval_time: 45m
    exp_alerts:
    - exp_labels: {output: splunk, service: audit, severity: critical, type: seed, visibility: owner}
      exp_annotations:
        summary: An audit output fails
        description: Audit events do not reach the output splunk. The Shoot's condition ControlPlaneHealthy has the cause.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/usage/audit.md#in-an-outage
    - exp_labels: {output: archive, service: audit, severity: critical, type: seed, visibility: owner}
      exp_annotations:
        summary: An audit output fails
        description: Audit events do not reach the output archive. The Shoot's condition ControlPlaneHealthy has the cause.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/usage/audit.md#in-an-outage

- name: Splunk takes events and stops confirming them
  interval: 1m
  input_series:
  - {series: 'provider_metal_audit_events_total{output="splunk",result="delivered"}', values: 0+400x60}
  - {series: 'provider_metal_audit_splunk_acknowledgments_total{output="splunk",result="unconfirmed"}', values: 0x30 0+400x30}
  alert_rule_test:
  - {alertname: MetalAuditOutputFailing, eval_time: 30m}
  - alertname: MetalAuditOutputFailing
    eval_time: 45m
    exp_alerts:
    - exp_labels: {output: splunk, service: audit, severity: critical, type: seed, visibility: owner}
      exp_annotations:
        summary: An audit output fails
        description: Audit events do not reach the output splunk. The Shoot's condition ControlPlaneHealthy has the cause.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/usage/audit.md#in-an-outage

- name: a new node gets its session late, and another never gets a peer
  interval: 1m
  input_series:
  - {series: 'up{job="metallb-speaker",node="a"}', values: 1x30}
  - {series: 'up{job="metallb-speaker",node="b"}', values: 1x30}
  - {series: 'metallb_bgp_session_up{node="b",peer="10.0.0.3:179"}', values: _x5 1x25}
  alert_rule_test:
  - alertname: MetalBGPSessionDown
    eval_time: 15m
    exp_alerts:
    - exp_labels: {node: a, service: metallb, severity: warning, type: shoot, visibility: all}
      exp_annotations:
        summary: A node has lost its BGP session
        description: MetalLB's speaker on a has no BGP session, so that node gets no traffic for LoadBalancer Services.
        runbook_url: https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/operations/runbooks.md#a-lost-bgp-session
