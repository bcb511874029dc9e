package healthcheck_test

import (
	"context"
	"maps"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

// createWorker makes a Worker whose creation has succeeded.
func (s *testShoot) createWorker(ctx context.Context) {
	GinkgoHelper()
	createForSpec(ctx, &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web"), Spec: extensionsv1alpha1.WorkerSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "metal"}, Pools: []extensionsv1alpha1.WorkerPool{},
	}})
	s.setWorkerOperation(ctx, "Create", "Succeeded")
}

func newRegistry() *prometheus.Registry { return newRegistryAt(clock.RealClock{}) }

func newRegistryAt(now clock.PassiveClock) *prometheus.Registry {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(healthcheck.NewGauges(server.Client, now))
	return registry
}

func (s *testShoot) setWorkerOperation(ctx context.Context, kind, state string) {
	GinkgoHelper()
	kube.SetStatus(ctx, server, &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web")}, `{"lastOperation": {"type": "`+kind+`", "state": "`+state+`",
		"description": "", "progress": 1, "lastUpdateTime": "2026-01-01T00:00:00Z"}}`)
}

// gauge returns the health of the shoot's firewall, if that has a series.
func (s *testShoot) gauge(registry prometheus.Gatherer) map[string]float64 {
	return s.series(registry, "firewall_healthy")
}

// series returns the shoot's series of one gauge. If a label's value is given, it returns only those that have it.
func (s *testShoot) series(registry prometheus.Gatherer, name string, values ...string) map[string]float64 {
	all := fixture.Scrape(registry, "provider_metal_"+name+"{")
	for _, value := range append(values, s.namespace) {
		maps.DeleteFunc(all, func(series string, _ float64) bool { return !strings.Contains(series, `"`+value+`"`) })
	}
	return all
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
		Entry("migrates", `{"status": {"lastOperation": {"type": "Migrate", "state": "Processing"}}}`),
		Entry("is being restored", `{"status": {"lastOperation": {"type": "Restore", "state": "Processing"}}}`),
		Entry("is still waking", `{"status": {"hibernated": true}}`),
	)

	It("leaves out a shoot from the start of its deletion", func(ctx SpecContext) {
		worker := &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web")}
		kube.Merge(ctx, server, worker, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
		Expect(server.Delete(ctx, worker)).To(Succeed())
		Expect(s.gauge(newRegistry())).To(BeEmpty())
	})
})
