package healthcheck_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

func ago(age time.Duration) string { return time.Now().Add(-age).UTC().Format(time.RFC3339) }

func unreachableFor(age time.Duration) string {
	return `{"conditions": [{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown", "lastTransitionTime": "` + ago(age) + `"}]}`
}

var _ = Describe("A shoot's health, with what metal-api hears of its servers,", func() {
	var (
		s       *testShoot
		sim     *metalsim.Simulator
		servers *runningshoot.Shoot
		pool    *machinev1alpha1.MachineDeployment
		// id is the server of the Node "node".
		id string
	)
	machine := func(name string) *machinev1alpha1.Machine { return &machinev1alpha1.Machine{ObjectMeta: s.meta(name)} }
	addMachine := func(ctx context.Context, name, status string) (id string) {
		object, server := machine(name), servers.AllocateWorker(ctx, name)
		object.Labels, object.Spec.ProviderID = map[string]string{"name": pool.Name}, server.ProviderID(servers.Owner)
		create(ctx, object, status)
		return server.ID
	}
	addJoining := func(ctx context.Context, age time.Duration) (id string) {
		return addMachine(ctx, "new", `{"currentStatus": {"phase": "Pending", "lastUpdateTime": "`+ago(age)+`"}}`)
	}
	runOutOfPatience := func(ctx context.Context) {
		kube.Merge(ctx, server, machine("new"), `{"spec": {"creationTimeout": "1ns"}}`)
	}
	const unavailablePool = `{"conditions": [{"type": "Available", "status": "False"}]}`

	BeforeEach(func(ctx SpecContext) {
		s, sim = newShoot(ctx, "calico"), runningshoot.StartMetal(14)
		DeferCleanup(sim.Close)
		servers = runningshoot.New(ctx, sim, fixture.Project, strings.TrimPrefix(s.namespace, "shoot--dev--"), 0)
		create(ctx, servers.Secret, "")
		kube.Merge(ctx, server, s.cluster(), fmt.Sprintf(`{"spec": {"shoot": %s, "cloudProfile": %s}}`, []byte(servers.Manifest), []byte(servers.Profile)))
		pool = &machinev1alpha1.MachineDeployment{ObjectMeta: s.meta("pool")}
		create(ctx, pool, `{"observedGeneration": 1, "conditions": [{"type": "Available", "status": "True"}]}`)
		Expect(server.Delete(ctx, machine("node"))).To(Succeed())
		id = addMachine(ctx, "node", `{"currentStatus": {"phase": "Running"}}`)
		sim.FinishJobs()
		sim.ResetCalls()
	})

	It("makes no call while all is well, or a server has just been allocated", func(ctx SpecContext) {
		addJoining(ctx, 0)
		sim.ResetCalls()
		s.expect(ctx, nodes, isTrue, "")
		s.check(ctx, system)
		Expect(sim.Calls()).To(BeEmpty())
	})

	It("tells a dead server from a blocked network and from a fault on the node", func(ctx SpecContext) {
		kube.SetStatus(ctx, server, theNode(), notReady)
		s.expect(ctx, nodes, isFalse, `^Fault on the node: Node node is unhealthy.*KubeletNotReady; it has the server `+id)
		kube.SetStatus(ctx, server, theNode(), unreachableFor(time.Minute))
		s.expect(ctx, nodes, isFalse, `^Contact just lost: Node node`)
		kube.SetStatus(ctx, server, theNode(), unreachableFor(time.Hour))
		s.expect(ctx, nodes, isFalse, `^Blocked network: Node node .* \(liveliness Alive, last event Phoned Home\)\. .*ClusterwideNetworkPolicies`)
		Expect(sim.SetSilent(id, true)).To(Succeed())
		s.expect(ctx, nodes, isFalse, `^Dead server: Node node .* server `+id+` in rack partition-a-rack0\d, which has been silent since 2\S+ \(liveliness Unknown, last event Phoned Home\).*operator`)
	})

	It("names a Node that is gone, and a server that the shoot has lost", func(ctx SpecContext) {
		kube.SetStatus(ctx, server, machine("node"), `{"currentStatus": {"phase": "Unknown"}}`)
		Expect(server.Delete(ctx, theNode())).To(Succeed())
		Expect(servers.API.FreeWorker(ctx, servers.Owner, id, "node")).To(BeTrue())
		s.expect(ctx, nodes, isFalse, `^Lost server: Node node is gone; it has the server `+id+`, which metal-api does not list`)
	})

	It("does not fail during a join, until the server runs and brings no node", func(ctx SpecContext) {
		joining := addJoining(ctx, 3*time.Minute)
		s.expect(ctx, nodes, isTrue, "")
		kube.SetStatus(ctx, server, pool, unavailablePool)
		s.expect(ctx, nodes, gardencorev1beta1.ConditionProgressing, `Installation in progress: Machine new has not joined; it has the server `+joining)
		sim.FinishJobs()
		s.expect(ctx, nodes, gardencorev1beta1.ConditionProgressing, `Installed and starting: Machine new`)
		runOutOfPatience(ctx)
		s.expect(ctx, nodes, isFalse, `^Blocked network: Machine new has not joined; it has the server `+joining+` .*liveliness Alive, last event Phoned Home`)
	})

	It("does not excuse a frozen pool by a join, nor an unavailable one without a join", func(ctx SpecContext) {
		kube.SetStatus(ctx, server, pool, unavailablePool)
		s.expect(ctx, nodes, isFalse, `machine deployment "pool"`)
		addJoining(ctx, 0)
		kube.SetStatus(ctx, server, pool, `{"conditions": [{"type": "Available", "status": "False"}, {"type": "Frozen", "status": "True"}]}`)
		s.expect(ctx, nodes, isFalse, `machine deployment "pool"`)
	})

	It("tells of an installation that hangs", func(ctx SpecContext) {
		addJoining(ctx, 3*time.Minute)
		runOutOfPatience(ctx)
		s.expect(ctx, nodes, isFalse, `^Failed installation: Machine new .*last event Waiting`)
	})

	It("quotes an installation's crash without the user data, and takes no error code from it", func(ctx SpecContext) {
		Expect(sim.Crash(addJoining(ctx, 3*time.Minute), string(metal.WrongCredentials)+" "+runningshoot.UserData)).To(Succeed())
		Expect(s.expect(ctx, nodes, isFalse,
			`^Failed installation: Machine new .*, which is in a crash loop with the error "metal-api rejected the credentials \[\.\.\.\]" .*last event Crashed`)).To(BeEmpty())

		By("keeping the code of a failed allocation beside it")
		kube.SetStatus(ctx, server, pool, `{"failedMachines": [{"name": "next", "lastOperation": {"description": "`+string(metal.NoFreeMachine)+`"}}]}`)
		Expect(s.expect(ctx, nodes, isFalse, `crash loop.*"next" failed`)).To(ConsistOf(gardencorev1beta1.ErrorInfraResourcesDepleted))
	})

	It("names ten nodes with one call, and says the same at each check", func(ctx SpecContext) {
		for i := range 12 {
			Expect(sim.SetSilent(addMachine(ctx, fmt.Sprint("gone-", i), `{"currentStatus": {"phase": "Unknown"}}`), true)).To(Succeed())
		}
		kube.Merge(ctx, server, pool, `{"metadata": {"annotations": {"metal.provider.extensions.gardener.cloud/kept-servers": "[{\"id\": \"2\", \"verdict\": \"HasNode\"}]"}}}`)
		sim.ResetCalls()

		message := s.check(ctx, nodes).GetDetails()

		Expect(sim.Calls()).To(HaveLen(1))
		Expect(strings.Count(message, "it has the server")).To(Equal(10))
		Expect(message).To(MatchRegexp(`^Dead server: .* 2 more node\(s\) are not ready\. Orphan collection`))
		for range 5 {
			Expect(s.check(ctx, nodes).GetDetails()).To(Equal(message))
		}
	})

	It("only remarks that metal-api cannot be asked", func(ctx SpecContext) {
		sim.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Effect: metalsim.Error(http.StatusUnauthorized, "no")})
		addJoining(ctx, 3*time.Minute)
		s.expect(ctx, nodes, isTrue, "")
		kube.SetStatus(ctx, server, theNode(), notReady)
		Expect(s.expect(ctx, nodes, isFalse, `^Node node is unhealthy.*; it has the server `+id+`\. .*metal-api could not be asked\.$`)).To(BeEmpty())
	})

	It("goes by the Machines if the shoot cannot be asked", func(ctx SpecContext) {
		kube.SetStatus(ctx, server, machine("node"), unreachableFor(time.Hour))
		Expect(sim.SetSilent(id, true)).To(Succeed())
		Expect(server.Delete(ctx, &corev1.Secret{ObjectMeta: s.meta("gardener")})).To(Succeed())
		Expect(s.check(ctx, nodes)).To(And(HaveField("FailedChecks", 1), HaveField("GetDetails()", MatchRegexp(`connecting to the shoot.*As last seen: Dead server: Node node .*`+id))))
	})

	It("names the server of an in-place update that has been away for longer than a reboot", func(ctx SpecContext) {
		Expect(sim.SetSilent(id, true)).To(Succeed())
		kube.SetStatus(ctx, server, machine("node"), `{"currentStatus": {"phase": "InPlaceUpdating"}}`)
		kube.SetStatus(ctx, server, theNode(), unreachableFor(10*time.Minute))
		Expect(s.check(ctx, nodes).GetDetails()).NotTo(ContainSubstring(id))
		kube.SetStatus(ctx, server, theNode(), unreachableFor(16*time.Minute))
		s.expect(ctx, nodes, isFalse, `^Dead server: Node node is unhealthy.*; it has the server `+id)
	})

	It("promises no end of a preservation while a volume lacks consent", func(ctx SpecContext) {
		kube.Merge(ctx, server, machine("node"), `{"metadata": {"annotations": {"metal.provider.extensions.gardener.cloud/protection": "Protected",
			"metal.provider.extensions.gardener.cloud/local-volumes": "[{\"name\": \"v\", \"claim\": \"default/data\"}]"}}}`)
		kube.SetStatus(ctx, server, machine("node"), `{"currentStatus": {"phase": "Failed", "preserveExpiryTime": "2100-01-02T03:04:05Z"}}`)
		s.expect(ctx, nodes, isFalse, `stays beyond that until there is consent to wipe default/data .*kubectl annotate node node \S+allow-wipe=true.*no Node`)
	})

	It("tells a preserved machine from a failed one", func(ctx SpecContext) {
		Expect(sim.SetSilent(id, true)).To(Succeed())
		kube.SetStatus(ctx, server, machine("node"), `{"currentStatus": {"phase": "Failed", "preserveExpiryTime": "2100-01-02T03:04:05Z"}}`)
		s.expect(ctx, nodes, isFalse, `^Dead server: Machine node has failed, and is preserved until 2100-01-02T03:04:05Z; it has the server `+id+`.*preserve=false`)
		kube.SetStatus(ctx, server, machine("node"), `{"currentStatus": {"preserveExpiryTime": "`+ago(time.Minute)+`"}}`)
		Expect(s.check(ctx, nodes).GetDetails()).To(And(HavePrefix("Dead server: Machine node has failed; it has"), Not(ContainSubstring("preserve"))))
	})

	It("explains a firewall likewise", func(ctx SpecContext) {
		Expect(server.Delete(ctx, &firewallv2.Firewall{ObjectMeta: s.meta("old")})).To(Succeed())
		fw := servers.Firewalls[0]
		id := fw.Status.MachineStatus.MachineID
		s.createFirewall(ctx, fw.Name, "Connected")
		kube.SetStatus(ctx, server, &firewallv2.Firewall{ObjectMeta: s.meta(fw.Name)},
			`{"machineStatus": {"machineID": "`+id+`", "allocationTimestamp": "`+ago(time.Hour)+`", "liveliness": "Alive"}}`)

		s.expect(ctx, system, isFalse, `^FirewallDeployment .*condition Connected .*\. Blocked network: Firewall firewall-0 is not ready; it has the server `+id+` in rack .*its controller does not report`)
		Expect(sim.Calls()).To(HaveLen(1))
		Expect(sim.SetSilent(id, true)).To(Succeed())
		s.expect(ctx, system, isFalse, `Dead server: Firewall firewall-0`)
	})
})
