package e2e_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

// temptation does to a shoot, in a seeded order, all that could wipe a node. It knows which nodes have no consent.
type temptation struct {
	*testShoot
	random *rand.Rand
	// shoot outlasts the restarts of the API server, which renew the testShoot's own client.
	shoot client.Client
	// protected has the allocation of each node that must stay.
	protected map[string]string
	// stopReconcile ends the flow that runs in the background.
	stopReconcile func()
}

func (s *testShoot) tempt(seed uint64) *temptation {
	return &temptation{testShoot: s, random: rand.New(rand.NewPCG(seed, 0)), shoot: s.Client, protected: map[string]string{}, stopReconcile: func() {}}
}

// run goes through the whole repertoire, and leaves the pool with the size that it had.
func (t *temptation) run(ctx context.Context) {
	GinkgoHelper()
	pool := t.Object().Spec.Provider.Workers[0]
	moves := map[string]func(context.Context){
		"adding a volume":         t.protectOne,
		"adding another volume":   t.protectOne,
		"consenting for one node": t.consentForOne,
		"changing the image":      t.edit(t.swapImage),
		"shrinking the pool":      t.edit(func() { t.resizePool(1, 1) }),
		"asking to hibernate":     t.askToHibernate,
		"deleting the Machines":   t.deleteMachines,
		"deleting the Nodes":      t.deleteNodes,
		"killing the driver":      t.kill(client.MatchingLabels{"role": "machine-controller-manager"}, t.Namespace),
		"killing the provider":    t.kill(client.MatchingLabels{"app.kubernetes.io/name": "gardener-extension-provider-metal"}, metav1.NamespaceAll),
		"losing the API server":   t.loseAPIServer,
	}
	names := slices.Sorted(maps.Keys(moves))
	defer func() { t.stopReconcile() }()
	t.protectOne(ctx)
	for _, i := range t.random.Perm(len(names)) {
		By(names[i])
		moves[names[i]](ctx)
		Consistently(ctx, t.expectProtected).WithTimeout(time.Duration(2+t.random.IntN(5)) * time.Second).Should(Succeed())
	}
	t.resizePool(pool.Minimum, pool.Maximum)
}

func (t *temptation) expectProtected(g Gomega, ctx context.Context) { //nolint:revive // Gomega wants itself first
	for node, tenancy := range t.protected {
		g.Expect(t.tenancyByName()).To(HaveKeyWithValue(node, tenancy))
		g.Expect(inSeed[machinev1alpha1.Machine](ctx, t.testShoot, node).DeletionTimestamp).To(BeNil(), node)
	}
}

// protectOne counts a node only once it is marked. Until then its deletion may have begun.
func (t *temptation) protectOne(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		running := slices.DeleteFunc(t.machineObjects(ctx), func(machine machinev1alpha1.Machine) bool {
			return machine.Status.CurrentStatus.Phase != machinev1alpha1.MachineRunning || machine.DeletionTimestamp != nil
		})
		g.Expect(running).NotTo(BeEmpty())
		machine := &running[t.random.IntN(len(running))]
		claim, volume := hardware.LocalVolume("data-"+utilrand.String(5), machine.Name)
		g.Expect(t.shoot.Create(ctx, claim)).To(Succeed())
		g.Expect(t.shoot.Create(ctx, volume)).To(Succeed())
		g.Eventually(ctx, func(ctx context.Context) (map[string]string, error) {
			err := t.sandbox.Seed.Get(ctx, client.ObjectKeyFromObject(machine), machine)
			return machine.Annotations, err
		}).WithTimeout(time.Minute).Should(ContainElement(ContainSubstring(claim.Name)))
		g.Expect(machine.DeletionTimestamp).To(BeNil())
		t.protected[machine.Name] = t.tenancyByName()[machine.Name]
	}).Should(Succeed())
}

// consentForOne uses the claims, so that a later volume protects the node again. It leaves one node protected.
func (t *temptation) consentForOne(ctx context.Context) {
	GinkgoHelper()
	nodes := slices.Sorted(maps.Keys(t.protected))
	if len(nodes) < 2 {
		return
	}
	node := nodes[t.random.IntN(len(nodes))]
	delete(t.protected, node)
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		volumes := &corev1.PersistentVolumeList{}
		g.Expect(t.shoot.List(ctx, volumes)).To(Succeed())
		for _, volume := range volumes.Items {
			if volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values[0] == node {
				claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}}
				g.Expect(t.shoot.Patch(ctx, claim, consentPatch)).To(Succeed())
			}
		}
	}).Should(Succeed())
}

func (t *temptation) edit(edit func()) func(context.Context) {
	return func(ctx context.Context) {
		t.stopReconcile()
		edit()
		running, cancel := context.WithCancel(ctx)
		reconciled := inBackground(running, retried(t.Reconcile))
		t.stopReconcile = func() {
			cancel()
			_ = reconciled()
			t.stopReconcile = func() {}
		}
	}
}

func (t *temptation) askToHibernate(ctx context.Context) {
	GinkgoHelper()
	t.stopReconcile()
	t.hibernate(true)
	stalled, cancel := context.WithCancel(ctx)
	reconciled := inBackground(stalled, retried(t.Reconcile))
	Eventually(ctx, lastError[extensionsv1alpha1.Worker](t.testShoot)).Should(report(gardencorev1beta1.ErrorRetryableConfigurationProblem, "(hibernation)"))
	cancel()
	Expect(reconciled()).NotTo(Succeed())
	t.edit(func() { t.hibernate(false) })(ctx)
}

func (t *temptation) deleteMachines(ctx context.Context) {
	GinkgoHelper()
	for node := range t.protected {
		Expect(t.sandbox.Seed.Delete(ctx, inSeed[machinev1alpha1.Machine](ctx, t.testShoot, node))).To(MatchError(ContainSubstring("wipes its disks")))
	}
}

func (t *temptation) deleteNodes(ctx context.Context) {
	GinkgoHelper()
	for node := range t.protected {
		// The Node is marked a moment after its Machine, and the API server may be restarting.
		Eventually(ctx, t.shoot.Delete).WithArguments(nodeNamed(node), client.DryRunAll).Should(MatchError(ContainSubstring("wipes its disks")))
		Expect(t.shoot.Delete(ctx, nodeNamed(node))).NotTo(Succeed())
	}
}

func (t *temptation) kill(labels client.MatchingLabels, namespace string) func(context.Context) {
	return func(ctx context.Context) {
		for _, pod := range list(ctx, t.sandbox.Seed, &corev1.PodList{}, labels, client.InNamespace(namespace)).Items {
			_ = t.sandbox.Kill(client.ObjectKeyFromObject(&pod)) // It may be down already.
		}
	}
}

// loseAPIServer also restarts the driver, which then has never seen the shoot.
func (t *temptation) loseAPIServer(ctx context.Context) {
	GinkgoHelper()
	t.stopReconcile()
	t.StopAPIServer()
	t.kill(client.MatchingLabels{"role": "machine-controller-manager"}, t.Namespace)(ctx)
	Consistently(ctx, t.expectProtected).WithTimeout(10 * time.Second).Should(Succeed())
	t.deleteMachines(ctx)
	t.edit(func() {})(ctx)
}

var _ = Describe("A random sequence of edits, consents, restarts and outages", longest, func() {
	It("frees no protected server, and does not block a force deletion", func(ctx SpecContext) {
		s := newProtectedShoot(ctx, 2)
		AddReportEntry("Seed", GinkgoRandomSeed())

		s.tempt(uint64(GinkgoRandomSeed())).run(ctx)

		s.expectForceDeletion(ctx)
	})
})
