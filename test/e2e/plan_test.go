package e2e_test

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// runPlan gives the command the old manifests in a file, unless they are nil, and the new ones on standard input.
func runPlan(ctx context.Context, format string, old, current *sandbox.Manifests) (output []byte, exitCode int) {
	GinkgoHelper()
	stream := func(m *sandbox.Manifests) string {
		return fixture.Stream(fixture.Raw(m.CloudProfile).Raw, fixture.Raw(m.Shoot).Raw, fixture.Raw(m.ControllerConfiguration).Raw)
	}
	args := []string{"plan", "-o", format, "-"}
	if old != nil {
		file := filepath.Join(GinkgoT().TempDir(), "old.yaml")
		Expect(os.WriteFile(file, []byte(stream(old)), 0o600)).To(Succeed())
		args = append(args, "--from", file, "--fail-on-replace")
	}
	paths, err := programs.Ensure(ctx, GinkgoWriter, programs.Extension)
	Expect(err).NotTo(HaveOccurred())
	command := exec.CommandContext(ctx, paths[programs.Extension], args...)
	command.Stdin, command.Stderr = strings.NewReader(stream(current)), GinkgoWriter
	output, _ = command.Output() // The caller checks the exit code.
	Expect(command.ProcessState.ExitCode()).To(BeElementOf(0, 3), "%s", output)
	return output, command.ProcessState.ExitCode()
}

// expectAsPlanned reconciles the shoot, and returns what has happened if that is what plan said beforehand.
func (s *testShoot) expectAsPlanned(ctx context.Context, old *sandbox.Manifests, before snapshot) map[string]outcome {
	GinkgoHelper()
	output, exitCode := runPlan(ctx, "json", old, s.Manifests())
	var result plan.Plan
	Expect(json.Unmarshal(output, &result)).To(Succeed())
	predicted, newWorkers, wantedExitCode := map[string]outcome{}, 0, 0
	for _, change := range result.Shoots[0].Changes {
		predicted[change.Pool] = outcome{change.Effect, change.Replaced, change.Freed, change.Added, change.Spare, change.Offline}
		if change.Pool != theFirewall {
			newWorkers += change.Replaced.Max + change.Added.Max
		}
		if change.Replaced.Max+change.Freed.Max > 0 {
			wantedExitCode = 3
		}
	}

	s.sandbox.Metal.ResetCalls()
	Expect(s.Reconcile(ctx)).To(Succeed())
	s.expectFullPools()
	calls := s.callsWithoutExcessReplicas(ctx)
	happened := outcomes(before, s.snapshot(ctx), calls)
	for name, o := range happened {
		// The plan names the servers that a roll needs. machine-controller-manager may take the later ones early,
		// since it sizes the new set from the sets' status, which lags.
		if name != theFirewall && o.Spare.Max > predicted[name].Spare.Max && o.Spare.Max <= o.Replaced.Max {
			o.Spare = predicted[name].Spare
			happened[name] = o
		}
	}
	Expect(happened).To(BeComparableTo(predicted))
	Expect(allocations(calls, metalsim.AllocateMachine)).To(Equal(newWorkers))
	Expect(exitCode).To(Equal(wantedExitCode))
	return happened
}

// expectFullPools waits until the workers are as many as the pools' fixed sizes. Gardener's own wait reads a cache, and
// so may end before a pool is scaled.
func (s *testShoot) expectFullPools() {
	GinkgoHelper()
	size := 0
	for _, pool := range s.Object().Spec.Provider.Workers {
		size += int(pool.Minimum)
	}
	Eventually(s.workerAllocations).Should(HaveLen(size))
}

// edited is a Shoot with its pools by name, and its firewall.
type edited struct {
	*gardencorev1beta1.Shoot
	pools    map[string]*gardencorev1beta1.Worker
	firewall *metalv1alpha1.Firewall
}

func (s *testShoot) edit(edit func(edited)) {
	s.UpdateManifests(func(m *sandbox.Manifests) {
		Expect(m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) {
			e := edited{Shoot: m.Shoot, pools: map[string]*gardencorev1beta1.Worker{}, firewall: &config.Firewall}
			for i, pool := range m.Shoot.Spec.Provider.Workers {
				e.pools[pool.Name] = &m.Shoot.Spec.Provider.Workers[i]
			}
			edit(e)
		})).To(Succeed())
		Expect(m.Complete()).To(Succeed())
	})
}

// plannedManifests has pools of fixed sizes, which make a plan exact.
func plannedManifests() *sandbox.Manifests {
	m := example()
	pool := func(name string, size int32, strategy gardencorev1beta1.MachineUpdateStrategy) gardencorev1beta1.Worker {
		machine := m.Shoot.Spec.Provider.Workers[0].Machine.DeepCopy()
		if strategy != gardencorev1beta1.AutoRollingUpdate {
			machine.Image.Version = new("12.0")
		}
		return gardencorev1beta1.Worker{Name: name, Minimum: size, Maximum: size, UpdateStrategy: &strategy, Machine: *machine}
	}
	m.Shoot.Spec.Provider.Workers = []gardencorev1beta1.Worker{
		pool("rolling", 2, gardencorev1beta1.AutoRollingUpdate), pool("auto", 1, gardencorev1beta1.AutoInPlaceUpdate), pool("manual", 1, gardencorev1beta1.ManualInPlaceUpdate),
	}
	return m
}

// Each edit here depends on how machine-controller-manager or firewall-controller-manager carries it out. Which edits
// lead to which effect is tested in internal/admission/impact.
var _ = Describe("A planned shoot", Ordered, long, func() {
	type effects = map[string]impact.Effect
	var s *testShoot
	BeforeAll(func(ctx SpecContext) {
		s = newShoot(ctx, landscape, plannedManifests())
		for _, size := range []string{"c1-medium-x86", "n1-medium-x86"} {
			Expect(landscape.Metal.AddMachines(partition, size, 3)).To(Succeed())
		}
	})

	// apply also makes sure that the edit has had the effects that it is there for.
	apply := func(ctx SpecContext, wanted effects, edit func(edited)) {
		old, before := s.Manifests(), s.snapshot(ctx)
		s.edit(edit)
		happened := s.expectAsPlanned(ctx, old, before)
		for name, outcome := range happened {
			Expect(outcome.Effect).To(Equal(cmp.Or(wanted[name], impact.None)), name)
		}
	}
	kubelets := func(ctx context.Context, pool string) (versions []string) {
		for _, node := range list(ctx, s.Client, &corev1.NodeList{}, client.MatchingLabels{v1beta1constants.LabelWorkerPool: pool}).Items {
			versions = append(versions, node.Status.NodeInfo.KubeletVersion)
		}
		return versions
	}

	It("gets the servers and the objects that were printed", func(ctx SpecContext) {
		output, _ := runPlan(ctx, "yaml", nil, s.Manifests())
		Expect(s.expectAsPlanned(ctx, nil, snapshot{})).To(HaveEach(HaveField("Effect", impact.Create)))

		known := strings.NewReplacer("<node network ID>", *s.networks()[0].ID, "<SSH public key>", string(fixture.Raw(s.firewallSpec(ctx).SSHPublicKeys[0]).Raw))
		documents, err := manifest.Scan("plan", strings.NewReader(known.Replace(string(output))))
		Expect(err).NotTo(HaveOccurred())
		Expect(len(documents)).To(BeNumerically(">", 50))
		for _, document := range documents {
			live, cluster := &unstructured.Unstructured{}, s.Client
			live.SetGroupVersionKind(document.GroupVersionKind)
			if document.Namespace == s.Namespace || strings.HasSuffix(document.Name, s.Namespace) {
				cluster = landscape.Seed
			}
			Expect(cluster.Get(ctx, client.ObjectKey{Namespace: document.Namespace, Name: document.Name}, live)).To(Succeed())
			if live.GetKind() == "MachineClass" {
				Expect(fixture.Manifest(document.JSON).At("/providerSpec")).To(MatchJSON(fixture.Raw(live.Object["providerSpec"]).Raw))
			}
		}
	})

	DescribeTable("does as predicted for", apply,
		Entry("a purpose, a label, a larger pool and a rate limit", effects{"rolling": impact.Live, "auto": impact.Live, theFirewall: impact.Live}, func(e edited) {
			e.Spec.Purpose = new(gardencorev1beta1.ShootPurposeProduction)
			e.pools["rolling"].Labels = map[string]string{"example.com/team": "a"}
			e.pools["auto"].Minimum, e.pools["auto"].Maximum = 2, 2
			e.firewall.RateLimits = []metalv1alpha1.RateLimit{{NetworkID: internet, RateLimit: 100}}
		}),
		Entry("a Kubernetes minor update and a second firewall", effects{"rolling": impact.Replace, "auto": impact.InPlace, "manual": impact.InPlace, theFirewall: impact.Live}, func(e edited) {
			e.Spec.Kubernetes.Version, e.firewall.Replicas = "1.35.4", new(int32(2))
		}),
	)

	It("has updated the automatic pool in place, and updates the manual one when its node is selected", func(ctx SpecContext) {
		Expect(kubelets(ctx, "auto")).To(ConsistOf("v1.35.4", "v1.35.4"))
		Expect(kubelets(ctx, "manual")).To(ConsistOf("v1.34.3"))
		Eventually(ctx, s.events).WithArguments("Worker").Should(ContainElements(event("PoolUpdatingInPlace", "auto"), event("PoolUpdatingInPlace", "manual")))

		before := s.snapshot(ctx)
		landscape.Metal.ResetCalls()
		node := list(ctx, s.Client, &corev1.NodeList{}, client.MatchingLabels{v1beta1constants.LabelWorkerPool: "manual"}).Items[0]
		Expect(s.Client.Patch(ctx, &node, kube.MergePatch(`{"metadata": {"labels": {"node.machine.sapcloud.io/selected-for-update": "true"}}}`))).To(Succeed())
		Eventually(ctx, func(ctx context.Context) *machinev1alpha1.Machine {
			return inSeed[machinev1alpha1.Machine](ctx, s, node.Name)
		}).Should(And(
			HaveField("Spec.Class.Name", s.className(ctx, "manual")), HaveField("Status.CurrentStatus.Phase", machinev1alpha1.MachineRunning)))
		Expect(kubelets(ctx, "manual")).To(ConsistOf("v1.35.4"))
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(inSeed[extensionsv1alpha1.Worker](ctx, s, s.Name).Status.InPlaceUpdates.WorkerPoolToHashMap).To(And(HaveKey("auto"), HaveKey("manual")))
		s.expectFullPools()
		Expect(outcomes(before, s.snapshot(ctx), s.callsWithoutExcessReplicas(ctx))).To(HaveEach(And(
			HaveField("Replaced", BeZero()), HaveField("Freed", BeZero()), HaveField("Added", BeZero()), HaveField("Spare", BeZero()))))
		Expect(s.WaitForConditions(ctx)).To(Succeed())
	})

	DescribeTable("goes on as predicted for", apply,
		Entry("a surge in place, and an image for two firewalls", effects{"auto": impact.Replace, theFirewall: impact.Replace}, func(e edited) {
			e.pools["auto"].MaxSurge = new(intstr.FromInt32(1))
			e.pools["auto"].Kubernetes = &gardencorev1beta1.WorkerKubernetes{Kubelet: &gardencorev1beta1.KubeletConfig{CPUManagerPolicy: new("static")}}
			e.firewall.Image = "firewall-ubuntu-3.0.20260601"
		}),
		Entry("an image under the pin, and fewer of the others", effects{"rolling": impact.Live, "auto": impact.Free, "manual": impact.Free, theFirewall: impact.Free}, func(e edited) {
			e.Annotations[keepHash], e.pools["rolling"].Machine.Image.Version = "", new(olderDebian)
			e.pools["auto"].Minimum, e.pools["auto"].Maximum = 1, 1
			e.Spec.Provider.Workers, e.firewall.Replicas = e.Spec.Provider.Workers[:2], nil
		}),
		Entry("a firewall that is recreated", effects{theFirewall: impact.Replace}, func(e edited) {
			e.firewall.UpdateStrategy, e.firewall.Image = metalv1alpha1.FirewallRecreate, "firewall-ubuntu-3.0.20260901"
		}),
	)

	It("leaves nothing", func(ctx SpecContext) {
		Expect(s.Delete(ctx)).To(Succeed())
		s.expectNothingLeft()
	})
})
