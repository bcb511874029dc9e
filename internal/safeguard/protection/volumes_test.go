package protection_test

import (
	"context"
	"slices"
	"strconv"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

var _ = Describe("A worker", func() {
	var (
		current set
		w       worker
		claim   *corev1.PersistentVolumeClaim
		volume  *corev1.PersistentVolume
	)
	BeforeEach(func(ctx SpecContext) {
		current = newPool(ctx, 1).addSet(ctx, "new", 1)
		w = current.addWorker(ctx, "node")
		claim, volume = hardware.LocalVolume("data", "node")
		// An API server adds the finalizer to every claim.
		claim.Finalizers = []string{"kubernetes.io/pvc-protection"}
	})
	check := func(ctx context.Context, shoot client.Reader) error {
		annotations(ctx, w.machine)
		return protection.CheckWipe(ctx, shoot, w.machine, current.class)
	}
	// expect checks that the driver's last check, which runs before the guard has marked anything, and the guard agree.
	expect := func(ctx context.Context, state protection.State) {
		GinkgoHelper()
		Expect(check(ctx, cluster) != nil).To(Equal(state == protection.Protected))
		sync(ctx)
		Expect(w.state(ctx)).To(Equal(state))
	}
	release := func(ctx context.Context) {
		GinkgoHelper()
		kube.Remove(ctx, cluster, claim)
		kube.SetStatus(ctx, cluster, volume, `{"phase": "Released"}`)
	}
	retain := func() { volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain }
	csi := func(driver, label string) {
		volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "1"}}
		volume.Spec.NodeAffinity = hardware.PinnedTo(label, "node")
	}
	ephemeral := func() {
		claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "job", UID: "1", Controller: new(true)}}
	}
	addPod := func(ctx context.Context, evictionAllowed string) *corev1.Pod {
		GinkgoHelper()
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "etcd", Annotations: map[string]string{"metal-stack.io/csi-driver-lvm.is-eviction-allowed": evictionAllowed}},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}, Volumes: []corev1.Volume{{
				Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}},
			}}},
		}
		create(ctx, pod)
		return pod
	}

	DescribeTable("with", func(ctx SpecContext, shape func(), state protection.State) {
		shape()
		create(ctx, claim, volume)
		expect(ctx, state)
	},
		Entry("a volume of csi-lvm", func() {}, protection.Protected),
		Entry("one of csi-driver-lvm", func() { csi("lvm.csi.metal-stack.io", "topology.lvm.csi/node") }, protection.Protected),
		Entry("a pinned host path", func() {
			volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data"}}
		}, protection.Protected),
		Entry("a volume whose claim has been replaced by a consenting namesake", func() {
			volume.Spec.ClaimRef.UID, claim.Annotations = "former", map[string]string{allowWipe: "true"}
		}, protection.Protected),
		Entry("a claim that says something else than true", func() { claim.Annotations = map[string]string{allowWipe: "false"} }, protection.Protected),
		Entry("a network volume that is pinned to it", func() { csi("csi.lightbitslabs.com", corev1.LabelHostname) }, protection.Unprotected),
		Entry("a volume that nobody has claimed", func() { volume.Spec.ClaimRef = nil }, protection.Unprotected),
		Entry("a retained one that nobody has claimed", func() { retain(); volume.Spec.ClaimRef = nil }, protection.Unprotected),
		Entry("a pod's ephemeral volume", ephemeral, protection.Unprotected),
		Entry("no volume but its neighbour's", func() { volume.Spec.NodeAffinity = hardware.PinnedTo(corev1.LabelHostname, "other") }, protection.Unprotected),
	)

	It("is protected by a volume that is pinned to another of its labels, also after its Node has gone", func(ctx SpecContext) {
		kube.Merge(ctx, cluster, w.node, `{"metadata": {"labels": {"disk": "big"}}}`)
		volume.Spec.NodeAffinity = hardware.PinnedTo("disk", "big")
		create(ctx, claim, volume)
		expect(ctx, protection.Protected)
		kube.Remove(ctx, cluster, w.node)
		expect(ctx, protection.Protected)
	})

	It("stays protected by a retained volume through the deletion of its claim", func(ctx SpecContext) {
		retain()
		create(ctx, claim, volume)
		Expect(cluster.Delete(ctx, claim)).To(Succeed())
		expect(ctx, protection.Protected)
		release(ctx)
		expect(ctx, protection.Protected)
		Expect(check(ctx, cluster)).To(MatchError(ContainSubstring("released volume pvc-data")))
	})

	It("stays protected by a retained volume that waits for a new claim", func(ctx SpecContext) {
		retain()
		create(ctx, claim, volume)
		release(ctx)
		expect(ctx, protection.Protected)
		kube.Merge(ctx, cluster, volume, `{"spec": {"claimRef": null}}`)
		kube.SetStatus(ctx, cluster, volume, `{"phase": "Available"}`)
		expect(ctx, protection.Protected)
		expect(ctx, protection.Protected)

		kube.Remove(ctx, cluster, volume)
		sync(ctx)
		expect(ctx, protection.Unprotected)
	})

	DescribeTable("may go after", func(ctx SpecContext, allow func(context.Context)) {
		create(ctx, claim, volume)
		sync(ctx)
		allow(ctx)
		sync(ctx)
		expect(ctx, protection.Unprotected)
	},
		Entry("consent on its Node", func(ctx context.Context) { consent(ctx, w.node) }),
		Entry("consent on the claim", func(ctx context.Context) { consent(ctx, claim) }),
		Entry("consent on the StorageClass", func(ctx context.Context) {
			create(ctx, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "csi-lvm", Annotations: map[string]string{allowWipe: "true"}}, Provisioner: "p"})
		}),
		Entry("the claim's deletion has begun", func(ctx context.Context) { Expect(cluster.Delete(ctx, claim)).To(Succeed()) }),
		Entry("the volume's release", release),
		Entry("the pod has allowed its eviction", func(ctx context.Context) { addPod(ctx, "true") }),
	)

	It("needs consent for each of its claims", func(ctx SpecContext) {
		second, secondVolume := hardware.LocalVolume("logs", "node")
		create(ctx, claim, volume, second, secondVolume)
		addPod(ctx, "false")
		consent(ctx, second)
		expect(ctx, protection.Protected)
		Expect(check(ctx, cluster)).To(MatchError(And(ContainSubstring("default/data."), ContainSubstring("kubectl annotate node node "+allowWipe+"=true"))))
	})

	DescribeTable("in deletion keeps the consent that the drain takes away, of", func(ctx SpecContext, arrange func(context.Context) (drain func())) {
		retain()
		drain := arrange(ctx)
		sync(ctx)
		Expect(cluster.Delete(ctx, w.machine)).To(Succeed())
		drain()
		release(ctx)
		expect(ctx, protection.Unprotected)
	},
		Entry("an evictable pod", func(ctx context.Context) func() {
			create(ctx, claim, volume)
			pod := addPod(ctx, "true")
			return func() { kube.Remove(ctx, cluster, pod) }
		}),
		Entry("an ephemeral volume", func(ctx context.Context) func() {
			ephemeral()
			create(ctx, claim, volume)
			return func() {}
		}),
	)

	It("in deletion is kept after all if its owner withdraws the consent", func(ctx SpecContext) {
		create(ctx, claim, volume)
		consent(ctx, w.node)
		sync(ctx)
		Expect(cluster.Delete(ctx, w.machine)).To(Succeed())
		kube.Merge(ctx, cluster, w.node, `{"metadata": {"annotations": {"`+allowWipe+`": null}}}`)
		expect(ctx, protection.Protected)
	})

	It("takes its pool's consent from the class, and not from what an old set has left on its Node", func(ctx SpecContext) {
		create(ctx, claim, volume)
		kube.Merge(ctx, cluster, current.object, `{"spec": {"template": {"spec": {"nodeTemplate": {"metadata": {"annotations": {"`+allowWipe+`": "true"}}}}}}}`)
		kube.Merge(ctx, cluster, w.node, `{"metadata": {"annotations": {"`+allowWipe+`": "true",
			"node.machine.sapcloud.io/last-applied-anno-labels-taints": "{\"metadata\": {\"annotations\": {\"`+allowWipe+`\": \"true\"}}}"}}}`)
		expect(ctx, protection.Protected)
		annotations(ctx, current.object)
		Expect(current.object.Spec.Template.Spec.NodeTemplateSpec.Annotations).To(BeEmpty())

		consent(ctx, current.class)
		expect(ctx, protection.Allowed)
	})

	Describe("that machine-controller-manager no longer updates, after its pool has withdrawn the consent,", func() {
		const template = `{"metadata": {"annotations": {"` + allowWipe + `": "true"}}}`
		BeforeEach(func(ctx SpecContext) {
			create(ctx, claim, volume)
			kube.Merge(ctx, cluster, w.machine, `{"spec": {"nodeTemplate": `+template+`}}`)
			kube.Merge(ctx, cluster, w.node, `{"metadata": {"annotations": {"`+allowWipe+`": "true",
				"node.machine.sapcloud.io/last-applied-anno-labels-taints": `+strconv.Quote(template)+`}}}`)
		})

		It("goes with its Node's own consent if it is in deletion", func(ctx SpecContext) {
			Expect(cluster.Delete(ctx, w.machine)).To(Succeed())
			expect(ctx, protection.Protected)
			Expect(annotations(ctx, w.node)).NotTo(HaveKey(allowWipe))

			consent(ctx, w.node)
			sync(ctx)
			expect(ctx, protection.Unprotected)
		})

		It("loses the consent from its node template if it has failed", func(ctx SpecContext) {
			expect(ctx, protection.Protected)
			w.setPhase(ctx, machinev1alpha1.MachineFailed)
			expect(ctx, protection.Protected)
			Expect(w.machine.Spec.NodeTemplateSpec.Annotations).To(BeEmpty())
		})
	})

	Describe("of a shoot that cannot be asked", func() {
		unreachable := inmemory.Unreachable()

		It("keeps its last state, and still gets the Shoot's consent", func(ctx SpecContext) {
			bare := current.addWorker(ctx, "bare")
			create(ctx, claim, volume)
			sync(ctx)
			Expect(guardOf(unreachable).Sync(ctx)).NotTo(Succeed())
			Expect(w.state(ctx)).To(Equal(protection.Protected))
			Expect(check(ctx, unreachable)).NotTo(Succeed())
			Expect(bare.state(ctx)).To(Equal(protection.Unprotected))
			Expect(protection.CheckWipe(ctx, unreachable, bare.machine, current.class)).To(Succeed())

			consent(ctx, current.class)
			Expect(guardOf(unreachable).Sync(ctx)).NotTo(Succeed())
			Expect(w.state(ctx)).To(Equal(protection.Allowed))
			Expect(check(ctx, unreachable)).To(Succeed())
		})

		It("is kept if it was never checked, unless it never became a node", func(ctx SpecContext) {
			Expect(guardOf(unreachable).Sync(ctx)).NotTo(Succeed())
			Expect(w.state(ctx)).To(Equal(protection.Unseen))
			Expect(check(ctx, unreachable)).To(MatchError(ContainSubstring("never been checked")))

			w.setPhase(ctx, machinev1alpha1.MachinePending)
			Expect(check(ctx, unreachable)).To(Succeed())
		})
	})

	Describe("has a Node", func() {
		const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
		BeforeEach(func(ctx SpecContext) { create(ctx, claim, volume) })

		DescribeTable("that cluster-autoscaler leaves alone until there is consent, and afterwards", func(ctx SpecContext, before string, after OmegaMatcher) {
			kube.Merge(ctx, cluster, w.node, `{"metadata": {"annotations": {"`+scaleDownDisabled+`": `+before+`}}}`)
			sync(ctx)
			Expect(annotations(ctx, w.node)).To(HaveKeyWithValue(scaleDownDisabled, "true"))
			consent(ctx, claim)
			sync(ctx)
			Expect(annotations(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}})).To(after)
		},
			Entry("may remove", "null", Not(HaveKey(scaleDownDisabled))),
			Entry("too if its owner has said so", `"true"`, HaveKey(scaleDownDisabled)),
		)

		It("that cluster-autoscaler leaves alone despite consent while it is preserved", func(ctx SpecContext) {
			sync(ctx)
			w.preserve(ctx, time.Hour)
			consent(ctx, claim)
			sync(ctx)
			Expect(annotations(ctx, w.node)).To(HaveKey(scaleDownDisabled))
			kube.SetStatus(ctx, cluster, w.machine, `{"currentStatus": {"preserveExpiryTime": null}}`)
			sync(ctx)
			Expect(annotations(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}})).NotTo(HaveKey(scaleDownDisabled))
		})

		It("that loses the taint of a roll which was undone, if machine-controller-manager has failed to remove it", func(ctx SpecContext) {
			const key = "deployment.machine.sapcloud.io/prefer-no-schedule"
			taints := func() []corev1.Taint {
				sync(ctx)
				annotations(ctx, w.node)
				return slices.DeleteFunc(w.node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule })
			}
			wantClass := func(hash string) {
				kube.Merge(ctx, cluster, &machinev1alpha1.MachineDeployment{ObjectMeta: meta(namespace + "-default")},
					`{"spec": {"template": {"spec": {"class": {"name": "`+template(hash).Spec.Class.Name+`"}}}}}`)
			}
			wantClass("newer")
			kube.Merge(ctx, cluster, w.node, `{"spec": {"taints": [{"key": "`+key+`", "value": "True", "effect": "PreferNoSchedule"}, {"key": "own", "effect": "PreferNoSchedule"}]}}`)
			Expect(taints()).To(HaveLen(2))

			kube.Merge(ctx, cluster, current.object, `{"metadata": {"annotations": {"`+key+`": "True"}}}`)
			wantClass("new")
			Expect(taints()).To(HaveLen(2))

			kube.Merge(ctx, cluster, current.object, `{"metadata": {"annotations": null}}`)
			Expect(taints()).To(ConsistOf(HaveField("Key", "own")))
		})

		It("and a Machine that a second pass does not write", func(ctx SpecContext) {
			versions := func() []string {
				sync(ctx)
				annotations(ctx, w.node)
				annotations(ctx, w.machine)
				return []string{w.node.ResourceVersion, w.machine.ResourceVersion}
			}
			Expect(versions()).To(Equal(versions()))
		})
	})
})
