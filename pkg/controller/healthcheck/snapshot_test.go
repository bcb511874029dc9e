package healthcheck_test

import (
	"context"
	"fmt"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

const (
	hibernated = `{"spec": {"shoot": {"spec": {"hibernation": {"enabled": true}}, "status": {"hibernated": true}}}}`
	// firewallRefusal is an error as firewall-controller-manager quotes it.
	firewallRefusal = `Firewall could not be created: [POST /v1/firewall/allocate][%[1]d] allocateFirewall default {"statuscode":%[1]d,"message":%[2]q}.`
)

// newRunningShoot has the example's Shoot, a firewall of the size "small", and the Machine "node". Its pool has the class "large".
func newRunningShoot(ctx context.Context) *testShoot {
	GinkgoHelper()
	s := newControlPlane(ctx, "calico")
	s.createWorker(ctx)
	profile := fixture.Example("cloudprofile.yaml", "CloudProfile").With(fixture.Installation + "/endpoint = https://user:secret@metal.example.com/metal")
	kube.Merge(ctx, server, s.cluster(), fmt.Sprintf(`{"spec": {"shoot": %s, "cloudProfile": %s}}`, []byte(fixture.Example("shoot.yaml", "Shoot")), []byte(profile)))
	for _, size := range []string{"large", "huge"} {
		create(ctx, &machinev1alpha1.MachineClass{ObjectMeta: s.meta(size), ProviderSpec: runtime.RawExtension{Raw: []byte(`{"size": "` + size + `"}`)}}, "")
	}
	create(ctx, s.pool(), "")
	kube.Merge(ctx, server, s.pool(), `{"spec": {"replicas": 1, "template": {"spec": {"class": {"name": "large"}}}}}`)
	Expect(server.Delete(ctx, s.machine("node"))).To(Succeed())
	s.addMachine(ctx, "node", "large")
	s.setPhase(ctx, "node", "Running", time.Now().Add(-24*time.Hour))

	kube.Merge(ctx, server, &firewallv2.FirewallDeployment{ObjectMeta: s.meta("shoot-firewall")}, `{"spec": {"replicas": 1, "template": {"spec": {"size": "small"}}}}`)
	s.addFirewallSet(ctx, "old")
	fw := &firewallv2.Firewall{ObjectMeta: s.meta("old")}
	kube.Merge(ctx, server, fw, `{"spec": {"size": "small"}}`)
	kube.SetStatus(ctx, server, fw, `{"machineStatus": {"machineID": "m", "liveliness": "Alive", "imageID": "i", "allocationTimestamp": "`+ago(0)+`"}}`)
	return s
}

func (s *testShoot) pool() *machinev1alpha1.MachineDeployment {
	return &machinev1alpha1.MachineDeployment{ObjectMeta: s.meta(s.namespace + "-default")}
}

func (s *testShoot) machine(name string) *machinev1alpha1.Machine {
	return &machinev1alpha1.Machine{ObjectMeta: s.meta(name)}
}

// addMachine adds a Machine without a server or local volumes to the pool.
func (s *testShoot) addMachine(ctx context.Context, name, class string) {
	GinkgoHelper()
	machine := s.machine(name)
	machine.Labels, machine.Spec.Class.Name = map[string]string{"name": s.pool().Name}, class
	machine.Annotations = map[string]string{protection.AnnotationState: string(protection.Unprotected), runningshoot.AnnotationVolumes: "[]"}
	create(ctx, machine, "")
}

// setPhase gives a Machine its server.
func (s *testShoot) setPhase(ctx context.Context, name, phase string, since time.Time) {
	GinkgoHelper()
	kube.Merge(ctx, server, s.machine(name), `{"spec": {"providerID": "metal://partition-a/`+name+`"}}`)
	kube.SetStatus(ctx, server, s.machine(name), fmt.Sprintf(`{"lastOperation": null, "currentStatus": {"phase": %q, "lastUpdateTime": %q}}`, phase, since.UTC().Format(time.RFC3339)))
}

func (s *testShoot) failMachine(ctx context.Context, name string, kind metal.Kind) {
	GinkgoHelper()
	kube.SetStatus(ctx, server, s.machine(name), fmt.Sprintf(`{"lastOperation": {"state": "Failed", "description": %q}}`, &metal.Error{Kind: kind}))
}

func (s *testShoot) addFirewallSet(ctx context.Context, name string) {
	GinkgoHelper()
	set := &firewallv2.FirewallSet{ObjectMeta: s.meta(name)}
	set.Spec.Template.Spec.Networks = []string{}
	create(ctx, set, "")
}

func (s *testShoot) addRefusedFirewall(ctx context.Context, status int, message string) {
	GinkgoHelper()
	create(ctx, &firewallv2.Firewall{ObjectMeta: s.meta("new"), Spec: firewallv2.FirewallSpec{Size: "small", Networks: []string{}}}, fmt.Sprintf(
		`{"phase": "Creating", "conditions": [{"type": "Created", "status": "False", "reason": "NotCreated", "message": %q, "lastTransitionTime": %[2]q, "lastUpdateTime": %[2]q}]}`,
		fmt.Sprintf(firewallRefusal, status, message), ago(0)))
}

// beginDeletion leaves the object in deletion until the spec ends.
func beginDeletion(ctx context.Context, object client.Object) {
	GinkgoHelper()
	kube.Merge(ctx, server, object, `{"metadata": {"finalizers": ["example.com/hold"]}}`)
	Expect(server.Delete(ctx, object)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) { kube.Remove(ctx, server, object) })
}

var _ = Describe("The gauges", func() {
	var (
		s        *testShoot
		now      *clocktesting.FakeClock
		registry *prometheus.Registry
	)
	expect := func(name string, value int, labelValues ...string) {
		GinkgoHelper()
		Expect(s.series(registry, name, labelValues...)).To(ConsistOf(float64(value)), name)
	}
	startRoll := func(ctx context.Context) {
		kube.Merge(ctx, server, s.pool(), `{"spec": {"template": {"spec": {"class": {"name": "huge"}}}}}`)
		s.addMachine(ctx, "new", "huge")
	}
	protect := func(ctx context.Context) {
		kube.Merge(ctx, server, s.machine("node"), fmt.Sprintf(`{"metadata": {"annotations": {%q: %q, %q: %q}}}`,
			protection.AnnotationState, protection.Protected, runningshoot.AnnotationVolumes, `[{"name": "data"}]`))
	}
	BeforeEach(func(ctx SpecContext) {
		s, now = newRunningShoot(ctx), clocktesting.NewFakeClock(time.Now())
		registry = newRegistryAt(now)
	})

	It("show a healthy shoot's servers and zeros, until the shoot is gone", func(ctx SpecContext) {
		now.Step(24 * time.Hour)
		for _, size := range []string{"large", "small"} {
			expect("servers", 1, "metal.example.com/metal", "partition-a", size)
			expect("wanted_servers", 1, size)
		}
		for _, name := range []string{"firewall_access_lost", "held_nodes", "kept_servers", "audit_failing", "migrating", "credentials_rejected", "stuck_deletions", "rolls", "stuck_rolls", "missing_servers"} {
			Expect(s.series(registry, name)).To(HaveEach(0.0), name)
		}
		Expect(server.Delete(ctx, &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web")})).To(Succeed())
		Expect(fixture.Scrape(registry, "provider_metal_")).NotTo(HaveKey(ContainSubstring(s.namespace)))
	})

	DescribeTable("find rejected credentials, except while the shoot is hibernated, in", func(ctx SpecContext, reject func(context.Context)) {
		reject(ctx)
		expect("credentials_rejected", 1)
		kube.Merge(ctx, server, s.cluster(), hibernated)
		expect("credentials_rejected", 0)
		kube.Merge(ctx, server, s.cluster(), `{"spec": {"shoot": {"metadata": {"deletionTimestamp": "`+ago(0)+`"}}}}`)
		expect("credentials_rejected", 1)
	},
		Entry("an Infrastructure", func(ctx context.Context) {
			infrastructure := &extensionsv1alpha1.Infrastructure{ObjectMeta: s.meta("web")}
			infrastructure.Spec.Type = "metal"
			createForSpec(ctx, infrastructure)
			kube.SetStatus(ctx, server, infrastructure, fmt.Sprintf(`{"lastError": {"description": %q}}`, &metal.Error{Kind: metal.WrongCredentials}))
		}),
		Entry("a Machine", func(ctx context.Context) { s.failMachine(ctx, "node", metal.MissingRole) }),
		Entry("a Firewall", func(ctx context.Context) { s.addRefusedFirewall(ctx, 401, "wrong HMAC") }),
	)

	It("count a Machine and a Firewall that find no server, but no other refusal", func(ctx SpecContext) {
		s.addMachine(ctx, "new", "large")
		s.failMachine(ctx, "new", metal.QuotaExceeded)
		expect("missing_servers", 0, "large")
		s.failMachine(ctx, "new", metal.NoFreeMachine)
		s.addRefusedFirewall(ctx, 422, "no machine available")
		for _, size := range []string{"large", "small"} {
			expect("missing_servers", 1, size)
			expect("servers", 1, size)
		}
		expect("credentials_rejected", 0)
		kube.Merge(ctx, server, s.cluster(), hibernated)
		expect("missing_servers", 0, "small")
	})

	It("miss no server while a roll passes its one spare on", func(ctx SpecContext) {
		s.addMachine(ctx, "new", "large")
		s.failMachine(ctx, "new", metal.NoFreeMachine)
		s.setPhase(ctx, "node", "Pending", now.Now())
		expect("missing_servers", 0, "large")
		now.Step(time.Hour)
		expect("missing_servers", 1, "large")
		beginDeletion(ctx, s.machine("node"))
		expect("missing_servers", 0, "large")
		now.Step(2 * time.Hour)
		expect("missing_servers", 1, "large")
	})

	It("call a pool's roll stuck only when its last step is long ago", func(ctx SpecContext) {
		startRoll(ctx)
		expect("rolls", 1, "pool")
		expect("servers", 1, "large")
		expect("wanted_servers", 1, "huge")
		now.Step(2 * time.Hour)
		expect("stuck_rolls", 0, "pool")

		now.Step(time.Hour)
		s.setPhase(ctx, "new", "Pending", now.Now())
		expect("stuck_rolls", 1, "pool")
		s.setPhase(ctx, "new", "Running", now.Now())
		expect("stuck_rolls", 0, "pool")

		now.Step(3 * time.Hour)
		expect("stuck_rolls", 1, "pool")
		kube.Merge(ctx, server, s.machine("node"), `{"spec": {"drainTimeout": "4h"}}`)
		expect("stuck_rolls", 0, "pool")
		Expect(server.Delete(ctx, s.machine("node"))).To(Succeed())
		expect("rolls", 0, "pool")
	})

	It("follow a roll whose last old Machine is gone before the new one joins", func(ctx SpecContext) {
		old := &machinev1alpha1.MachineSet{ObjectMeta: s.meta("old")}
		old.Labels, old.Spec.Template.Spec.Class.Name = map[string]string{"name": s.pool().Name}, "large"
		create(ctx, old, "")
		startRoll(ctx)
		Expect(server.Delete(ctx, s.machine("node"))).To(Succeed())
		now.Step(3 * time.Hour)
		expect("stuck_rolls", 1, "pool")
		s.setPhase(ctx, "new", "Running", now.Now())
		expect("rolls", 0, "pool")
	})

	It("do not call a roll stuck whose owner picks the nodes", func(ctx SpecContext) {
		startRoll(ctx)
		kube.Merge(ctx, server, s.pool(), `{"spec": {"strategy": {"type": "InPlaceUpdate", "inPlaceUpdate": {"orchestrationType": "Manual"}}}}`)
		now.Step(24 * time.Hour)
		expect("rolls", 1, "pool")
		expect("stuck_rolls", 0, "pool")
	})

	It("count a held node as neither a stuck roll nor a stuck deletion", func(ctx SpecContext) {
		startRoll(ctx)
		s.addMachine(ctx, "other", "large")
		beginDeletion(ctx, s.machine("node"))
		now.Step(24 * time.Hour)
		expect("stuck_rolls", 1, "pool")
		expect("stuck_deletions", 1)
		protect(ctx)
		expect("held_nodes", 1)
		expect("stuck_rolls", 0, "pool")
		expect("stuck_deletions", 0)
	})

	It("follow a firewall's roll, except while the shoot is hibernated", func(ctx SpecContext) {
		s.addFirewallSet(ctx, "new")
		expect("rolls", 1, "firewall")
		expect("stuck_rolls", 0, "firewall")
		now.Step(time.Hour)
		expect("stuck_rolls", 1, "firewall")
		kube.Merge(ctx, server, s.cluster(), hibernated)
		expect("stuck_rolls", 0, "firewall")
	})

	It("see a roll with the strategy Recreate", func(ctx SpecContext) {
		deployment := &firewallv2.FirewallDeployment{ObjectMeta: s.meta("shoot-firewall")}
		kube.Merge(ctx, server, deployment, `{"spec": {"strategy": "Recreate"}}`)
		kube.SetStatus(ctx, server, deployment, `{"observedRevision": 1}`)
		expect("rolls", 0, "firewall")
		Expect(server.Delete(ctx, &firewallv2.Firewall{ObjectMeta: s.meta("old")})).To(Succeed())
		expect("rolls", 1, "firewall")
	})

	DescribeTable("call a deletion stuck after the time of", func(ctx SpecContext, object client.Object, name string, allowed time.Duration) {
		object.SetNamespace(s.namespace)
		object.SetName(name)
		beginDeletion(ctx, object)
		now.SetTime(time.Now().Add(allowed - 5*time.Minute))
		expect("stuck_deletions", 0)
		now.Step(10 * time.Minute)
		expect("stuck_deletions", 1)
	},
		Entry("a Worker", &extensionsv1alpha1.Worker{}, "web", 30*time.Minute),
		Entry("a Firewall", &firewallv2.Firewall{}, "old", 30*time.Minute),
		Entry("a Machine, which is drained first", &machinev1alpha1.Machine{}, "node", 150*time.Minute),
	)

	DescribeTable("tell an unfinished migration, also of a hibernated shoot:", func(ctx SpecContext, operation, state string, wanted int) {
		kube.Merge(ctx, server, s.cluster(), hibernated)
		kube.SetStatus(ctx, server, &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web")}, fmt.Sprintf(`{"lastOperation": {"type": %q, "state": %q}}`, operation, state))
		expect("migrating", wanted)
	},
		Entry("in the old seed", "Migrate", "Processing", 1),
		Entry("in the new seed", "Restore", "Error", 1),
		Entry("not once it has ended", "Restore", "Succeeded", 0),
		Entry("not in a reconcile that fails", "Reconcile", "Error", 0),
	)

	It("take a restore that finishes a roll for a roll", func(ctx SpecContext) {
		startRoll(ctx)
		worker := &extensionsv1alpha1.Worker{ObjectMeta: s.meta("web")}
		kube.SetStatus(ctx, server, worker, `{"lastOperation": {"type": "Migrate", "state": "Error"}}`)
		expect("migrating", 1)
		kube.SetStatus(ctx, server, worker, `{"lastOperation": {"type": "Restore"}}`)
		expect("migrating", 0)
		expect("rolls", 1, "pool")
	})

	It("count the servers that orphan collection has left, but not a node that was joined by hand", func(ctx SpecContext) {
		kube.Merge(ctx, server, s.pool(), fmt.Sprintf(`{"metadata": {"annotations": {"metal.provider.extensions.gardener.cloud/kept-servers": %q}}}`,
			`[{"id": "1", "name": "by-hand", "verdict": "Foreign"}, {"id": "2", "name": "lost", "verdict": "HasNode"}]`))
		expect("kept_servers", 1)
		kube.Merge(ctx, server, s.cluster(), hibernated)
		expect("kept_servers", 0)
	})

	It("go on without a Cluster that can be read", func(ctx SpecContext) {
		s.failMachine(ctx, "node", metal.WrongCredentials)
		kube.Merge(ctx, server, s.cluster(), `{"spec": {"shoot": {"kind": "Other"}}}`)
		expect("credentials_rejected", 1)
		Expect(server.Delete(ctx, s.cluster())).To(Succeed())
		expect("credentials_rejected", 1)
	})
})
