package predicates_test

import (
	"context"

	extensionsinfrastructure "github.com/gardener/gardener/extensions/pkg/controller/infrastructure"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/predicates"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

// countingClient counts the reads of single objects.
type countingClient struct {
	client.Client

	reads int
}

func (c *countingClient) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	c.reads++
	return c.Client.Get(ctx, key, object, options...)
}

var _ = Describe("The default predicates", func() {
	DescribeTable("decide as Gardener's do, and read the Cluster only for a requested reconcile", func(ctx SpecContext, shootState, operation string, reconciles bool) {
		cluster := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: fixture.Namespace}}
		cluster.Spec.CloudProfile.Raw = fixture.Example("cloudprofile.yaml", "CloudProfile")
		cluster.Spec.Shoot.Raw = fixture.Example("shoot.yaml", "Shoot").With("/status/lastOperation/state = " + shootState)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fixture.Namespace, Labels: map[string]string{"gardener.cloud/role": "shoot"}}}
		seed := &countingClient{Client: inmemory.Client(cluster, namespace)}
		mgr := &inmemory.Manager{Client: seed}
		object := &extensionsv1alpha1.Infrastructure{ObjectMeta: metav1.ObjectMeta{
			Namespace: fixture.Namespace, Annotations: map[string]string{"gardener.cloud/operation": operation},
		}}
		update := event.UpdateEvent{ObjectOld: object, ObjectNew: object}

		ours, gardeners := predicates.Default(ctx, mgr, false), extensionsinfrastructure.DefaultPredicates(ctx, mgr, false)
		Expect(predicate.And(ours...).Update(update)).To(Equal(reconciles))
		hasReadCluster := seed.reads > 0
		Expect(hasReadCluster).To(Equal(operation != ""))
		Expect(predicate.And(gardeners...).Update(update)).To(Equal(reconciles))
		Expect(ours).To(HaveLen(len(gardeners)), "Gardener has added or removed a default predicate")
	},
		Entry("a requested reconcile", "Processing", "reconcile", true),
		Entry("a requested reconcile of a failed shoot", "Failed", "reconcile", false),
		Entry("a write of the status", "Processing", "", false),
	)
})
