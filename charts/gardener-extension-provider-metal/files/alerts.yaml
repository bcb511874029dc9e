groups:
- name: provider-metal
  rules:
  # The window outlasts the longest pause between two retries of a reconcile, 1000 seconds.
  - alert: MetalAPIFailing
    expr: |
      sum(increase(provider_metal_api_requests_total{status=~"error|no_reply"}[20m]))
        /
      sum(increase(provider_metal_api_requests_total{status!="canceled"}[20m]))
        > 0.5
    for: 10m
    labels:
      service: provider-metal
      severity: critical
      type: seed
      visibility: operator
    annotations:
      summary: Calls to metal-api fail
      description: Most of the provider's calls to metal-api end in an error or get no reply. The lastError of the seed's Infrastructures has the cause.
  # The short window bridges a change of the leader, which would otherwise start the wait anew.
  - alert: MetalFirewallUnhealthy
    expr: |
      max by (shoot_namespace) (max_over_time(provider_metal_firewall_healthy[3m])) == 0
    for: 10m
    labels:
      service: provider-metal
      severity: critical
      type: seed
      visibility: operator
    annotations:
      summary: A shoot has no ready firewall
      description: No firewall of {{ $labels.shoot_namespace }} is ready, so the shoot may be cut off. The condition SystemComponentsHealthy of its ControlPlane has the cause.
