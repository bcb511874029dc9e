// Package predecessor answers gardenlet in the place of an extension that ran before this one.
package predecessor

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Disabled are the values with which the provider leaves all shoots to a predecessor. Its webhooks still run: the
// sandbox has no other machine driver than ours.
const Disabled = "disableControllers: [infrastructure, controlplane, worker, healthcheck]"

const operationAnnotation = "gardener.cloud/operation"

// During runs gardenlet's flow in the background, calls answers meanwhile, and expects the flow to succeed.
func During(ctx context.Context, flow func(context.Context) error, answers func(context.Context)) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- flow(ctx) }()
	answers(ctx)
	Expect(<-result).To(Succeed())
}

// Answer waits for a request, does the work, and reports success with the status that the work has set.
func Answer(ctx context.Context, seed client.Client, key client.ObjectKey, object extensionsv1alpha1.Object, finalizer string, work func()) {
	GinkgoHelper()
	Eventually(ctx, func(ctx context.Context) (map[string]string, error) {
		err := seed.Get(ctx, key, object)
		return object.GetAnnotations(), err
	}).Should(HaveKey(operationAnnotation))

	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	delete(object.GetAnnotations(), operationAnnotation)
	object.SetFinalizers([]string{"extensions.gardener.cloud/" + finalizer})
	Expect(seed.Patch(ctx, object, patch)).To(Succeed())

	patch = client.MergeFrom(object.DeepCopyObject().(client.Object))
	work()
	object.GetExtensionStatus().SetObservedGeneration(object.GetGeneration())
	object.GetExtensionStatus().SetLastOperation(&gardencorev1beta1.LastOperation{
		Type: gardencorev1beta1.LastOperationTypeReconcile, State: gardencorev1beta1.LastOperationStateSucceeded,
		Description: "Reconciled by the predecessor", Progress: 100, LastUpdateTime: metav1.Now(),
	})
	Expect(seed.Status().Patch(ctx, object, patch)).To(Succeed())
}
