package seedprovider_test

import (
	"context"
	"time"

	druidcorev1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/seedprovider"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

const (
	evictionAllowed = "metal-stack.io/csi-driver-lvm.is-eviction-allowed"
	unprotected     = "druid.gardener.cloud/disable-etcd-component-protection"
)

// etcd returns an Etcd as gardenlet writes it.
func etcd(name string) *druidcorev1alpha1.Etcd {
	return &druidcorev1alpha1.Etcd{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: druidcorev1alpha1.EtcdSpec{
		StorageClass:    new("gardener.cloud-fast"),
		StorageCapacity: new(resource.MustParse("25Gi")),
		Backup:          druidcorev1alpha1.BackupSpec{FullSnapshotSchedule: new("0 3 * * *"), DeltaSnapshotPeriod: &metav1.Duration{Duration: time.Minute}},
	}}
}

func newWebhook(config configv1alpha1.ETCD) (*extensionswebhook.Webhook, error) {
	return seedprovider.New(&inmemory.Manager{Client: inmemory.Client()}, config)
}

func admit(ctx context.Context, config configv1alpha1.ETCD, object, old *druidcorev1alpha1.Etcd) (*druidcorev1alpha1.Etcd, error) {
	GinkgoHelper()
	webhook, err := newWebhook(config)
	Expect(err).NotTo(HaveOccurred())
	return inmemory.Admit(ctx, webhook, object, old)
}

func haveVolume(class, capacity string) OmegaMatcher {
	return And(HaveField("Spec.StorageClass", HaveValue(Equal(class))), HaveField("Spec.StorageCapacity.String()", capacity))
}

func haveBackup(schedule string, period time.Duration) OmegaMatcher {
	return And(HaveField("Spec.Backup.FullSnapshotSchedule", HaveValue(Equal(schedule))), HaveField("Spec.Backup.DeltaSnapshotPeriod.Duration", period))
}

var _ = Describe("The webhook for Etcds", func() {
	var unset configv1alpha1.ETCD
	configured := configv1alpha1.ETCD{
		Storage:           configv1alpha1.ETCDStorage{ClassName: new("local"), EventsClassName: "cheap", Capacity: new(resource.MustParse("32Gi"))},
		Backup:            configv1alpha1.ETCDBackup{Schedule: new("0 */2 * * *"), DeltaSnapshotPeriod: new("5m")},
		IsEvictionAllowed: true,
	}
	beEvictable := And(HaveField("Annotations", HaveKeyWithValue(unprotected, "true")), HaveField("Spec.Annotations", HaveKeyWithValue(evictionAllowed, "true")))

	It("selects namespaces by the seed's provider, whatever the shoot's is", func() {
		Expect(newWebhook(unset)).To(HaveField("NamespaceSelector.MatchExpressions",
			ConsistOf(And(HaveField("Key", "seed.gardener.cloud/provider"), HaveField("Values", ConsistOf("metal"))))))
	})

	It("gives new Etcds the operator's settings", func(ctx SpecContext) {
		Expect(admit(ctx, configured, etcd("etcd-main"), nil)).To(And(haveVolume("local", "32Gi"), haveBackup("0 */2 * * *", 5*time.Minute), beEvictable))
		Expect(admit(ctx, configured, etcd("etcd-events"), nil)).To(And(haveVolume("cheap", "16Gi"), haveBackup("0 3 * * *", time.Minute), beEvictable))
	})

	DescribeTable("sets only the default capacity if the settings are", func(ctx SpecContext, config configv1alpha1.ETCD) {
		Expect(admit(ctx, config, etcd("etcd-main"), nil)).To(And(
			haveVolume("gardener.cloud-fast", "16Gi"), haveBackup("0 3 * * *", time.Minute), HaveField("Annotations", BeEmpty())))
	},
		Entry("absent", unset),
		Entry("empty", configv1alpha1.ETCD{
			Storage: configv1alpha1.ETCDStorage{ClassName: new("")}, Backup: configv1alpha1.ETCDBackup{Schedule: new(""), DeltaSnapshotPeriod: new("")},
		}),
	)

	DescribeTable("never changes the volume of an existing", func(ctx SpecContext, name string) {
		old := etcd(name)
		old.Spec.StorageClass, old.Spec.StorageCapacity = new("older"), new(resource.MustParse("10Gi"))
		Expect(admit(ctx, configured, etcd(name), old)).To(And(haveVolume("older", "10Gi"), beEvictable))
	},
		Entry(nil, "etcd-main"),
		Entry(nil, "etcd-events"),
	)

	It("restores etcd-druid's protection when eviction has been switched off", func(ctx SpecContext) {
		evictable, err := admit(ctx, configured, etcd("etcd-events"), nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(admit(ctx, unset, evictable, evictable)).To(And(HaveField("Annotations", BeEmpty()), HaveField("Spec.Annotations", BeEmpty())))
	})

	It("leaves the protection off where an operator has lifted it by hand", func(ctx SpecContext) {
		lifted := etcd("etcd-main")
		lifted.Annotations = map[string]string{unprotected: "true"}
		Expect(admit(ctx, unset, lifted, lifted)).To(HaveField("Annotations", HaveKey(unprotected)))
	})

	It("names a snapshot period that is no duration", func() {
		Expect(newWebhook(configv1alpha1.ETCD{Backup: configv1alpha1.ETCDBackup{DeltaSnapshotPeriod: new("often")}})).Error().To(
			MatchError(ContainSubstring("etcd.backup.deltaSnapshotPeriod")))
	})
})
