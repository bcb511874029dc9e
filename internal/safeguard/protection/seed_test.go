package protection_test

import (
	"encoding/json"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

var _ = Describe("A node of the example seed", func() {
	It("is held for the etcd of a shoot that the seed hosts", func(ctx SpecContext) {
		example, err := manifests.Load(filepath.Join(fixture.Examples(), "cloudprofile.yaml"), filepath.Join(fixture.Examples(), "seed"))
		Expect(err).NotTo(HaveOccurred())
		var config metalv1alpha1.ControlPlaneConfig
		Expect(json.Unmarshal(example.Shoot.Spec.Provider.ControlPlaneConfig.Raw, &config)).To(Succeed())

		// Neither gardenlet nor the example's configuration names a class for etcd, so its claim gets the seed's default.
		class := csilvm.StorageClass(true)
		Expect(storage.Choose(config, nil).Default).To(Equal(class.Name))
		Expect(fixture.Example("controller-config.yaml", "ControllerConfiguration").At("/etcd")).To(Equal("null"))

		// etcd-druid runs a StatefulSet, whose claims are named <template>-<pod> and have no owner.
		const hosted, claimName = "shoot--dev--hosted", "main-etcd-etcd-main-0"
		claim, volume := hardware.LocalVolume(claimName, "node")
		claim.Namespace, volume.Spec.ClaimRef.Namespace = hosted, hosted
		claim.Spec.StorageClassName, volume.Spec.StorageClassName = &class.Name, class.Name
		volume.Spec.PersistentVolumeReclaimPolicy = *class.ReclaimPolicy
		owner := metav1.NewControllerRef(&metav1.ObjectMeta{Name: "etcd-main", UID: "1"}, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: hosted, Name: "etcd-main-0", OwnerReferences: []metav1.OwnerReference{*owner}},
			Spec: corev1.PodSpec{NodeName: "node", Volumes: []corev1.Volume{{
				Name: "main-etcd", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName}},
			}}},
		}
		create(ctx, class, claim, volume, pod)

		// The pool is in a roll. The class has whatever consent the example gives.
		outdated := newPool(ctx, 2).addSet(ctx, "old", 2)
		for _, given := range []map[string]string{example.Shoot.Annotations, example.Shoot.Spec.Provider.Workers[0].Annotations} {
			if metalv1alpha1.AllowsWipe(given) {
				consent(ctx, outdated.class)
			}
		}
		withEtcd, without := outdated.addWorker(ctx, "node"), outdated.addWorker(ctx, "other")
		sync(ctx)

		Expect(withEtcd.state(ctx)).To(Equal(protection.Protected))
		Expect(protection.CheckWipe(ctx, cluster, withEtcd.machine, outdated.class)).To(MatchError(ContainSubstring(hosted + "/" + claimName)))
		Expect(without.state(ctx)).To(Equal(protection.Unprotected))
	})
})
