package monitoring

// Two relays serve the same series while one replaces the other, so the queries never add them up.
var firewallDashboard = newDashboard("metal-firewall", "metal-stack / Firewall",
	graph("Firewalls of the newest set", "short",
		line("ready", `max(firewall_deployment_ready_replicas)`),
		line("wanted", `max(firewall_deployment_target_replicas)`)),
	graph("Exporters that answer", "short",
		line("{{firewall}} {{exporter}}", `max by (firewall, exporter) (metal_firewall_exporter_up)`),
		line("known firewalls", `max(metal_firewall_addresses)`)),
	graph("Traffic", "bps",
		line("{{firewall}} {{direction}}", `8 * max by (firewall, direction) (rate(metal_firewall_traffic_bytes_total[$__rate_interval]))`)),
	graph("Dropped packets", "pps",
		line("{{firewall}} {{reason}}", `max by (firewall, reason) (rate(metal_firewall_dropped_packets_total[$__rate_interval]))`),
		line("{{firewall}} {{reason}}", `max by (firewall, reason) (rate(metal_firewall_limited_packets_total[$__rate_interval]))`)),
	graph("Uplinks", "bps",
		line("{{firewall}} {{device}} in", `8 * max by (firewall, device) (rate(metal_firewall_receive_bytes_total[$__rate_interval]))`),
		line("{{firewall}} {{device}} out", `8 * max by (firewall, device) (rate(metal_firewall_transmit_bytes_total[$__rate_interval]))`)),
	graph("Utilization", "percentunit",
		line("{{firewall}} CPU", `1 - sum by (firewall) (rate(metal_firewall_cpu_seconds_total{mode="idle"}[$__rate_interval]))`+
			` / sum by (firewall) (rate(metal_firewall_cpu_seconds_total[$__rate_interval]))`),
		line("{{firewall}} memory", `max by (firewall) (1 - metal_firewall_memory_available_bytes / metal_firewall_memory_bytes)`),
		line("{{firewall}} connection table", `max by (firewall) (metal_firewall_connections / metal_firewall_connections_limit)`)),
	graph("Load average", "short", line("{{firewall}}", `max by (firewall) (metal_firewall_load1)`)),
	graph("Connections", "short", line("{{firewall}}", `max by (firewall) (metal_firewall_connections)`)),
)

var metalLBDashboard = newDashboard("metal-load-balancers", "metal-stack / Load Balancers",
	graph("Nodes with a BGP session", "short", line("{{node}}", `max by (node) (metallb_bgp_session_up)`)),
	graph("Announced IPs", "short", line("{{node}}", `max by (node) (metallb_bgp_announced_prefixes_total)`)),
	graph("Speakers that answer", "short", line("{{node}}", `max by (node) (up{job="`+speakerJob+`"})`)),
	graph("Speakers that reject MetalLB's configuration", "short", line("{{node}}", `max by (node) (metallb_k8s_client_config_stale_bool)`)),
)

// The driver calls metal-api seldom, and a counter appears only with its first call. A rate would miss that call.
var machinesDashboard = newDashboard("metal-machines", "metal-stack / Machine Driver",
	graph("Calls to metal-api since the driver's start", "short",
		line("{{operation}} {{status}}", `sum by (operation, status) (provider_metal_api_requests_total)`)),
	graph("Their mean duration", "s",
		line("{{operation}}", `sum by (operation) (provider_metal_api_request_duration_seconds_sum) / sum by (operation) (provider_metal_api_request_duration_seconds_count)`)),
	graph("Pods that answer", "short",
		line("{{job}}", `sum by (job) (up{job=~"`+driverJob+`|cloud-controller-manager|firewall-controller-manager"})`)),
	graph("The driver's heap", "bytes", line("{{pod}}", `go_memstats_heap_inuse_bytes{job="`+driverJob+`"}`)),
)

var auditDashboard = newDashboard("metal-audit", "metal-stack / Audit Delivery",
	graph("Events", "cps", line("{{output}} {{result}}", `sum by (output, result) (rate(provider_metal_audit_events_total[$__rate_interval]))`)),
	graph("Batches from the API server", "reqps", line("{{code}}", `sum by (code) (rate(provider_metal_audit_requests_total[$__rate_interval]))`)),
	graph("Delivery time of a batch, 99th percentile", "s",
		line("{{output}}", `histogram_quantile(0.99, sum by (output, le) (rate(provider_metal_audit_delivery_duration_seconds_bucket[$__rate_interval])))`)),
	graph("Splunk's acknowledgments", "cps",
		line("{{output}} {{result}}", `sum by (output, result) (rate(provider_metal_audit_splunk_acknowledgments_total[$__rate_interval]))`)),
)
