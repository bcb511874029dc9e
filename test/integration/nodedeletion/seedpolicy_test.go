package nodedeletion_test

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/charts"
)

func policyInChart(values string) (objects []client.Object) {
	GinkgoHelper()
	archive, err := bundle.Development("../../..").Package(bundle.Provider)
	Expect(err).NotTo(HaveOccurred())
	all, err := charts.Installation{Archive: archive, Release: "provider-metal", Namespace: "own", KubernetesVersion: "v1.34.3", Values: []string{values}}.Objects()
	Expect(err).NotTo(HaveOccurred())
	for _, policy := range fixture.All[*admissionregistrationv1.ValidatingAdmissionPolicy](all) {
		objects = append(objects, policy)
	}
	for _, binding := range fixture.All[*admissionregistrationv1.ValidatingAdmissionPolicyBinding](all) {
		objects = append(objects, binding)
	}
	return objects
}

var _ = Describe("The seed's policy", Ordered, func() {
	var (
		w        worker
		resource *extensionsv1alpha1.Worker
	)
	deleteMachine := func(ctx context.Context) error { return cluster.Delete(ctx, w.machine, client.DryRunAll) }
	BeforeAll(func(ctx SpecContext) { create(ctx, policyInChart("{}")...) })
	BeforeEach(func(ctx SpecContext) {
		kube.Merge(ctx, cluster, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata": {"labels": {"shoot.gardener.cloud/provider": "metal"}}}`)
		w = addWorker(ctx)
		resource = &extensionsv1alpha1.Worker{ObjectMeta: named("web"), Spec: extensionsv1alpha1.WorkerSpec{Pools: []extensionsv1alpha1.WorkerPool{}}}
		resource.Finalizers = []string{"extensions.gardener.cloud/worker"}
		create(ctx, resource)
		Eventually(ctx, deleteMachine).Should(MatchError(ContainSubstring("has not checked for volumes yet")))
		DeferCleanup(func(ctx SpecContext) {
			kube.Remove(ctx, cluster, resource)
			Eventually(ctx, deleteMachine).Should(Succeed())
		})
	})

	It("refuses to preserve a held Machine automatically if its Node decides", func(ctx SpecContext) {
		annotate := func(key, value string, options ...client.PatchOption) error {
			return cluster.Patch(ctx, w.machine.DeepCopy(), kube.MergePatch(`{"metadata": {"annotations": {"`+key+`": "`+value+`"}}}`), options...)
		}
		preserve := func() error {
			return annotate(machineutils.PreserveMachineAnnotationKey, machineutils.PreserveMachineAnnotationValueAutoPreserved, client.DryRunAll)
		}
		Expect(annotate(machineutils.LastAppliedNodePreserveValueAnnotationKey, "false")).To(Succeed())
		Eventually(preserve).Should(MatchError(ContainSubstring("the annotation on its Node decides")))
		Expect(annotate(machineutils.PreserveMachineAnnotationKey, "now", client.DryRunAll)).To(Succeed())

		Expect(annotate(machineutils.LastAppliedNodePreserveValueAnnotationKey, "")).To(Succeed())
		Expect(annotate(machineutils.PreserveMachineAnnotationKey, machineutils.PreserveMachineAnnotationValueAutoPreserved)).To(Succeed())
		By("and no other edit of a Machine that is preserved already")
		Expect(annotate(machineutils.LastAppliedNodePreserveValueAnnotationKey, "false")).To(Succeed())
	})

	DescribeTable("lets a Machine go that the guard has not checked", func(ctx SpecContext, change func(context.Context)) {
		change(ctx)
		Eventually(ctx, deleteMachine).Should(Succeed())
	},
		Entry("once the guard has found no volume", syncGuard),
		Entry("if it never became a node", func(ctx context.Context) { w.setPhase(ctx, machinev1alpha1.MachinePending) }),
		Entry("in a deletion, forced or not", func(ctx context.Context) { Expect(cluster.Delete(ctx, resource)).To(Succeed()) }),
		Entry("in a migration", func(ctx context.Context) {
			kube.SetStatus(ctx, cluster, resource, `{"lastOperation": {
				"type": "Migrate", "state": "Succeeded", "description": "", "progress": 100, "lastUpdateTime": "2026-01-01T00:00:00Z"}}`)
		}),
		Entry("in another provider's shoot", func(ctx context.Context) {
			kube.Merge(ctx, cluster, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata": {"labels": {"shoot.gardener.cloud/provider": "other"}}}`)
		}),
	)
})

var _ = Describe("The provider's chart", func() {
	It("has no policy if the protection is off", func() {
		Expect(policyInChart("config: {wipeProtection: {enabled: false}}")).To(BeEmpty())
		Expect(policyInChart("config: {wipeProtection: {enabled: }}")).To(HaveLen(4))
	})
})
