package e2e_test

import (
	"cmp"
	"context"
	"slices"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

const (
	allowWipe       = "metal.provider.extensions.gardener.cloud/allow-wipe"
	protectionState = "metal.provider.extensions.gardener.cloud/protection"
)

var consentPatch = kube.MergePatch(`{"metadata": {"annotations": {"` + allowWipe + `": "true"}}}`)

func nodeNamed(name string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// nodesOf returns the names of a pool's Machines that are not in deletion.
func (s *testShoot) nodesOf(ctx context.Context, pool string) []string {
	GinkgoHelper()
	var names []string
	for _, machine := range s.machineObjects(ctx) {
		if machine.DeletionTimestamp == nil && machine.Labels["name"] == s.Namespace+"-"+pool {
			names = append(names, machine.Name)
		}
	}
	return names
}

// addVolume returns when the node is protected.
func (s *testShoot) addVolume(ctx context.Context, node string) *corev1.PersistentVolumeClaim {
	GinkgoHelper()
	claim, volume := hardware.LocalVolume("data-"+rand.String(5), node)
	Expect(s.Client.Create(ctx, claim)).To(Succeed())
	Expect(s.Client.Create(ctx, volume)).To(Succeed())
	Eventually(ctx, func(ctx context.Context) []map[string]string {
		return []map[string]string{inSeed[machinev1alpha1.Machine](ctx, s, node).Annotations, read[corev1.Node](ctx, s.Client, client.ObjectKey{Name: node}).Annotations}
	}).Should(HaveEach(HaveKeyWithValue(protectionState, "Protected")))
	return claim
}

func (s *testShoot) expectUntouched(ctx context.Context, nodes ...string) {
	GinkgoHelper()
	Consistently(ctx, func(g Gomega, ctx context.Context) {
		for _, node := range nodes {
			g.Expect(s.allocationByName()).To(HaveKey(node))
			g.Expect(inSeed[machinev1alpha1.Machine](ctx, s, node).DeletionTimestamp).To(BeNil())
			g.Expect(read[corev1.Node](ctx, s.Client, client.ObjectKey{Name: node})).To(And(HaveField("DeletionTimestamp", BeNil()), HaveField("Spec.Unschedulable", false)))
		}
	}).WithTimeout(3 * time.Second).WithPolling(time.Second).Should(Succeed())
}

// expectRefusal waits until machine-controller-manager has asked for the node's deletion in vain.
func (s *testShoot) expectRefusal(ctx context.Context, node string) {
	GinkgoHelper()
	Eventually(ctx, func(ctx context.Context) []corev1.Event {
		return list(ctx, s.sandbox.Seed, &corev1.EventList{}, client.InNamespace(s.Namespace), client.MatchingFields{"reason": "FailedDelete"}).Items
	}).Should(ContainElement(HaveField("Message", ContainSubstring("kubectl annotate node "+node))))
	s.expectUntouched(ctx, node)
}

// reconcileUntilHeld leaves the reconcile running. The returned function waits for its end, or ends it.
func (s *testShoot) reconcileUntilHeld(ctx context.Context, message string) (await, abandon func()) {
	GinkgoHelper()
	stalled, cancel := context.WithCancel(ctx)
	DeferCleanup(cancel)
	reconciled := inBackground(stalled, s.Reconcile)
	Eventually(ctx, lastError[extensionsv1alpha1.Worker](s)).Should(report(gardencorev1beta1.ErrorRetryableConfigurationProblem, message))
	return func() { Expect(reconciled()).To(Succeed()) }, func() {
		cancel()
		Expect(reconciled()).NotTo(Succeed())
	}
}

func (s *testShoot) editPool(edit func(*gardencorev1beta1.Worker)) {
	s.Update(func(shoot *gardencorev1beta1.Shoot) { edit(&shoot.Spec.Provider.Workers[0]) })
}

func (s *testShoot) resizePool(minimum, maximum int32) {
	s.editPool(func(pool *gardencorev1beta1.Worker) { pool.Minimum, pool.Maximum = minimum, maximum })
}

// swapImage rolls the pool, as Gardener's maintenance does with the same edit for a newer or an expired version.
func (s *testShoot) swapImage() {
	s.editPool(func(pool *gardencorev1beta1.Worker) {
		versions := map[string]string{olderDebian: "12.0.20260901", "12.0.20260901": olderDebian}
		pool.Machine.Image.Version = new(versions[*pool.Machine.Image.Version])
	})
}

func (s *testShoot) setConsent(given bool) {
	s.Update(func(shoot *gardencorev1beta1.Shoot) {
		if delete(shoot.Annotations, allowWipe); given {
			shoot.Annotations[allowWipe] = "true"
		}
	})
}

func newProtectedShoot(ctx context.Context, nodes int32) *testShoot {
	GinkgoHelper()
	m := small(example())
	s := newShoot(ctx, landscape, m)
	Expect(landscape.Metal.AddMachines(partition, "c1-medium-x86", 4)).To(Succeed())
	s.resizePool(nodes, 3)
	Expect(s.Reconcile(ctx)).To(Succeed())
	return s
}

var _ = Describe("A node with a local volume", Ordered, longest, func() {
	var (
		s     *testShoot
		node  string
		claim *corev1.PersistentVolumeClaim
	)
	BeforeAll(func(ctx SpecContext) { s = newProtectedShoot(ctx, 1) })
	BeforeEach(func(ctx SpecContext) {
		node = s.nodesOf(ctx, "default")[0]
		claim = s.addVolume(ctx, node)
	})
	onNode := func(ctx context.Context) { Expect(s.Client.Patch(ctx, nodeNamed(node), consentPatch)).To(Succeed()) }
	onClaim := func(ctx context.Context) { Expect(s.Client.Patch(ctx, claim, consentPatch)).To(Succeed()) }
	deleteClaim := func(ctx context.Context) { Expect(s.Client.Delete(ctx, claim)).To(Succeed()) }
	expectReplaced := func(ctx context.Context) {
		GinkgoHelper()
		Eventually(s.allocationByName).Should(And(HaveLen(1), Not(HaveKey(node))))
		Eventually(ctx, s.machineObjects).Should(ConsistOf(HaveField("Status.CurrentStatus.Phase", machinev1alpha1.MachineRunning)))
	}

	DescribeTable("is held, and replaced after consent, in a roll for", func(ctx SpecContext, cause, consent func(context.Context)) {
		cause(ctx)
		await, _ := s.reconcileUntilHeld(ctx, node+" in pool default (roll) holds default/"+claim.Name)
		s.expectRefusal(ctx, node)
		Eventually(ctx, get).WithArguments(landscape.Provider.MetricsAddress, "/metrics").Should(ContainSubstring(`provider_metal_held_nodes{shoot_namespace="` + s.Namespace + `"} 1`))
		Eventually(ctx, s.events).WithArguments("Machine").Should(ContainElement(event("NodeHeld", node, claim.Name)))

		consent(ctx)

		await()
		expectReplaced(ctx)
	},
		Entry("an edit, maintenance or an expired version", func(context.Context) { s.swapImage() }, onNode),
		Entry("a rotation of the CAs", func(context.Context) { s.StartCARotation() }, deleteClaim),
	)

	DescribeTable("is held, and replaced after consent, at its", func(ctx SpecContext, phase string) {
		// A Machine that goes back to Pending stands for a node that never got ready, and yet was given a volume.
		machine := inSeed[machinev1alpha1.Machine](ctx, s, node)
		// An extension for a slow first attempt would outlast the lowered timeout.
		Expect(landscape.Seed.Patch(ctx, machine, kube.MergePatch(`{"metadata": {"annotations": {"`+machineclass.AnnotationServerWait+`": null, "`+
			machinev1alpha1.AnnotationKeyMachineEffectiveCreationTimeout+`": null}}}`))).To(Succeed())
		Expect(s.Client.Status().Patch(ctx, nodeNamed(node), kube.MergePatch(`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`))).To(Succeed())
		Eventually(ctx, s.machineObjects).Should(ConsistOf(HaveField("Status.CurrentStatus.Phase", machinev1alpha1.MachineUnknown)))
		Expect(landscape.Seed.Status().Patch(ctx, machine, kube.MergePatch(`{"status": {"currentStatus": {"phase": "`+phase+`", "lastUpdateTime": "2020-01-01T00:00:00Z"}}}`))).To(Succeed())
		Expect(landscape.Seed.Patch(ctx, inSeed[machinev1alpha1.MachineDeployment](ctx, s, s.Namespace+"-default"), kube.MergePatch(`{"spec": {"template": {"spec": {"creationTimeout": "1s"}}}}`))).To(Succeed())

		s.expectRefusal(ctx, node)
		Eventually(ctx, s.Conditions).Should(ContainElement(And(
			HaveField("Codes", ContainElement(gardencorev1beta1.ErrorRetryableConfigurationProblem)), HaveField("Message", ContainSubstring(node+" in pool default (health or creation timeout)")))))

		Expect(landscape.Seed.Patch(ctx, inSeed[machinev1alpha1.MachineDeployment](ctx, s, s.Namespace+"-default"), kube.MergePatch(`{"spec": {"template": {"spec": {"creationTimeout": "20m"}}}}`))).To(Succeed())
		Eventually(ctx, func(ctx context.Context) []machinev1alpha1.MachineSet {
			return list(ctx, landscape.Seed, &machinev1alpha1.MachineSetList{}, client.InNamespace(s.Namespace)).Items
		}).Should(ConsistOf(HaveField("Spec.Template.Spec.MachineCreationTimeout.Duration", 20*time.Minute)))
		onClaim(ctx)
		expectReplaced(ctx)
	},
		Entry("health timeout", "Unknown"),
		Entry("creation timeout", "Pending"),
	)

	It("is preserved when its server dies, and is replaced when its owner ends that", func(ctx SpecContext) {
		preserve := func(settings *gardencorev1beta1.MachineControllerManagerSettings) {
			s.editPool(func(pool *gardencorev1beta1.Worker) { pool.MachineControllerManagerSettings = settings })
			Expect(s.Reconcile(ctx)).To(Succeed())
		}
		expectHealth := func(pattern string) {
			GinkgoHelper()
			Eventually(ctx, func(ctx context.Context) ([]gardencorev1beta1.Condition, error) {
				// A change of the Cluster runs the checks before their period has passed.
				kube.Merge(ctx, landscape.Seed, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}, `{"metadata": {"annotations": {"asked": "`+rand.String(5)+`"}}}`)
				return s.Conditions(ctx)
			}).WithPolling(time.Second).Should(ContainElement(HaveField("Message", MatchRegexp(pattern))))
		}
		before := s.Object().Spec.Provider.Workers[0].MachineControllerManagerSettings
		settings := cmp.Or(before, &gardencorev1beta1.MachineControllerManagerSettings{}).DeepCopy()
		settings.AutoPreserveFailedMachineMax, settings.MachinePreserveTimeout = new(int32(1)), &metav1.Duration{Duration: time.Hour}
		preserve(settings)

		machine, id := inSeed[machinev1alpha1.Machine](ctx, s, node), *s.machines("machine")[0].ID
		Expect(landscape.Metal.SetSilent(id, true)).To(Succeed())
		DeferCleanup(landscape.Metal.SetSilent, id, false)
		expectHealth("Dead server: Node " + node + " is unhealthy.* server " + id + " in rack ")
		Eventually(ctx, s.machineObjects).Should(ConsistOf(HaveField("Status.CurrentStatus.Phase", machinev1alpha1.MachineUnknown)))
		Expect(landscape.Seed.Status().Patch(ctx, machine, kube.MergePatch(`{"status": {"currentStatus": {"lastUpdateTime": "2020-01-01T00:00:00Z"}}}`))).To(Succeed())
		// machine-controller-manager ignores a change of the status alone.
		Expect(s.Client.Status().Patch(ctx, nodeNamed(node), kube.MergePatch(`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`))).To(Succeed())

		expectHealth("Machine " + node + " has failed, and is preserved until .* until there is consent to wipe default/" + claim.Name + ".* server " + id)
		Expect(inSeed[machinev1alpha1.Machine](ctx, s, node).Status.CurrentStatus.PreserveExpiryTime.Time).To(BeTemporally("~", time.Now().Add(time.Hour), 10*time.Minute))
		Eventually(ctx, read[corev1.Node]).WithArguments(s.Client, client.ObjectKey{Name: node}).Should(Satisfy(func(n *corev1.Node) bool { return health.IsNodePreservedAndUnhealthy(*n) }))

		By("ending the preservation, which leaves the node held and its Machine at rest")
		Expect(s.Client.Patch(ctx, nodeNamed(node), kube.MergePatch(`{"metadata": {"annotations": {"node.machine.sapcloud.io/preserve": "false"}}}`))).To(Succeed())
		expectHealth(node + ` in pool default \(health or creation timeout\)`)
		version := func(ctx context.Context) string { return inSeed[machinev1alpha1.Machine](ctx, s, node).ResourceVersion }
		Eventually(ctx, func(g Gomega, ctx context.Context) {
			g.Consistently(ctx, version).WithTimeout(3 * time.Second).Should(Equal(version(ctx)))
		}).Should(Succeed())
		Expect(s.allocationByName()).To(HaveKey(node))

		onClaim(ctx)
		expectReplaced(ctx)
		preserve(before)
	})

	DescribeTable("refuses, until there is consent, the deletion of its", func(ctx SpecContext, remove func(context.Context) error) {
		Expect(remove(ctx)).To(MatchError(And(ContainSubstring("wipes its disks"), ContainSubstring("kubectl annotate node "+node+" "+allowWipe+"=true"))))
		s.expectUntouched(ctx, node)

		onNode(ctx)

		Eventually(ctx, remove).Should(Succeed())
		expectReplaced(ctx)
	},
		Entry("Machine", func(ctx context.Context) error {
			return landscape.Seed.Delete(ctx, inSeed[machinev1alpha1.Machine](ctx, s, node))
		}),
		Entry("Node", func(ctx context.Context) error { return s.Client.Delete(ctx, nodeNamed(node)) }),
	)

	It("is still held after a migration, and blocks neither the restore nor the shoot's deletion", func(ctx SpecContext) {
		s.swapImage()
		_, abandon := s.reconcileUntilHeld(ctx, "(roll)")
		s.expectRefusal(ctx, node)
		abandon()

		s.migrateTo(ctx, landscape)
		Eventually(ctx, s.Reconcile).WithTimeout(6 * time.Minute).Should(Succeed())
		s.expectRefusal(ctx, node)

		By("repeating the restore, whose success would now tell Gardener that a rotation is prepared")
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Status.LastOperation.State = gardencorev1beta1.LastOperationStateError
			shoot.Status.Credentials.Rotation.CertificateAuthorities.Phase = gardencorev1beta1.RotationWaitingForWorkersRollout
		})
		_, abandon = s.reconcileUntilHeld(ctx, "Error restoring Worker: 1 node(s) wait for consent")
		abandon()

		Expect(s.Delete(ctx)).To(Succeed())

		s.expectNothingLeft()
	})
})

var _ = Describe("A pool with local volumes", Ordered, longest, func() {
	var (
		s *testShoot
		// held are two of the three nodes at first.
		held []string
	)
	BeforeAll(func(ctx SpecContext) {
		s = newProtectedShoot(ctx, 3)
		held = s.nodesOf(ctx, "default")[:2]
		for _, node := range held {
			s.addVolume(ctx, node)
		}
	})
	BeforeEach(func() { landscape.Metal.ResetCalls() })
	// expectRolledPast waits until a node has gone, and the next surge stands beside the two that are held. That may be
	// more than maxSurge, since machine-controller-manager sizes the new set from the sets' status, which lags.
	expectRolledPast := func(node string) {
		GinkgoHelper()
		Eventually(s.allocationByName).Should(And(Not(HaveKey(node)), Or(HaveLen(4), HaveLen(5))))
	}

	It("writes nothing in a reconcile with nothing to change", func(ctx SpecContext) {
		// The driver records each new server's labels once, whether or not a reconcile runs.
		Eventually(ctx, s.machineObjects).Should(HaveEach(HaveField("Annotations", HaveKey(metalv1alpha1.GroupName+"/server-labels"))))
		before := s.machineObjects(ctx)
		s.expectQuietReconcile(ctx)
		Expect(s.machineObjects(ctx)).To(Equal(before))
	})

	It("scales down by the node without a volume, and is as it was when the edit is undone", func(ctx SpecContext) {
		s.resizePool(1, 1)
		_, abandon := s.reconcileUntilHeld(ctx, held[1]+" in pool default (scale-down)")
		Eventually(s.allocationByName).Should(HaveLen(2))
		s.expectUntouched(ctx, held...)
		abandon()

		s.resizePool(1, 3)
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.nodesOf(ctx, "default")).To(ConsistOf(held))
	})

	It("keeps its held nodes when it is removed, and is as it was when it comes back", func(ctx SpecContext) {
		rename := func(name string) { s.editPool(func(pool *gardencorev1beta1.Worker) { pool.Name = name }) }
		rename("other")
		_, abandon := s.reconcileUntilHeld(ctx, held[0]+" in pool default (pool removal)")
		Eventually(ctx, inSeed[machinev1alpha1.MachineDeployment]).WithArguments(s, s.Namespace+"-default").Should(HaveField("Spec.Replicas", BeZero()))
		s.expectUntouched(ctx, held...)
		abandon()

		rename("default")
		s.resizePool(3, 3)
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.nodesOf(ctx, "default")).To(And(HaveLen(3), ContainElements(held)))
	})

	It("rolls the node without a volume first, and stops there when the edit is undone", func(ctx SpecContext) {
		bare := slices.DeleteFunc(s.nodesOf(ctx, "default"), func(node string) bool { return slices.Contains(held, node) })[0]
		s.swapImage()
		_, abandon := s.reconcileUntilHeld(ctx, "2 node(s) wait for consent")
		expectRolledPast(bare)
		s.expectUntouched(ctx, held...)
		abandon()

		s.swapImage()
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.nodesOf(ctx, "default")).To(And(HaveLen(3), ContainElements(held)))
		Eventually(ctx, read[corev1.Node]).WithArguments(s.Client, client.ObjectKey{Name: held[0]}).Should(HaveField("Spec.Taints", Not(ContainElement(HaveField("Effect", corev1.TaintEffectPreferNoSchedule)))))
	})

	It("frees exactly the node that has consent, and the others when the pool consents, and never falls below its size", func(ctx SpecContext) {
		held = s.nodesOf(ctx, "default")
		s.addVolume(ctx, held[0])
		s.addVolume(ctx, held[1])
		s.addVolume(ctx, held[2])
		before := s.machines("machine")
		s.swapImage()
		_, abandon := s.reconcileUntilHeld(ctx, "3 node(s) wait for consent")

		Expect(s.Client.Patch(ctx, nodeNamed(held[1]), consentPatch)).To(Succeed())
		expectRolledPast(held[1])
		s.expectUntouched(ctx, held[0], held[2])
		abandon()

		s.editPool(func(pool *gardencorev1beta1.Worker) { pool.Annotations = map[string]string{allowWipe: "true"} })
		Expect(s.Reconcile(ctx)).To(Succeed())

		Eventually(s.workerAllocations).Should(And(HaveLen(3), Not(ContainElement(BeKeyOf(allocationIDs(before))))))
		calls := s.callsWithoutExcessReplicas(ctx)
		Expect(allocations(calls, metalsim.AllocateMachine)).To(Equal(3))
		_, fewest := replay("default", before, calls)
		Expect(fewest).To(Equal(3))
	})

	It("holds its nodes when one edit withdraws the consent and shrinks it, until the Shoot consents", func(ctx SpecContext) {
		held = s.nodesOf(ctx, "default")
		for _, node := range held {
			claim, volume := hardware.LocalVolume("late-"+node, node)
			Expect(s.Client.Create(ctx, claim)).To(Succeed())
			Expect(s.Client.Create(ctx, volume)).To(Succeed())
		}
		Eventually(ctx, s.machineObjects).Should(HaveEach(HaveField("Annotations", HaveKeyWithValue(protectionState, "Allowed"))))
		s.editPool(func(pool *gardencorev1beta1.Worker) { pool.Annotations, pool.Minimum, pool.Maximum = nil, 2, 2 })
		_, abandon := s.reconcileUntilHeld(ctx, "(scale-down)")
		s.expectUntouched(ctx, held...)
		abandon()

		s.setConsent(true)
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Eventually(s.workerAllocations).Should(HaveLen(2))
		s.setConsent(false)
	})

	It("goes after its removal, and hibernates, once each node has consent", func(ctx SpecContext) {
		held = s.nodesOf(ctx, "default")
		s.editPool(func(pool *gardencorev1beta1.Worker) { pool.Name, pool.Minimum = "other", 1 })
		await, _ := s.reconcileUntilHeld(ctx, "(pool removal)")
		for _, node := range held {
			Expect(s.Client.Patch(ctx, nodeNamed(node), consentPatch)).To(Succeed())
		}
		await()
		Expect(s.workerAllocations()).To(HaveLen(1))

		last := s.nodesOf(ctx, "other")[0]
		s.addVolume(ctx, last)
		s.hibernate(true)
		await, _ = s.reconcileUntilHeld(ctx, last+" in pool other (hibernation)")
		Expect(s.Client.Patch(ctx, nodeNamed(last), consentPatch)).To(Succeed())
		await()
		Expect(s.workerAllocations()).To(BeEmpty())
	})
})
