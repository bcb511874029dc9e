package status_test

import (
	"context"
	"net/http"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/status"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

var _ = Describe("A shoot", func() {
	const deleted = `/metadata/deletionTimestamp = "2026-01-01T00:00:00Z"`
	var s *runningshoot.Shoot
	BeforeEach(func(ctx SpecContext) { s = newShoot(ctx, fixture.Project, "web") })

	// expect compares each remark with a pattern.
	expect := func(ctx context.Context, state status.State, patterns ...string) status.Shoot {
		GinkgoHelper()
		got, text := page(ctx, s)
		var remarks []string
		for line := range strings.Lines(text) {
			if label, _, _ := strings.Cut(line, ": "); label == "blocked" || label == "trouble" || label == "unknown" || label == "waiting" {
				remarks = append(remarks, strings.TrimSpace(line))
			}
		}
		Expect(remarks).To(HaveLen(len(patterns)), text)
		for i, pattern := range patterns {
			Expect(remarks[i]).To(MatchRegexp("^"+pattern), text)
		}
		Expect(got.State).To(Equal(state), text)
		return got
	}
	protect := func(machine int) {
		s.Machines[machine].Annotations = map[string]string{
			protection.AnnotationState: string(protection.Protected), runningshoot.AnnotationVolumes: `[{"name": "pv", "claim": "db/data"}, {"name": "cache", "consent": "Owner"}]`,
		}
	}
	roll := func() { s.Deployment.Spec.Template.Spec.Class.Name += "-new" }
	freeWorkers := func(ctx context.Context) {
		for i, machine := range s.Machines {
			Expect(s.API.FreeWorker(ctx, s.Owner, s.ServerOf(i), machine.Name)).To(BeTrue())
		}
		s.Machines = nil
	}
	disconnectFirewall := func() {
		s.Firewalls[0].Status.Conditions.Set(firewallv2.NewCondition(firewallv2.FirewallControllerConnected, firewallv2.ConditionFalse, "Stopped", "no report."))
	}
	refusal := func(ctx context.Context) string {
		defer sim.Inject(metalsim.Fault{Effect: metalsim.Error(http.StatusUnprocessableEntity, "no machine available")})()
		_, err := s.API.AllocateWorker(ctx, s.Owner, metal.WorkerRequest{})
		Expect(metal.Is(err, metal.NoFreeMachine)).To(BeTrue())
		return err.Error()
	}

	It("has its nodes, firewall, network and IPs shown, and nothing of its neighbour's", func(ctx SpecContext) {
		neighbour := newShoot(ctx, fixture.Project, "neighbour")
		fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "static", s.Owner.EgressTag())
		fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "ephemeral", s.Owner.ServiceTag("shop", "front"), neighbour.Owner.ServiceTag("other", "front"))
		fixture.AllocateIP(sim, fixture.Project, s.Network.ID, "static")
		Expect(sim.SetSilentBMC(s.ServerOf(1), true)).To(Succeed())
		protect(0)

		got := expect(ctx, status.OK)
		Expect(got.Nodes).To(HaveLen(2))
		Expect(got.IPs).To(HaveLen(7))
		_, text := page(ctx, s)
		AddReportEntry("The page", text, ReportEntryVisibilityFailureOrVerbose)
		const hardware = ` +c1-medium-x86 +partition-a-rack0\d +Alive +Phoned Home, \d+s ago +`
		Expect(text).To(And(
			HavePrefix("shoot--dev--web: running, ok\ncluster uid-web, project project-a, partition partition-a, node network %s (%s)\n", s.Network.ID, s.Network.Prefixes[0]),
			MatchRegexp(`\nweb-0 +\(same\) +default +Running +yes +`+s.ServerOf(0)+hardware+`- +db/data\n`),
			MatchRegexp(`\nweb-1 .* `+s.ServerOf(1)+hardware+`bmc-info-outdated +-\n`),
			MatchRegexp(`\nfirewall-0 +Running +yes +\S+`+hardware+`-\n`),
			MatchRegexp(`internet +yes +egress\n`), MatchRegexp(`internet +no +Service shop/front\n`), MatchRegexp(`internet +no +server firewall-0\n`),
			MatchRegexp(s.Network.ID+` +yes +-\n`), MatchRegexp(s.Network.ID+` +no +server web-0\n`),
			Not(ContainSubstring("neighbour")), Not(ContainSubstring("other")),
		))
	})

	Describe("is troubled by", func() {
		It("a dead server, which is named before its unready node", func(ctx SpecContext) {
			Expect(sim.SetSilent(s.ServerOf(1), true)).To(Succeed())
			s.Machines[1].Status.CurrentStatus.Phase, s.Machines[1].Status.Conditions[0].Status = machinev1alpha1.MachineUnknown, corev1.ConditionUnknown
			got := expect(ctx, status.Troubled,
				`trouble: Machine web-1 has the server `+s.ServerOf(1)+` in rack partition-a-rack0\d, which has been silent since 20\S+ \(liveliness Unknown, last event Phoned Home\)`,
				`trouble: node web-1 is unhealthy: condition "Ready"`)
			Expect(got.Nodes[1]).To(And(HaveField("Ready", false), HaveField("Server.Health.Liveliness", metal.Silent), HaveField("Server.Issues", ConsistOf("liveliness-unknown"))))
		})

		It("a failed Machine that is preserved", func(ctx SpecContext) {
			s.Machines[1].Status.CurrentStatus = machinev1alpha1.CurrentStatus{
				Phase: machinev1alpha1.MachineFailed, PreserveExpiryTime: new(metav1.Date(2100, 1, 2, 3, 4, 5, 0, time.UTC)),
			}
			expect(ctx, status.Troubled, `trouble: Machine web-1 has failed, and is preserved until 2100-01-02T03:04:05Z`)
		})

		It("a server that crashes while it is installed", func(ctx SpecContext) {
			Expect(sim.SetCrashLoop(s.AllocateWorker(ctx, s.AddMachine().Name).ID, true)).To(Succeed())
			expect(ctx, status.Troubled, `trouble: Machine web-2 .* is in a crash loop`, `waiting: Machine web-2 waits for server \S+ to be installed; its last event is Crashed`)
		})

		It("a Machine whose server now is another project's", func(ctx SpecContext) {
			other := newShoot(ctx, fixture.OtherProject, "other")
			Expect(s.API.FreeWorker(ctx, s.Owner, s.ServerOf(0), "web-0")).To(BeTrue())
			s.Machines[0].Spec.ProviderID = other.Machines[0].Spec.ProviderID
			got := expect(ctx, status.Troubled, `trouble: Machine web-0 has the server \S+, which metal-api does not list as this shoot's`)
			Expect(got.Nodes[0].Server).To(Equal(&status.Server{ID: other.ServerOf(0), Allocation: status.Missing}))
		})

		It("servers without a Machine or a Firewall", func(ctx SpecContext) {
			s.Deployment.Annotations = map[string]string{
				metalv1alpha1.GroupName + "/kept-servers": string(fixture.Raw([]surplus.Server{{ID: s.ServerOf(0), Name: "web-0", Verdict: surplus.HasNode}}).Raw),
			}
			// The older server is listed first, and both may be from the same millisecond.
			Expect(sim.Backdate(s.ServerOf(0), time.Second)).To(Succeed())
			s.Machines, s.Firewalls = nil, nil
			got := expect(ctx, status.Troubled, `trouble: firewall \S+ \(firewall-0\) has the shoot's tag but no Firewall`,
				`trouble: server \S+ \(web-0\) runs a Node but has no Machine`, `trouble: server \S+ \(web-1\) has no Machine`)
			Expect(got.Nodes).To(And(HaveLen(2), HaveEach(HaveField("Server.Rack", Not(BeEmpty())))))
		})

		It("no server that is newer than the seed's answer", func(ctx SpecContext) {
			Expect(sim.Backdate(s.AllocateWorker(ctx, "new").ID, -time.Minute)).To(Succeed())
			Expect(expect(ctx, status.OK).Nodes).To(HaveLen(3))
		})

		It("a failed Machine", func(ctx SpecContext) {
			s.AddMachine().Status = machinev1alpha1.MachineStatus{
				CurrentStatus: machinev1alpha1.CurrentStatus{Phase: machinev1alpha1.MachineCrashLoopBackOff}, LastOperation: machinev1alpha1.LastOperation{Description: "no such\nimage"},
			}
			expect(ctx, status.Troubled, `trouble: Machine web-2 has failed: no such image$`)
		})

		It("a firewall that has stopped reporting", func(ctx SpecContext) {
			disconnectFirewall()
			expect(ctx, status.Troubled, `trouble: Firewall firewall-0 is not ready: condition Connected is False \(no report\)`)
		})

		It("a node network that is gone", func(ctx SpecContext) {
			s.Infrastructure.Status.NodesCIDR = new("10.99.0.0/24")
			expect(ctx, status.Troubled, `trouble: the node network is not in metal-api`)
		})

		It("the provider's errors and failed checks, which cannot steer a terminal", func(ctx SpecContext) {
			s.ControlPlane.Status.LastError = &gardencorev1beta1.LastError{Description: "\x1b[2Jbroken"}
			s.Worker.Status.Conditions = []gardencorev1beta1.Condition{{Type: "EveryNodeReady", Status: gardencorev1beta1.ConditionFalse, Message: "too few"}}
			expect(ctx, status.Troubled, `trouble: "ControlPlane has failed: \\x1b\[2Jbroken"`, `trouble: Worker fails the check EveryNodeReady: too few`)
		})

		It("a missing Cluster", func(ctx SpecContext) {
			s.Manifest = nil
			Expect(expect(ctx, status.Troubled, `trouble: Cluster is missing`).Nodes).To(HaveEach(HaveField("Server.Allocation", status.UnknownAllocation)))
		})
	})

	Describe("waits", func() {
		It("for consent in a roll, unless the Shoot gives it", func(ctx SpecContext) {
			protect(1)
			roll()
			expect(ctx, status.Troubled,
				`blocked: the roll of node web-1 waits for consent to wipe db/data; to give it, run in the shoot: kubectl annotate node web-1 \S+/allow-wipe=true$`,
				`waiting: the roll of pool default waits for the renewal of 2 more nodes`)
			s.Manifest = s.Manifest.With("/metadata/annotations/" + strings.ReplaceAll(metalv1alpha1.AnnotationAllowWipe, "/", "~1") + ` = "true"`)
			expect(ctx, status.Waiting, `waiting: the roll of pool default`)
		})

		It("for a free server in a roll", func(ctx SpecContext) {
			roll()
			s.AddMachine().Status.LastOperation.Description = refusal(ctx)
			expect(ctx, status.Troubled,
				`blocked: Machine web-2 in the roll of pool default waits for a free server of size c1-medium-x86 in partition partition-a`, `waiting: the roll of pool default`)
		})

		It("for a new server at each of its steps", func(ctx SpecContext) {
			name := s.AddMachine().Name
			expect(ctx, status.Waiting, `waiting: Machine web-2 waits for its server to be allocated`)
			id := s.AllocateWorker(ctx, name).ID
			expect(ctx, status.Waiting, `waiting: Machine web-2 waits for server `+id+` to be installed; its last event is Waiting`)
			sim.FinishJobs()
			expect(ctx, status.Waiting, `waiting: Machine web-2 waits for server `+id+` to join`)
		})

		It("for a Machine's drain, and for a locked server", func(ctx SpecContext) {
			for _, machine := range s.Machines {
				machine.DeletionTimestamp, machine.Finalizers = new(metav1.Now()), []string{"example.com/kept"}
				machine.Status.LastOperation = machinev1alpha1.LastOperation{Type: machinev1alpha1.MachineOperationDelete, Description: "Drain failed"}
			}
			Expect(sim.LockMachine(s.ServerOf(1))).To(Succeed())
			_, err := s.API.FreeWorker(ctx, s.Owner, s.ServerOf(1), "web-1")
			s.Machines[1].Status.LastOperation.Description = err.Error()
			expect(ctx, status.Troubled, `blocked: the deletion of Machine web-1 waits for its server to be unlocked`, `waiting: the deletion of Machine web-0 waits for its drain.*Drain failed`)

			s.Machines[0].Status.LastOperation.State = machinev1alpha1.MachineStateFailed
			expect(ctx, status.Troubled, `blocked: the deletion of Machine web-1`, `trouble: the deletion of Machine web-0 has failed.*Drain failed`)
		})

		It("for a server and its installation in a firewall's roll", func(ctx SpecContext) {
			next := s.Firewalls[0].DeepCopy()
			next.Name, next.CreationTimestamp, next.Status = "firewall-1", metav1.Now(), firewallv2.FirewallStatus{Phase: firewallv2.FirewallPhaseCreating}
			next.OwnerReferences = []metav1.OwnerReference{{Name: "the-new-set", Controller: new(true)}}
			s.Firewalls = append(s.Firewalls, next)
			next.Status.Conditions.Set(firewallv2.NewCondition(firewallv2.FirewallCreated, firewallv2.ConditionFalse, "NotCreated", refusal(ctx)))
			expect(ctx, status.Troubled, `blocked: Firewall firewall-1 in the firewall's roll waits for a free server of size c1-medium-x86`)
			next.Status.Conditions.Set(firewallv2.NewCondition(firewallv2.FirewallCreated, firewallv2.ConditionTrue, "Created", ""))
			expect(ctx, status.Waiting, `waiting: Firewall firewall-1 in the firewall's roll waits for its installation: condition Ready`)
		})

		It("at each step of its deletion", func(ctx SpecContext) {
			s.Manifest = s.Manifest.With(deleted)
			Expect(expect(ctx, status.Waiting, `waiting: the deletion waits for 2 workers to be drained and freed`).Phase).To(Equal(status.Deleting))
			freeWorkers(ctx)
			got := expect(ctx, status.Waiting, `waiting: the deletion waits for 1 firewall to be freed`)
			Expect(s.API.FreeFirewall(ctx, s.Owner, got.Firewalls[0].Server.ID, "firewall-0")).To(BeTrue())
			s.Firewalls = nil
			last := &gardencorev1beta1.LastError{Description: "still has 3 IP(s)", Codes: []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorRetryableInfraDependencies}}
			s.Infrastructure.Status.LastError = last
			Expect(expect(ctx, status.Waiting, `waiting: the deletion waits for metal-api to release IPs: still has 3`).IPs).To(HaveLen(3))
			last.Description = string(metal.Unavailable)
			expect(ctx, status.Troubled, `trouble: Infrastructure has failed`, `waiting: the deletion waits for the node network`)
		})

		It("for its objects in a migration", func(ctx SpecContext) {
			s.Manifest, s.Machines, s.Firewalls = s.Manifest.With("/status/lastOperation = {type: Restore, state: Processing}"), nil, nil
			const wait = `waiting: server \S+ waits for the migration`
			Expect(expect(ctx, status.Waiting, wait, wait, wait).Phase).To(Equal(status.Migrating))
		})
	})

	It("is fine in hibernation, where its firewall cannot report, unless a worker is left", func(ctx SpecContext) {
		s.Manifest = s.Manifest.With("/spec/hibernation/enabled = true", "/status/hibernated = true")
		s.Worker.Status.Conditions = []gardencorev1beta1.Condition{{Type: "EveryNodeReady", Status: gardencorev1beta1.ConditionFalse}}
		disconnectFirewall()
		freeWorkers(ctx)
		Expect(expect(ctx, status.OK).Phase).To(Equal(status.Hibernated))
		s.AllocateWorker(ctx, "left")
		expect(ctx, status.Troubled, `trouble: server \S+ \(left\) has no Machine`)
	})

	It("is looked up in the project of its resources, whatever the Shoot says now", func(ctx SpecContext) {
		s.Manifest = s.Manifest.With(fixture.Infrastructure + "/projectID = " + fixture.OtherProject)
		Expect(expect(ctx, status.OK).Project).To(Equal(fixture.Project))
	})

	Describe("has the rest shown", func() {
		DescribeTable("if metal-api fails", func(ctx SpecContext, operation metalsim.Operation, subject string, rest OmegaMatcher) {
			sim.Inject(metalsim.Fault{Operation: operation, Effect: metalsim.Error(http.StatusInternalServerError, "down")})
			Expect(expect(ctx, status.Unknown, "unknown: "+subject+": metal-api is unavailable")).To(rest)
		},
			Entry("on servers", metalsim.FindMachines, "servers", And(
				HaveField("Nodes", HaveEach(And(HaveField("Ready", true), HaveField("Server.Allocation", status.UnknownAllocation)))), HaveField("IPs", HaveLen(3)))),
			Entry("on issues", metalsim.MachineIssues, "issues", HaveField("Nodes", HaveEach(And(HaveField("Server.Issues", BeNil()), HaveField("Server.Health.Liveliness", metal.Alive))))),
			Entry("on the network", metalsim.FindNetworks, "network", HaveField("IPs", HaveLen(4))),
			Entry("on IPs", metalsim.FindIPs, "IPs", HaveField("Network", Not(BeNil()))),
		)

		It("without credentials", func(ctx SpecContext) {
			s.Secret.Name = "another"
			delete(s.Machines[1].Annotations, protection.AnnotationState)
			expect(ctx, status.Unknown, "unknown: metal-api: reading the Secret cloudprovider: it does not exist")
			_, text := page(ctx, s)
			Expect(text).To(And(ContainSubstring("node network unknown"), MatchRegexp(s.ServerOf(0)+`( +unknown){5} +-\n`), MatchRegexp(s.ServerOf(1)+`( +unknown){6}\n`)))
		})

		It("if the CloudProfile has lost its partition", func(ctx SpecContext) {
			s.Profile = s.Profile.With(fixture.Installation + "/partitions/partition-a")
			s.Infrastructure.Annotations = map[string]string{metalv1alpha1.GroupName + "/project": fixture.Project, metalv1alpha1.GroupName + "/partition": fixture.Partition}
			Expect(expect(ctx, status.Unknown, `unknown: metal-api: .*holds partition "partition-a"`).Nodes).To(HaveLen(2))
		})
	})
})
