package monitoring

import (
	prometheusshoot "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/shoot"
	monitoringutils "github.com/gardener/gardener/pkg/component/observability/monitoring/utils"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Gardener mails an alert to the shoot's owner, or also to the seed's operator, by its label visibility.
const (
	toOwner = "owner"
	toAll   = "all"
)

const manualURL = "https://github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/blob/main/docs/"

type alert struct {
	name, expression              string
	after                         monitoringv1.Duration
	service, severity, visibility string
	// needsVPN lets Gardener hold the alert back while the VPN is down.
	needsVPN             bool
	summary, description string
	// runbook is a section of the manual.
	runbook string
}

// controlPlaneAlerts read only what is scraped in the seed, or fails with the firewall, since the VPN passes through that.
// The operator has a firewall alert of the seed's own.
func controlPlaneAlerts() []alert {
	return []alert{
		{
			// The gauge counts only the newest set, so it is 0 in a roll too. The nodes then still answer, and a new shoot has none.
			name: "MetalFirewallDown", after: "5m", service: "firewall", severity: "critical", visibility: toOwner,
			expression:  `max(firewall_deployment_ready_replicas) == 0 and max(up{job="kube-kubelet"}) == 0`,
			summary:     "The firewall is down",
			description: "No firewall is ready and no node answers, so the shoot is cut off. The Shoot's condition SystemComponentsHealthy has the cause.",
			runbook:     "operations/runbooks.md#a-firewall",
		},
		{
			name: "MetalFirewallDegraded", after: "45m", service: "firewall", severity: "warning", visibility: toOwner,
			expression:  `max(firewall_deployment_ready_replicas) < max(firewall_deployment_target_replicas)`,
			summary:     "A firewall is not ready",
			description: "A firewall has failed, or its replacement does not come up. The FirewallMonitors in the namespace firewall have the cause.",
			runbook:     "operations/runbooks.md#a-firewall",
		},
		{
			name: "MetalCloudControllerDown", after: "15m", service: "cloud-controller-manager", severity: "critical", visibility: toAll,
			expression:  `absent(up{job="cloud-controller-manager"} == 1)`,
			summary:     "The cloud controller is down",
			description: "metal-ccm does not run, so new nodes stay uninitialized and new LoadBalancer Services get no IP.",
			runbook:     "operations/runbooks.md#metal-ccm-is-down",
		},
	}
}

// bgpAlert takes the best session of a node. For each peer, MetalLB v0.15 has a second series without the port, which stays 0.
// A node for which metal-ccm has written no peer has no series at all.
// A speaker that does not answer counts only if its kubelet does, since Gardener alerts for the node otherwise.
func bgpAlert() alert {
	return alert{
		name: "MetalBGPSessionDown", after: "10m", service: "metallb", severity: "warning", visibility: toAll, needsVPN: true,
		expression: `(max by (node) (up{job="` + speakerJob + `"}) == 1 unless on (node) metallb_bgp_session_up == 1)` +
			` or (max by (node) (up{job="` + speakerJob + `"}) == 0` +
			` and on (node) label_replace(up{job="kube-kubelet"} == 1, "node", "$1", "kubernetes_io_hostname", "(.+)"))`,
		summary:     "A node has lost its BGP session",
		description: "MetalLB's speaker on {{ $labels.node }} has no BGP session, so that node gets no traffic for LoadBalancer Services.",
		runbook:     "operations/runbooks.md#a-lost-bgp-session",
	}
}

func auditAlerts(job string) []alert {
	return []alert{
		{
			// The window is shorter than the wait, so that one failed batch does not fire the alert.
			name: "MetalAuditOutputFailing", after: "10m", service: "audit", severity: "critical", visibility: toOwner,
			expression: `sum by (output) (increase(provider_metal_audit_events_total{result=~"failed|dropped"}[5m])) > 0` +
				` or sum by (output) (increase(provider_metal_audit_splunk_acknowledgments_total{result="unconfirmed"}[5m])) > 0`,
			summary:     "An audit output fails",
			description: "Audit events do not reach the output {{ $labels.output }}. The Shoot's condition ControlPlaneHealthy has the cause.",
			runbook:     "usage/audit.md#in-an-outage",
		},
		{
			name: "MetalAuditForwarderDown", after: "10m", service: "audit", severity: "critical", visibility: toAll,
			expression:  `absent(up{job="` + job + `"} == 1)`,
			summary:     "The audit forwarder is down",
			description: "No audit forwarder runs, so no output gets events.",
			runbook:     "operations/runbooks.md#lost-audit-events",
		},
	}
}

func rules(name, namespace string, alerts []alert) *monitoringv1.PrometheusRule {
	group := monitoringv1.RuleGroup{Name: name + ".rules"}
	for _, a := range alerts {
		origin := "seed"
		if a.needsVPN {
			origin = "shoot"
		}
		group.Rules = append(group.Rules, monitoringv1.Rule{
			Alert:       a.name,
			Expr:        intstr.FromString(a.expression),
			For:         &a.after,
			Labels:      map[string]string{"service": a.service, "severity": a.severity, "type": origin, "visibility": a.visibility},
			Annotations: map[string]string{"summary": a.summary, "description": a.description, "runbook_url": manualURL + a.runbook},
		})
	}
	return &monitoringv1.PrometheusRule{
		ObjectMeta: monitoringutils.ConfigObjectMeta(name, namespace, prometheusshoot.Label),
		Spec:       monitoringv1.PrometheusRuleSpec{Groups: []monitoringv1.RuleGroup{group}},
	}
}
