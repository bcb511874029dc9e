package monitoring_test

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	monitoringv1alpha1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/monitoring"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

func TestMonitoring(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Monitoring")
}

var _ = Describe("A shoot's monitoring", func() {
	var values monitoring.Values
	BeforeEach(func() {
		values = monitoring.Values{Shoot: fixture.Shoot("baseline"), Image: "ghcr.io/example/provider:v1", NodeCIDR: netip.MustParsePrefix("10.0.0.0/22")}
	})
	scrapes := func() []*monitoringv1alpha1.ScrapeConfig {
		return fixture.All[*monitoringv1alpha1.ScrapeConfig](monitoring.SeedObjects(values))
	}

	It("has nothing of MetalLB with Cilium", func() {
		Expect(yaml.Marshal(monitoring.SeedObjects(values))).To(ContainSubstring("metallb"))
		values.Shoot.Networking.Type = new("cilium")
		Expect(yaml.Marshal(monitoring.SeedObjects(values))).NotTo(ContainSubstring("metallb"))
		Expect(scrapes()).To(ConsistOf(HaveField("Name", "shoot-firewall-metrics")))
	})

	It("is left out for the purpose testing", func() {
		values.Shoot.IsForTesting = true
		Expect(slices.Concat(monitoring.SeedObjects(values), monitoring.ShootObjects(values))).To(BeEmpty())
	})

	DescribeTable("has the relay and its scrape in an isolated shoot only if its registry has a mirror", func(image string, relays int) {
		values.Shoot, values.Image = fixture.Shoot("forbidden"), image
		Expect(fixture.All[*appsv1.Deployment](monitoring.ShootObjects(values))).To(HaveLen(relays))
		Expect(scrapes()).To(HaveLen(1 + relays))
	},
		Entry("from a mirrored registry", "quay.io/example/provider:v1", 1),
		Entry("from the mirror itself", "registry.example.com/provider:v1", 1),
		Entry("from elsewhere", "ghcr.io/example/provider:v1", 0),
	)

	It("has neither the relay nor its scrape if the operator turns it off", func() {
		values.DisablesRelay = true
		Expect(monitoring.ShootObjects(values)).To(BeEmpty())
		Expect(scrapes()).To(ConsistOf(HaveField("Name", "shoot-metallb-speaker")))
	})

	It("limits what the shoot's admin can feed to Prometheus", func() {
		limited := HaveValue(BeNumerically(">", 0))
		Expect(scrapes()).To(HaveEach(HaveField("Spec", And(
			HaveField("SampleLimit", limited), HaveField("TargetLimit", limited), HaveField("LabelLimit", limited), HaveField("LabelValueLengthLimit", limited),
			HaveField("HonorLabels", HaveValue(BeFalse())),
			HaveField("MetricRelabelConfigs", ConsistOf(And(HaveField("Action", "keep"), HaveField("Regex", MatchRegexp(`^\^\((metal\w+\|?)+\)\$$`))))),
		))))
	})

	It("lets the relay reach the exporters, and keeps it out of the ManagedResource's health", func() {
		objects := monitoring.ShootObjects(values)
		Expect(fixture.Named[*networkingv1.NetworkPolicy](objects, "firewall-metrics").Spec.Egress).To(
			ContainElement(networkingv1.NetworkPolicyEgressRule{Ports: workload.TCP(9100, 9630), To: workload.Addresses("10.0.0.0/22")}))
		Expect(fixture.Named[*appsv1.Deployment](objects, "firewall-metrics").Annotations).To(HaveKeyWithValue("resources.gardener.cloud/skip-health-check", "true"))
	})

	It("labels its dashboards for the shoot's Plutono", func() {
		Expect(fixture.All[*corev1.ConfigMap](slices.Concat(monitoring.SeedObjects(values), monitoring.AuditObjects(audit.Name, fixture.Namespace)))).To(
			And(HaveLen(2), HaveEach(HaveField("Labels", HaveKeyWithValue("dashboard.monitoring.gardener.cloud/shoot", "true")))))
	})

	It("has alerts that pass promtool's tests, each with a runbook, a test that fires and one that does not", func(ctx SpecContext) {
		tests, err := os.ReadFile("testdata/alerts_test.yaml")
		Expect(err).NotTo(HaveOccurred())
		var all monitoringv1.PrometheusRuleSpec
		for _, rules := range fixture.All[*monitoringv1.PrometheusRule](slices.Concat(monitoring.SeedObjects(values), monitoring.AuditObjects(audit.Name, fixture.Namespace))) {
			all.Groups = append(all.Groups, rules.Spec.Groups...)
			for _, rule := range rules.Spec.Groups[0].Rules {
				Expect(string(tests)).To(And(MatchRegexp(`alertname: %s\n.*\n +exp_alerts:`, rule.Alert), MatchRegexp(`{alertname: %s, eval_time: \w+}`, rule.Alert)))
				fixture.ExpectSectionAt(rule.Annotations["runbook_url"])
			}
		}
		rules, err := yaml.Marshal(all)
		Expect(err).NotTo(HaveOccurred())
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "alerts.yaml"), rules, 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "tests.yaml"), tests, 0o600)).To(Succeed()) // #nosec G703 -- The folder is the spec's own.

		promtool, err := programs.Promtool(ctx, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		output, err := exec.CommandContext(ctx, promtool, "test", "rules", filepath.Join(dir, "tests.yaml")).CombinedOutput() // #nosec G204 -- As above.
		Expect(err).NotTo(HaveOccurred(), string(output))
	})
})
