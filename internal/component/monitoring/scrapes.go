package monitoring

import (
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	prometheusshoot "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/shoot"
	monitoringutils "github.com/gardener/gardener/pkg/component/observability/monitoring/utils"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	monitoringv1alpha1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/metallb"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/firewallmetrics"
)

const (
	driverJob  = "machine-driver"
	speakerJob = "metallb-speaker"
)

// driverMonitor scrapes the machine driver's own metrics, which Gardener's ServiceMonitor for the same port drops.
func driverMonitor(namespace string) *monitoringv1.ServiceMonitor {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: driverJob, Namespace: namespace, Labels: map[string]string{
		v1beta1constants.LabelApp: v1beta1constants.LabelKubernetes, v1beta1constants.LabelRole: v1beta1constants.DeploymentNameMachineControllerManager,
	}}}
	// Under the Service's name, this scrape and Gardener's would write the same series "up".
	endpoint := monitoringv1.Endpoint{Port: "providermetrics", RelabelConfigs: []monitoringv1.RelabelConfig{{TargetLabel: "job", Replacement: new(driverJob)}}}
	// A driver that has not called metal-api yet has only its memory to show. Gardener takes a scrape without any sample for a fault.
	return workload.ServiceMonitor(service, endpoint,
		"provider_metal_api_requests_total", "provider_metal_api_request_duration_seconds_(sum|count)", "go_memstats_heap_inuse_bytes")
}

func relayScrape(namespace string) *monitoringv1alpha1.ScrapeConfig {
	const samplesPerFirewall = 40
	config := podScrape{
		job: relayName, namespace: relayNamespace, container: relayName, port: relayPortName,
		maxPods: 4, maxSamples: samplesPerFirewall * firewallmetrics.MaxFirewalls, metrics: firewallmetrics.Names(),
	}.config(namespace)
	// The relay's node says nothing about a firewall.
	config.Spec.RelabelConfigs = append(config.Spec.RelabelConfigs, monitoringv1.RelabelConfig{Action: "labeldrop", Regex: "node"})
	return config
}

func speakerScrape(namespace string) *monitoringv1alpha1.ScrapeConfig {
	return podScrape{
		job: speakerJob, namespace: metallb.Namespace, container: metallb.SpeakerName, port: metallb.MetricsPortName, maxPods: 1024, maxSamples: 32,
		metrics: []string{"metallb_bgp_session_up", "metallb_bgp_announced_prefixes_total", "metallb_k8s_client_config_stale_bool"},
	}.config(namespace)
}

// podScrape reaches pods in the shoot through the API server's proxy. The shoot's admin controls what answers there, so
// the scrape is limited in every dimension.
type podScrape struct {
	// The pods' names begin with that of the container.
	job, namespace, container, port string
	maxPods, maxSamples             int64
	metrics                         []string
}

func (p podScrape) config(seedNamespace string) *monitoringv1alpha1.ScrapeConfig {
	spec := prometheusshoot.ClusterComponentScrapeConfigSpec(p.job, prometheusshoot.KubernetesServiceDiscoveryConfig{
		Role: monitoringv1alpha1.KubernetesRolePod, PodNamePrefix: p.container + "-", ContainerName: p.container, ContainerPortName: p.port,
	}, p.metrics...)
	// Gardener's function knows only kube-system.
	spec.KubernetesSDConfigs[0].Namespaces.Names = []string{p.namespace}
	for _, relabeling := range spec.RelabelConfigs {
		if relabeling.TargetLabel == "__metrics_path__" {
			*relabeling.Replacement = strings.Replace(*relabeling.Replacement, metav1.NamespaceSystem, p.namespace, 1)
		}
	}
	// An evicted pod keeps its IP, and would be a target that is down for good.
	spec.RelabelConfigs = append(spec.RelabelConfigs, monitoringv1.RelabelConfig{
		Action: "drop", SourceLabels: []monitoringv1.LabelName{"__meta_kubernetes_pod_phase"}, Regex: "Failed|Succeeded",
	})
	spec.TargetLimit, spec.SampleLimit, spec.BodySizeLimit = &p.maxPods, &p.maxSamples, new(monitoringv1.ByteSize("1MB"))
	spec.LabelLimit, spec.LabelNameLengthLimit, spec.LabelValueLengthLimit = new(int64(12)), new(int64(64)), new(int64(256))
	return &monitoringv1alpha1.ScrapeConfig{ObjectMeta: monitoringutils.ConfigObjectMeta(p.job, seedNamespace, prometheusshoot.Label), Spec: spec}
}
