package controlplane_test

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A settled ControlPlane, whose objects are read in a few lists,", func() {
	const ca = "ca-provider-metal-controlplane"
	var s *testShoot
	resource := func(ctx context.Context, name string) *resourcesv1alpha1.ManagedResource {
		GinkgoHelper()
		return kube.Read[resourcesv1alpha1.ManagedResource](ctx, s.Client, s.Namespace, name)
	}
	keys := func(ctx context.Context, name string) []corev1.Secret {
		GinkgoHelper()
		list := &corev1.SecretList{}
		Expect(s.Client.List(ctx, list, client.MatchingLabels{"name": name})).To(Succeed())
		return list.Items
	}
	BeforeEach(func(ctx SpecContext) {
		s = newShoot(ctx)
		s.reconcile(ctx)
		for _, name := range []string{seedResource, shootResource, storageResource} {
			settled := resource(ctx, name)
			settled.Status.ObservedGeneration = settled.Generation
			for kind, status := range map[gardencorev1beta1.ConditionType]gardencorev1beta1.ConditionStatus{
				resourcesv1alpha1.ResourcesApplied: "True", resourcesv1alpha1.ResourcesHealthy: "True", resourcesv1alpha1.ResourcesProgressing: "False",
			} {
				settled.Status.Conditions = append(settled.Status.Conditions,
					gardencorev1beta1.Condition{Type: kind, Status: status, LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now()})
			}
			Expect(s.Client.Status().Update(ctx, settled)).To(Succeed())
		}
	})

	It("keeps a CA that is put back after those lists", func(ctx SpecContext) {
		original, before := keys(ctx, ca)[0], resource(ctx, seedResource)
		Expect(s.Client.Delete(ctx, &original)).To(Succeed())
		s.metal.Inject(metalsim.Fault{Times: 1, Effect: metalsim.Before(func() {
			defer GinkgoRecover()
			original.ResourceVersion = ""
			Expect(s.Client.Create(ctx, &original)).To(Succeed())
		})})

		Expect(s.try(ctx)).To(Succeed())
		Expect(keys(ctx, ca)).To(ConsistOf(HaveField("Data", original.Data)))
		Expect(resource(ctx, seedResource)).To(Equal(before))
	})

	It("rotates its CA, and then deletes the old one", func(ctx SpecContext) {
		old := keys(ctx, ca)[0].Name
		rotation := &gardencorev1beta1.CARotation{Phase: gardencorev1beta1.RotationPreparing, LastInitiationTime: new(metav1.Now())}
		s.Shoot.Status.Credentials = &gardencorev1beta1.ShootCredentials{Rotation: &gardencorev1beta1.ShootCredentialsRotation{CertificateAuthorities: rotation}}
		Expect(s.try(ctx)).To(Succeed())
		Expect(keys(ctx, ca)).To(HaveLen(2))
		Expect(keys(ctx, "firewall-controller-manager")).To(HaveLen(1))

		rotation.Phase = gardencorev1beta1.RotationCompleting
		Expect(s.try(ctx)).To(Succeed())
		Expect(keys(ctx, ca)).To(ConsistOf(HaveField("Name", Not(Equal(old)))))
	})

	It("repairs an access secret", func(ctx SpecContext) {
		const name = "shoot-access-cloud-controller-manager"
		kube.Merge(ctx, s.Client, &corev1.Secret{ObjectMeta: named(name)}, `{"metadata": {"annotations": {"`+resourcesv1alpha1.ServiceAccountName+`": "other"}}}`)
		Expect(s.try(ctx)).To(Succeed())
		Expect(kube.Read[corev1.Secret](ctx, s.Client, s.Namespace, name).Annotations).To(HaveKeyWithValue(resourcesv1alpha1.ServiceAccountName, "cloud-controller-manager"))
	})

	It("puts back a ManagedResource's deleted secret", func(ctx SpecContext) {
		Expect(s.Client.Delete(ctx, &corev1.Secret{ObjectMeta: named(resource(ctx, shootResource).Spec.SecretRefs[0].Name)})).To(Succeed())
		Expect(s.try(ctx)).To(Succeed())
		Expect(s.deploys(ctx, shootResource, "shoot-info-node-cidr")).To(BeTrue())
	})

	It("labels the ManagedResources of an older release, and leaves their content alone", func(ctx SpecContext) {
		before := resource(ctx, seedResource)
		Expect(before.Labels).To(HaveKeyWithValue("origin", "provider-metal"))
		kube.Merge(ctx, s.Client, before.DeepCopy(), `{"metadata": {"labels": null}}`)
		Expect(s.try(ctx)).To(Succeed())
		Expect(resource(ctx, seedResource)).To(And(HaveField("Labels", before.Labels), HaveField("Generation", before.Generation)))
	})
})
