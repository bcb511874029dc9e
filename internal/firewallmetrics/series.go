package firewallmetrics

import (
	"github.com/prometheus/client_golang/prometheus"
)

const (
	// Prefix begins the name of each relayed metric. Under the exporter's own names, Gardener's rules and dashboards would
	// count a firewall as a node.
	Prefix = "metal_firewall_"

	// NodeExporterPort is where a firewall serves its system's metrics.
	NodeExporterPort = 9100
	// NftablesExporterPort is where it serves those of its rules.
	NftablesExporterPort = 9630
)

// series is a relayed metric. It sums the exporter's samples, since their labels change with each reload of the rules.
type series struct {
	name, help string
	kind       prometheus.ValueType
	// source is the exporter's name for the metric.
	source string
	// If by is set, only samples count whose label of that name is a key of values. The map's value is relayed as label.
	by, label string
	values    map[string]string
}

type exporter struct {
	name   string
	port   uint16
	series []series
}

func exporters() []exporter {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	unchanged := func(names ...string) map[string]string {
		values := map[string]string{}
		for _, name := range names {
			values[name] = name
		}
		return values
	}
	uplinks := unchanged("lan0", "lan1")
	return []exporter{
		{name: "node-exporter", port: NodeExporterPort, series: []series{
			{
				name: "cpu_seconds_total", help: "The time of all CPUs.", kind: counter, source: "node_cpu_seconds_total",
				by: "mode", label: "mode", values: unchanged("idle", "iowait", "irq", "nice", "softirq", "steal", "system", "user"),
			},
			{name: "load1", help: "The load average over one minute.", kind: gauge, source: "node_load1"},
			{name: "memory_bytes", help: "The memory in all.", kind: gauge, source: "node_memory_MemTotal_bytes"},
			{name: "memory_available_bytes", help: "The memory that is available.", kind: gauge, source: "node_memory_MemAvailable_bytes"},
			{name: "connections", help: "The tracked connections.", kind: gauge, source: "node_nf_conntrack_entries"},
			{name: "connections_limit", help: "How many connections can be tracked.", kind: gauge, source: "node_nf_conntrack_entries_limit"},
			{
				name: "receive_bytes_total", help: "What an uplink has received.", kind: counter, source: "node_network_receive_bytes_total",
				by: "device", label: "device", values: uplinks,
			},
			{
				name: "transmit_bytes_total", help: "What an uplink has sent.", kind: counter, source: "node_network_transmit_bytes_total",
				by: "device", label: "device", values: uplinks,
			},
		}},
		{name: "nftables-exporter", port: NftablesExporterPort, series: []series{
			{
				name: "traffic_bytes_total", help: "Traffic from and to the node network.", kind: counter, source: "nftables_counter_bytes",
				by: "name", label: "direction", values: unchanged("external_in", "external_out", "internal_in", "internal_out"),
			},
			// The counter drop_total stands behind the log's limit of ten packets a second, so the rules' own counters are used.
			{
				name: "dropped_packets_total", help: "Packets that were not forwarded.", kind: counter, source: "nftables_rule_packets",
				by: "comment", label: "reason", values: map[string]string{
					"count and log dropped packets":      "no_policy",
					"drop packets with invalid ct state": "invalid_state",
					"drop ping floods":                   "ping_flood",
					// The table of the firewall's image comes before that of firewall-controller.
					"drop invalid packets from forwarding to prevent malicious activity": "invalid_state",
				},
			},
			{
				name: "limited_packets_total", help: "Packets that a limit has dropped.", kind: counter, source: "nftables_counter_packets",
				by: "name", label: "reason", values: map[string]string{"drop_ratelimit": "rate_limit"},
			},
		}},
	}
}

// Names returns the names of all metrics that the relay serves.
func Names() []string {
	names := []string{Prefix + "addresses", Prefix + "exporter_up"}
	for _, e := range exporters() {
		for _, s := range e.series {
			names = append(names, Prefix+s.name)
		}
	}
	return names
}
