package e2e_test

import (
	"context"
	"net/netip"
	"strings"
	"time"

	prometheusshoot "github.com/gardener/gardener/pkg/component/observability/monitoring/prometheus/shoot"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/exporters"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/firewallcalls"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/prometheus"
)

// admitPrometheus gives the shoot's Prometheus the token and the rights that gardenlet gives it.
func (s *testShoot) admitPrometheus(ctx context.Context) {
	access := gardenerutils.NewShootAccessSecret(prometheusshoot.AccessSecretName, s.Namespace)
	Expect(access.Reconcile(ctx, s.sandbox.Seed)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) { Expect(s.sandbox.Seed.Delete(ctx, access.Secret)).To(Succeed()) })
	for _, object := range (workload.Account{Name: prometheusshoot.ServiceAccountName, Namespace: "kube-system"}).GrantEverywhere("prometheus",
		workload.Rule("", "nodes services endpoints pods", workload.Read),
		workload.Rule("", "services/proxy pods/proxy", "get"),
		rbacv1.PolicyRule{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}},
	) {
		Expect(s.Client.Create(ctx, object)).To(Succeed())
	}
	Eventually(ctx, func(ctx context.Context) map[string][]byte {
		return inSeed[corev1.Secret](ctx, s, access.Secret.Name).Data
	}).Should(HaveKey("token"))
}

// serveExporters starts the real relay before recorded firewalls, and puts a recorded speaker behind MetalLB's pod.
func (s *testShoot) serveExporters(ctx context.Context) {
	Expect(s.SetFirewallExporters(ctx, exporters.Firewalls().URL)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) { Expect(s.SetFirewallExporters(ctx, "")).To(Succeed()) })
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		pods := list(ctx, s.Client, &corev1.PodList{}, client.MatchingLabels{"app": "firewall-metrics"}).Items
		g.Expect(pods).To(HaveLen(1))
		relay := client.ObjectKeyFromObject(&pods[0])
		g.Expect(s.Kubelet.CheckServing(relay)).To(Succeed())
		address, err := s.Kubelet.PodAddress(relay, "metrics")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(s.Kubelet.Expose(ctx, &pods[0], 8080, address)).To(Succeed())
	}).Should(Succeed())

	for _, speaker := range list(ctx, s.Client, &corev1.PodList{}, client.MatchingLabels{"component": "speaker"}).Items {
		Expect(s.Kubelet.Expose(ctx, &speaker, 7472, exporters.Speaker().Listener.Addr().String())).To(Succeed())
	}
}

// expectMonitoring needs a shoot with MetalLB that sends its audit events to a Splunk with acknowledgments.
func (s *testShoot) expectMonitoring(ctx context.Context) {
	s.admitPrometheus(ctx)
	s.serveExporters(ctx)
	hosts := map[string]string{"kube-apiserver": strings.TrimPrefix(s.Config.Host, "https://")}
	start := func(name, namespace string) *prometheus.Server {
		return prometheus.Instance{
			Name: name, Namespace: namespace, ScrapesAnnotatedPods: name == "seed", Seed: s.sandbox.Seed, PodAddress: s.sandbox.PodAddress, Hosts: hosts,
		}.Start(ctx, s.sandbox.LogDir)
	}
	ofShoot, ofSeed := start("shoot", s.Namespace), start("seed", s.sandbox.Provider.Namespace)
	hosts["prometheus-seed.garden.svc"] = ofSeed.Address
	aggregate := start("aggregate", s.sandbox.Provider.Namespace)

	By("reading two firewalls, of which the second overwrites the address of the first")
	first := netip.MustParsePrefix(s.networks()[0].Prefixes[0]).Addr().Next()
	const traffic = "count by (firewall) (metal_firewall_traffic_bytes_total)"
	wanted := map[string]float64{}
	for _, firewall := range []netip.Addr{first, first.Next()} {
		Expect(firewallcalls.ExposeExporters(ctx, s.Client, firewall.String())).To(Succeed())
		wanted[`{firewall="`+firewall.String()+`"}`] = 4
		Eventually(ctx, ofShoot.Query).WithArguments(traffic).Should(Equal(wanted))
	}

	By("scraping every target")
	for _, job := range []string{"cloud-controller-manager", "firewall-controller-manager", "firewall-metrics", "machine-driver", "metallb-speaker", forwarderName} {
		Eventually(ctx, ofShoot.Query).WithArguments(`up{job="` + job + `"}`).Should(ConsistOf(1.0))
	}
	Eventually(ctx, aggregate.Query).WithArguments(`max(up{job="provider-metal"})`).Should(ConsistOf(1.0))
	Eventually(ctx, aggregate.Query).WithArguments("provider_metal_firewall_healthy").Should(HaveKeyWithValue(ContainSubstring(s.Namespace), 1.0))
	for _, server := range []*prometheus.Server{ofShoot, ofSeed, aggregate} {
		Eventually(ctx, server.Faults).Should(BeEmpty())
	}
	Expect(ofShoot.Query(ctx, `{__name__=~"node_load1|nftables_up|metallb_speaker_announced"}`)).To(BeEmpty())

	By("answering every panel")
	// An idle provider does not call metal-api, so its calls have no duration.
	Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
	dashboards := func(plutono, namespace string) []corev1.ConfigMap {
		found := list(ctx, s.sandbox.Seed, &corev1.ConfigMapList{}, client.InNamespace(namespace), client.MatchingLabels{"dashboard.monitoring.gardener.cloud/" + plutono: "true"}).Items
		Expect(found).NotTo(BeEmpty())
		return found
	}
	Eventually(ctx, ofShoot.EmptyPanels).WithArguments(dashboards("shoot", s.Namespace)).WithPolling(time.Second).Should(BeEmpty())
	Eventually(ctx, ofSeed.EmptyPanels).WithArguments(dashboards("seed", "garden")).WithPolling(time.Second).Should(BeEmpty())

	By("evaluating every alert, of which none is pending for the shoot")
	Eventually(ctx, aggregate.Alerts).Should(ContainElement("MetalFirewallUnhealthy"))
	Eventually(ctx, ofShoot.Alerts).Should(ContainElements("MetalFirewallDown", "MetalFirewallDegraded", "MetalCloudControllerDown",
		"MetalBGPSessionDown", "MetalAuditOutputFailing", "MetalAuditForwarderDown"))
	Eventually(ctx, ofShoot.Query).WithArguments("ALERTS").Should(BeEmpty())
}
