package healthcheck_test

import (
	"context"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

const (
	alertsFile     = "../../../charts/gardener-extension-provider-metal/files/alerts.yaml"
	alertTestsFile = "testdata/alerts_test.yaml"
)

// createWorker makes a Worker whose creation has succeeded.
func (s *testShoot) createWorker(ctx context.Context) {
	GinkgoHelper()
	createForSpec(ctx, &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web"), Spec: extensionsv1alpha1.WorkerSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "metal"}, Pools: []extensionsv1alpha1.WorkerPool{},
	}})
	s.setWorkerOperation(ctx, "Create", "Succeeded")
}

func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(healthcheck.NewGauges(direct))
	return registry
}

func (s *testShoot) setWorkerOperation(ctx context.Context, kind, state string) {
	GinkgoHelper()
	kube.SetStatus(ctx, server, &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web")}, `{"lastOperation": {"type": "`+kind+`", "state": "`+state+`",
		"description": "", "progress": 1, "lastUpdateTime": "2026-01-01T00:00:00Z"}}`)
}

// gauge returns the shoot's series, if it has one.
func (s *testShoot) gauge(registry prometheus.Gatherer) map[string]float64 {
	return fixture.Scrape(registry, `provider_metal_firewall_healthy{shoot_namespace="`+s.namespace+`"}`)
}

var _ = Describe("The firewall's gauge", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) {
		s = newControlPlane(ctx, "calico")
		s.createWorker(ctx)
		Expect(s.gauge(newRegistry())).To(ConsistOf(1.0))
	})

	It("is 0 only while no firewall forwards", func(ctx SpecContext) {
		fw := &firewallv2.Firewall{ObjectMeta: s.meta("old")}
		kube.SetStatus(ctx, server, fw, firewallStatus("Connected"))
		Expect(s.gauge(newRegistry())).To(ConsistOf(0.0))
		kube.SetStatus(ctx, server, fw, firewallStatus("Distance"))
		Expect(s.gauge(newRegistry())).To(ConsistOf(1.0))
	})

	It("leaves out a shoot that is being created, but not one whose reconcile fails", func(ctx SpecContext) {
		s.setWorkerOperation(ctx, "Create", "Error")
		Expect(s.gauge(newRegistry())).To(BeEmpty())
		s.setWorkerOperation(ctx, "Reconcile", "Error")
		Expect(s.gauge(newRegistry())).To(HaveLen(1))
	})

	DescribeTable("leaves out a shoot that", func(ctx SpecContext, shoot string) {
		kube.Merge(ctx, server, s.cluster(), `{"spec": {"shoot": `+shoot+`}}`)
		Expect(s.gauge(newRegistry())).To(BeEmpty())
	},
		Entry("hibernates", `{"spec": {"hibernation": {"enabled": true}}}`),
		Entry("is still waking", `{"status": {"hibernated": true}}`),
	)

	It("leaves out a shoot from the start of its deletion", func(ctx SpecContext) {
		worker := &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web")}
		kube.Merge(ctx, server, worker, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
		Expect(server.Delete(ctx, worker)).To(Succeed())
		Expect(s.gauge(newRegistry())).To(BeEmpty())
	})
})

var _ = Describe("The alert rules", func() {
	DescribeTable("pass promtool's", func(ctx SpecContext, command, file string) {
		promtool, err := programs.Promtool(ctx, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		output, err := exec.CommandContext(ctx, promtool, command, "rules", file).CombinedOutput() // #nosec G204 -- The arguments are the constants below.
		Expect(err).NotTo(HaveOccurred(), string(output))
	},
		Entry("check", "check", alertsFile),
		Entry("tests", "test", alertTestsFile),
	)

	It("use only names and values that the provider exposes, and so do their tests", func(ctx SpecContext) {
		s := newControlPlane(ctx, "calico")
		s.createWorker(ctx)
		registry := newRegistry()
		callMetalAPI(ctx, registry)
		exposed := slices.Collect(maps.Keys(fixture.Scrape(registry, "provider_metal_")))

		words := regexp.MustCompile(`\b[a-zA-Z_]\w*`)
		known := append(words.FindAllString(strings.Join(exposed, " "), -1), "by", "increase", "max", "max_over_time", "sum")
		var rules monitoringv1.PrometheusRuleSpec
		Expect(yaml.UnmarshalStrict([]byte(readFile(alertsFile)), &rules)).To(Succeed())
		for _, group := range rules.Groups {
			for _, rule := range group.Rules {
				Expect(words.FindAllString(rule.Expr.String(), -1)).To(HaveEach(BeElementOf(known)), rule.Alert)
			}
		}

		inputs := regexp.MustCompile(`- series: (.*)`).FindAllStringSubmatch(readFile(alertTestsFile), -1)
		Expect(inputs).NotTo(BeEmpty())
		for _, input := range inputs {
			Expect(exposed).To(ContainElement(regexp.MustCompile(`"shoot--.*"`).ReplaceAllString(input[1], `"`+s.namespace+`"`)))
		}
	})
})

// callMetalAPI ends one call in each way that the rules care about.
func callMetalAPI(ctx context.Context, registry prometheus.Registerer) {
	GinkgoHelper()
	sim, connector := fixture.StartMetal(), metal.NewConnector(metal.DefaultTimeout)
	Expect(connector.RegisterMetrics(registry)).To(Succeed())
	api, err := connector.Connect(sim.URL(), fixture.Credentials())
	Expect(err).NotTo(HaveOccurred())
	for _, effect := range []metalsim.Effect{
		metalsim.LoseReply(),
		metalsim.Error(http.StatusInternalServerError, "the database is down"),
		metalsim.Error(http.StatusUnauthorized, "wrong key"),
		metalsim.Error(http.StatusUnprocessableEntity, "no machine available"),
	} {
		sim.Inject(metalsim.Fault{Times: 1, Effect: effect})
		Expect(api.CheckProject(ctx, fixture.Project)).NotTo(Succeed())
	}
	Expect(api.CheckProject(ctx, fixture.Project)).To(Succeed())
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	Expect(api.CheckProject(cancelled, fixture.Project)).NotTo(Succeed())
}

func readFile(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path) // #nosec G304 -- The paths are constants.
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}
