package prometheus

import (
	"context"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	monitoringutils "github.com/gardener/gardener/pkg/component/observability/monitoring/utils"
	. "github.com/onsi/gomega"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	monitoringv1alpha1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
)

// Instance is one of Gardener's Prometheus instances in a seed.
type Instance struct {
	// Name is the value of the label by which the instance selects its objects in the Namespace.
	Name, Namespace string
	// ScrapesAnnotatedPods is for the instance "seed", which finds extensions by their pods' annotations.
	ScrapesAnnotatedPods bool

	Seed client.Client
	// PodAddress returns the loopback address behind a named port of a Pod in the seed.
	PodAddress func(pod client.ObjectKey, port string) (string, error)
	// Hosts maps each other host that the objects name to its loopback address.
	Hosts map[string]string
}

func (i Instance) list(ctx context.Context, into client.ObjectList, labels map[string]string) {
	Expect(i.Seed.List(ctx, into, client.InNamespace(i.Namespace), client.MatchingLabels(labels))).To(Succeed())
}

func (i Instance) rules(ctx context.Context) []monitoringv1.PrometheusRule {
	rules := &monitoringv1.PrometheusRuleList{}
	i.list(ctx, rules, monitoringutils.Labels(i.Name))
	return rules.Items
}

// jobs does the work of prometheus-operator.
func (i Instance) jobs(ctx context.Context) (jobs []job) {
	monitors, configs := &monitoringv1.ServiceMonitorList{}, &monitoringv1alpha1.ScrapeConfigList{}
	i.list(ctx, monitors, monitoringutils.Labels(i.Name))
	i.list(ctx, configs, monitoringutils.Labels(i.Name))
	for _, monitor := range monitors.Items {
		for _, endpoint := range monitor.Spec.Endpoints {
			jobs = append(jobs, i.ofServiceMonitor(ctx, monitor, endpoint))
		}
	}
	for _, config := range configs.Items {
		jobs = append(jobs, i.ofScrapeConfig(ctx, config.Name, config.Spec))
	}
	if i.ScrapesAnnotatedPods {
		jobs = append(jobs, i.ofAnnotations(ctx))
	}
	return jobs
}

// ofServiceMonitor finds the targets itself, because the seed's Pods have no IPs and its Services no endpoints.
func (i Instance) ofServiceMonitor(ctx context.Context, monitor monitoringv1.ServiceMonitor, endpoint monitoringv1.Endpoint) job {
	j := job{
		Name: monitor.Name + "/" + endpoint.Port, Scheme: strings.ToLower(string(ptr.Deref(endpoint.Scheme, ""))), Path: endpoint.Path,
		Relabelings: i.relabelings(endpoint.RelabelConfigs), MetricRelabelings: i.relabelings(endpoint.MetricRelabelConfigs),
		httpClient: i.httpClient(ctx, endpoint.Authorization, new(ptr.Deref(endpoint.TLSConfig, monitoringv1.TLSConfig{}).SafeTLSConfig)),
	}
	services := &corev1.ServiceList{}
	i.list(ctx, services, monitor.Spec.Selector.MatchLabels)
	for _, service := range services.Items {
		port := slices.IndexFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == endpoint.Port })
		Expect(port).NotTo(BeNumerically("<", 0), "the Service %s has no port %s", service.Name, endpoint.Port)
		pods := &corev1.PodList{}
		i.list(ctx, pods, service.Spec.Selector)
		for _, pod := range pods.Items {
			labels := map[string]string{"job": service.Name, "service": service.Name, "endpoint": endpoint.Port}
			for key, value := range service.Labels {
				labels["__meta_kubernetes_service_label_"+regexp.MustCompile(`\W`).ReplaceAllString(key, "_")] = value
			}
			j.Static = append(j.Static, i.target(pod, service.Spec.Ports[port].TargetPort.String(), labels))
		}
	}
	Expect(j.Static).NotTo(BeEmpty(), "%s has no target", j.Name)
	return j
}

func (i Instance) ofAnnotations(ctx context.Context) job {
	j, pods := job{Name: "extensions"}, &corev1.PodList{}
	i.list(ctx, pods, nil)
	for _, pod := range pods.Items {
		if pod.Annotations["prometheus.io/scrape"] == "true" {
			j.Static = append(j.Static, i.target(pod, pod.Annotations["prometheus.io/port"], map[string]string{"job": pod.Annotations["prometheus.io/name"]}))
		}
	}
	return j
}

func (i Instance) target(pod corev1.Pod, portNumber string, labels map[string]string) targets {
	var name string
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if strconv.Itoa(int(port.ContainerPort)) == portNumber {
				name = port.Name
			}
		}
	}
	address, err := i.PodAddress(client.ObjectKeyFromObject(&pod), name)
	Expect(err).NotTo(HaveOccurred())
	labels["namespace"], labels["pod"] = pod.Namespace, pod.Name
	return targets{Addresses: []string{address}, Labels: labels}
}

func (i Instance) ofScrapeConfig(ctx context.Context, name string, spec monitoringv1alpha1.ScrapeConfigSpec) job {
	j := job{
		Name: name, Scheme: strings.ToLower(string(ptr.Deref(spec.Scheme, ""))), Path: ptr.Deref(spec.MetricsPath, ""), Params: spec.Params,
		HonorLabels: spec.HonorLabels, HonorTimestamps: spec.HonorTimestamps,
		Relabelings: i.relabelings(spec.RelabelConfigs), MetricRelabelings: i.relabelings(spec.MetricRelabelConfigs),
		TargetLimit: spec.TargetLimit, SampleLimit: spec.SampleLimit, BodySizeLimit: spec.BodySizeLimit,
		LabelLimit: spec.LabelLimit, LabelNameLengthLimit: spec.LabelNameLengthLimit, LabelValueLengthLimit: spec.LabelValueLengthLimit,
		httpClient: i.httpClient(ctx, spec.Authorization, spec.TLSConfig),
	}
	for _, static := range spec.StaticConfigs {
		for _, target := range static.Targets {
			j.Static = append(j.Static, targets{Addresses: []string{i.resolve(string(target))}, Labels: static.Labels})
		}
	}
	for _, source := range spec.KubernetesSDConfigs {
		Expect(j.Relabelings).To(ContainElement(HaveField("TargetLabel", addressLabel)), "%s would dial the IPs that it discovers", name)
		j.Static = append(j.Static, i.discoverPods(ctx, source)...)
	}
	Expect(j.Static).NotTo(BeEmpty(), "%s has no target", name)
	return j
}

// discoverPods does the work of Prometheus' discovery, with its token. Debian builds Prometheus without that.
func (i Instance) discoverPods(ctx context.Context, source monitoringv1alpha1.KubernetesSDConfig) (found []targets) {
	Expect(source.Role).To(Equal(monitoringv1alpha1.KubernetesRolePod))
	settings := i.httpClient(ctx, source.Authorization, source.TLSConfig)
	shoot, err := corev1client.NewForConfig(&rest.Config{
		Host:            "https://" + i.resolve(strings.TrimPrefix(*source.APIServer, "https://")),
		BearerToken:     settings.Token,
		TLSClientConfig: rest.TLSClientConfig{Insecure: ptr.Deref(settings.TLS.InsecureSkipVerify, false)},
	})
	Expect(err).NotTo(HaveOccurred())
	Expect(source.Namespaces.Names).To(HaveLen(1))
	pods, err := shoot.Pods(source.Namespaces.Names[0]).List(ctx, metav1.ListOptions{})
	Expect(err).NotTo(HaveOccurred())
	for _, pod := range pods.Items {
		for _, container := range pod.Spec.Containers {
			for _, port := range container.Ports {
				const prefix = "__meta_kubernetes_pod_"
				number := strconv.Itoa(int(port.ContainerPort))
				found = append(found, targets{Addresses: []string{net.JoinHostPort(pod.Status.PodIP, number)}, Labels: map[string]string{
					prefix + "name": pod.Name, prefix + "node_name": pod.Spec.NodeName, prefix + "phase": string(pod.Status.Phase),
					prefix + "container_name": container.Name, prefix + "container_port_name": port.Name, prefix + "container_port_number": number,
				}})
			}
		}
	}
	return found
}

const addressLabel = "__address__"

func (i Instance) relabelings(configs []monitoringv1.RelabelConfig) (converted []relabeling) {
	for _, c := range configs {
		if c.TargetLabel == addressLabel {
			c.Replacement = new(i.resolve(ptr.Deref(c.Replacement, "")))
		}
		converted = append(converted, relabeling{
			Action: c.Action, SourceLabels: c.SourceLabels, Separator: c.Separator, Regex: c.Regex, TargetLabel: c.TargetLabel, Replacement: c.Replacement,
		})
	}
	return converted
}

// resolve fails for an unknown host, so that Prometheus dials nothing but loopback.
func (i Instance) resolve(hostPort string) string {
	host, _, _ := strings.Cut(hostPort, ":")
	Expect(i.Hosts).To(HaveKeyWithValue(host, HavePrefix(process.Loopback+":")))
	return i.Hosts[host]
}

func (i Instance) httpClient(ctx context.Context, authorization *monitoringv1.SafeAuthorization, tls *monitoringv1.SafeTLSConfig) httpClient {
	var c httpClient
	if tls != nil {
		c.TLS.InsecureSkipVerify = tls.InsecureSkipVerify
	}
	if authorization != nil {
		c.Token = string(kube.Read[corev1.Secret](ctx, i.Seed, i.Namespace, authorization.Credentials.Name).Data[authorization.Credentials.Key])
	}
	return c
}
