package e2e_test

import (
	"context"
	"time"

	druidcorev1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	evictionAllowed = "metal-stack.io/csi-driver-lvm.is-eviction-allowed"
	unprotected     = "druid.gardener.cloud/disable-etcd-component-protection"
)

// etcd returns an Etcd as gardenlet writes it.
func (s *testShoot) etcd(name string) *druidcorev1alpha1.Etcd {
	return &druidcorev1alpha1.Etcd{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}, Spec: druidcorev1alpha1.EtcdSpec{
		Replicas:        1,
		Labels:          map[string]string{"app": "etcd"},
		StorageClass:    new("gardener.cloud-fast"),
		StorageCapacity: new(resource.MustParse("25Gi")),
		Backup:          druidcorev1alpha1.BackupSpec{FullSnapshotSchedule: new("0 3 * * *"), DeltaSnapshotPeriod: &metav1.Duration{Duration: time.Minute}},
	}}
}

func (s *testShoot) labelNamespace(ctx context.Context, key, value string) {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	Expect(s.sandbox.Seed.Patch(ctx, namespace, mergePatch(`{"metadata": {"labels": {"`+key+`": "`+value+`"}}}`))).To(Succeed())
}

// existingEtcd creates an Etcd that the webhook has not seen. The API server learns of a namespace's labels with a delay.
func (s *testShoot) existingEtcd(ctx context.Context, etcd *druidcorev1alpha1.Etcd) {
	GinkgoHelper()
	s.labelNamespace(ctx, "seed.gardener.cloud/provider", "another-cloud")
	Eventually(ctx, func(ctx context.Context) (string, error) {
		probe := s.etcd("etcd-events")
		err := s.sandbox.Seed.Create(ctx, probe, client.DryRunAll)
		return probe.Spec.StorageCapacity.String(), err
	}).Should(Equal("25Gi"))
	Expect(s.sandbox.Seed.Create(ctx, etcd)).To(Succeed())
	s.labelNamespace(ctx, "seed.gardener.cloud/provider", "metal")
}

func haveVolume(class, capacity string) types.GomegaMatcher {
	return And(HaveField("Spec.StorageClass", HaveValue(Equal(class))), HaveField("Spec.StorageCapacity.String()", capacity))
}

func haveBackup(schedule string, period time.Duration) types.GomegaMatcher {
	return And(HaveField("Spec.Backup.FullSnapshotSchedule", HaveValue(Equal(schedule))), HaveField("Spec.Backup.DeltaSnapshotPeriod.Duration", period))
}

// expectDefaultEtcds needs a provider without settings for etcd.
func (s *testShoot) expectDefaultEtcds(ctx context.Context) {
	By("giving the protection back when eviction has been switched off")
	evictable := s.etcd("etcd-events")
	evictable.Annotations, evictable.Spec.Annotations = map[string]string{unprotected: "true"}, map[string]string{evictionAllowed: "true"}
	s.existingEtcd(ctx, evictable)
	Eventually(ctx, func(ctx context.Context) (*druidcorev1alpha1.Etcd, error) {
		return evictable, s.sandbox.Seed.Patch(ctx, evictable, mergePatch(`{"metadata": {"labels": {"touched": "true"}}}`))
	}).Should(And(HaveField("Annotations", BeEmpty()), HaveField("Spec.Annotations", BeEmpty())))

	By("leaving it off where an operator lifted it by hand")
	main := s.etcd("etcd-main")
	main.Annotations = map[string]string{unprotected: "true"}
	Expect(createMutated(ctx, s.sandbox.Seed, main)).To(And(
		haveVolume("gardener.cloud-fast", "16Gi"), haveBackup("0 3 * * *", time.Minute), HaveField("Annotations", HaveKey(unprotected))))
}

var _ = Describe("The seedprovider webhook", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) {
		s = newShoot(ctx, landscape, example())
		s.labelNamespace(ctx, "shoot.gardener.cloud/provider", "another-cloud")
	})
	beEvictable := And(HaveField("Annotations", HaveKeyWithValue(unprotected, "true")), HaveField("Spec.Annotations", HaveKeyWithValue(evictionAllowed, "true")))

	It("gives new etcds the operator's settings, whatever the shoot's provider", func(ctx SpecContext) {
		Expect(createMutated(ctx, landscape.Seed, s.etcd("etcd-main"))).To(And(haveVolume("local", "32Gi"), haveBackup("0 */2 * * *", 5*time.Minute), beEvictable))
		Expect(createMutated(ctx, landscape.Seed, s.etcd("etcd-events"))).To(And(haveVolume("cheap", "16Gi"), haveBackup("0 3 * * *", time.Minute), beEvictable))
	})

	DescribeTable("never changes the volume of an existing", func(ctx SpecContext, name string) {
		etcd := s.etcd(name)
		etcd.Spec.StorageClass, etcd.Spec.StorageCapacity = new("older"), new(resource.MustParse("10Gi"))
		s.existingEtcd(ctx, etcd)
		Eventually(ctx, func(ctx context.Context) (*druidcorev1alpha1.Etcd, error) {
			return etcd, landscape.Seed.Patch(ctx, etcd, mergePatch(`{"spec": {"storageClass": "gardener.cloud-fast", "storageCapacity": "25Gi"}}`))
		}).Should(And(haveVolume("older", "10Gi"), beEvictable))
	},
		Entry(nil, "etcd-main"),
		Entry(nil, "etcd-events"),
	)
})
