package shoot_test

import (
	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// holding returns the names of the phase's predicates that are true.
func holding(p shoot.Phase) (names []string) {
	for name, holds := range map[string]bool{
		"WantsHibernation": p.WantsHibernation(), "IsHibernated": p.IsHibernated(), "WasHibernated": p.WasHibernated(),
		"IsHibernatedOrWaking": p.IsHibernatedOrWaking(), "IsDeletingOrMigrating": p.IsDeletingOrMigrating(), "IsShuttingDown": p.IsShuttingDown(),
	} {
		if holds {
			names = append(names, name)
		}
	}
	return names
}

var _ = Describe("A shoot's phase", func() {
	DescribeTable("is, while it is", func(enabled, hibernated bool, operation string, expected ...string) {
		object := &gardencorev1beta1.Shoot{}
		object.Spec.Hibernation, object.Status.IsHibernated = &gardencorev1beta1.Hibernation{Enabled: &enabled}, hibernated
		object.Status.LastOperation = &gardencorev1beta1.LastOperation{Type: gardencorev1beta1.LastOperationType(operation)}
		if operation == "Delete" {
			object.DeletionTimestamp = new(metav1.Now())
		}
		phase := shoot.PhaseOf(object)
		Expect(holding(phase)).To(ConsistOf(expected))

		By("agreeing with Gardener's library, which decides the replicas")
		cluster := &extensionscontroller.Cluster{Shoot: object}
		Expect(phase.WantsHibernation()).To(Equal(extensionscontroller.IsHibernationEnabled(cluster)))
		Expect(phase.IsHibernated()).To(Equal(extensionscontroller.IsHibernated(cluster)))
	},
		Entry("running", false, false, "Reconcile"),
		Entry("restored in another seed", false, false, "Restore"),
		Entry("going into hibernation", true, false, "Reconcile", "WantsHibernation", "IsHibernatedOrWaking", "IsShuttingDown"),
		Entry("hibernated", true, true, "Reconcile", "WantsHibernation", "IsHibernated", "WasHibernated", "IsHibernatedOrWaking", "IsShuttingDown"),
		Entry("waking up", false, true, "Reconcile", "WasHibernated", "IsHibernatedOrWaking"),
		Entry("deleted", false, false, "Delete", "IsDeletingOrMigrating", "IsShuttingDown"),
		Entry("migrated", false, false, "Migrate", "IsDeletingOrMigrating", "IsShuttingDown"),
		Entry("deleted in hibernation", true, true, "Delete",
			"WantsHibernation", "IsHibernated", "WasHibernated", "IsHibernatedOrWaking", "IsDeletingOrMigrating", "IsShuttingDown"),
	)

	It("is running for a new Shoot, and for a Cluster without one", func() {
		Expect(holding(shoot.PhaseOf(&gardencorev1beta1.Shoot{}))).To(BeEmpty())
		Expect(holding(shoot.PhaseOf(nil))).To(BeEmpty())
	})
})
