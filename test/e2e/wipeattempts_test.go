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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

// wipeAttempts does everything to a shoot that could wipe a node, in a random order. It tracks which nodes have no consent.
type wipeAttempts struct {
	*testShoot
	random *rand.Rand
	// shoot is a client that stays the same when the API server restarts. A flow replaces the testShoot's own.
	shoot client.Client
	// protected has the allocation of each node that must stay.
	protected map[string]string
	// stopReconcile ends the flow that runs in the background.
	stopReconcile func()
}

func (s *testShoot) newWipeAttempts(randomSeed uint64) *wipeAttempts {
	return &wipeAttempts{testShoot: s, random: rand.New(rand.NewPCG(randomSeed, 0)), shoot: s.Client, protected: map[string]string{}, stopReconcile: func() {}}
}

// run makes each attempt once, and leaves the pool with the size that it had.
func (w *wipeAttempts) run(ctx context.Context) {
	GinkgoHelper()
	pool := w.Object().Spec.Provider.Workers[0]
	attempts := map[string]func(context.Context){
		"adding a volume":         w.protectOne,
		"adding another volume":   w.protectOne,
		"consenting for one node": w.consentForOne,
		"changing the image":      w.edit(w.swapImage),
		"shrinking the pool":      w.edit(func() { w.resizePool(1, 1) }),
		"asking to hibernate":     w.askToHibernate,
		"deleting the Machines":   w.deleteMachines,
		"deleting the Nodes":      w.deleteNodes,
		"killing the driver":      w.kill(client.MatchingLabels{"role": "machine-controller-manager"}, w.Namespace),
		"killing the provider":    w.kill(client.MatchingLabels{"app.kubernetes.io/name": "gardener-extension-provider-metal"}, metav1.NamespaceAll),
		"losing the API server":   w.loseAPIServer,
	}
	names := slices.Sorted(maps.Keys(attempts))
	defer func() { w.stopReconcile() }()
	w.protectOne(ctx)
	for _, i := range w.random.Perm(len(names)) {
		By(names[i])
		attempts[names[i]](ctx)
		Consistently(ctx, w.expectProtected).WithTimeout(time.Duration(2+w.random.IntN(5)) * time.Second).Should(Succeed())
	}
	w.resizePool(pool.Minimum, pool.Maximum)
}

func (w *wipeAttempts) expectProtected(g Gomega, ctx context.Context) { //nolint:revive // Gomega wants itself first
	for node, allocation := range w.protected {
		g.Expect(w.allocationByName()).To(HaveKeyWithValue(node, allocation))
		g.Expect(inSeed[machinev1alpha1.Machine](ctx, w.testShoot, node).DeletionTimestamp).To(BeNil(), node)
	}
}

// protectOne puts a volume on a node. The node counts as protected only once its Machine is marked, because its
// deletion may begin before that.
func (w *wipeAttempts) protectOne(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		running := slices.DeleteFunc(w.machineObjects(ctx), func(machine machinev1alpha1.Machine) bool {
			return machine.Status.CurrentStatus.Phase != machinev1alpha1.MachineRunning || machine.DeletionTimestamp != nil
		})
		g.Expect(running).NotTo(BeEmpty())
		machine := &running[w.random.IntN(len(running))]
		claim, volume := hardware.LocalVolume("data-"+utilrand.String(5), machine.Name)
		g.Expect(w.shoot.Create(ctx, claim)).To(Succeed())
		g.Expect(w.shoot.Create(ctx, volume)).To(Succeed())
		g.Eventually(ctx, func(ctx context.Context) (map[string]string, error) {
			err := w.sandbox.Seed.Get(ctx, client.ObjectKeyFromObject(machine), machine)
			if apierrors.IsNotFound(err) {
				return nil, StopTrying("the Machine has gone before it was marked")
			}
			return machine.Annotations, err
		}).WithTimeout(time.Minute).Should(ContainElement(ContainSubstring(claim.Name)))
		g.Expect(machine.DeletionTimestamp).To(BeNil())
		w.protected[machine.Name] = w.allocationByName()[machine.Name]
	}).Should(Succeed())
}

// consentForOne gives consent on a node's claims, so that a later volume protects the node again. It never consents
// for the last protected node.
func (w *wipeAttempts) consentForOne(ctx context.Context) {
	GinkgoHelper()
	nodes := slices.Sorted(maps.Keys(w.protected))
	if len(nodes) < 2 {
		return
	}
	node := nodes[w.random.IntN(len(nodes))]
	delete(w.protected, node)
	Eventually(ctx, func(g Gomega, ctx context.Context) {
		volumes := &corev1.PersistentVolumeList{}
		g.Expect(w.shoot.List(ctx, volumes)).To(Succeed())
		for _, volume := range volumes.Items {
			if volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values[0] == node {
				claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}}
				g.Expect(w.shoot.Patch(ctx, claim, consentPatch)).To(Succeed())
			}
		}
	}).Should(Succeed())
}

func (w *wipeAttempts) edit(edit func()) func(context.Context) {
	return func(ctx context.Context) {
		w.stopReconcile()
		edit()
		running, cancel := context.WithCancel(ctx)
		reconciled := inBackground(running, retried(w.Reconcile))
		w.stopReconcile = func() {
			cancel()
			_ = reconciled()
			w.stopReconcile = func() {}
		}
	}
}

func (w *wipeAttempts) askToHibernate(ctx context.Context) {
	GinkgoHelper()
	w.stopReconcile()
	w.hibernate(true)
	stalled, cancel := context.WithCancel(ctx)
	reconciled := inBackground(stalled, retried(w.Reconcile))
	Eventually(ctx, lastError[extensionsv1alpha1.Worker](w.testShoot)).Should(report(gardencorev1beta1.ErrorRetryableConfigurationProblem, "(hibernation)"))
	cancel()
	Expect(reconciled()).NotTo(Succeed())
	w.edit(func() { w.hibernate(false) })(ctx)
}

func (w *wipeAttempts) deleteMachines(ctx context.Context) {
	GinkgoHelper()
	for node := range w.protected {
		Expect(w.sandbox.Seed.Delete(ctx, inSeed[machinev1alpha1.Machine](ctx, w.testShoot, node))).To(MatchError(ContainSubstring("wipes its disks")))
	}
}

func (w *wipeAttempts) deleteNodes(ctx context.Context) {
	GinkgoHelper()
	for node := range w.protected {
		// The Node is marked a moment after its Machine, and the API server may be restarting.
		Eventually(ctx, w.shoot.Delete).WithArguments(nodeNamed(node), client.DryRunAll).Should(MatchError(ContainSubstring("wipes its disks")))
		Expect(w.shoot.Delete(ctx, nodeNamed(node))).NotTo(Succeed())
	}
}

func (w *wipeAttempts) kill(labels client.MatchingLabels, namespace string) func(context.Context) {
	return func(ctx context.Context) {
		for _, pod := range list(ctx, w.sandbox.Seed, &corev1.PodList{}, labels, client.InNamespace(namespace)).Items {
			_ = w.sandbox.Kill(client.ObjectKeyFromObject(&pod)) // It may be down already.
		}
	}
}

// loseAPIServer stops the shoot's API server and restarts the driver, which then has never seen the shoot.
func (w *wipeAttempts) loseAPIServer(ctx context.Context) {
	GinkgoHelper()
	w.stopReconcile()
	w.StopAPIServer()
	w.kill(client.MatchingLabels{"role": "machine-controller-manager"}, w.Namespace)(ctx)
	Consistently(ctx, w.expectProtected).WithTimeout(10 * time.Second).Should(Succeed())
	w.deleteMachines(ctx)
	w.edit(func() {})(ctx)
}

var _ = Describe("A random sequence of edits, consents, restarts and outages", long, func() {
	It("frees no protected server, and does not block a force deletion", func(ctx SpecContext) {
		s := newProtectedShoot(ctx, 2)

		attempts := s.newWipeAttempts(chaosSeed())
		attempts.run(ctx)

		// The outage also halts a roll that is under way, whose calls would otherwise count as the force deletion's.
		By("losing metal-api")
		inject("", 0, metalsim.Hang())
		Consistently(ctx, attempts.expectProtected).WithTimeout(2 * time.Second).Should(Succeed())

		s.expectForceDeletion(ctx)
	})
})
