package gardenlet

import (
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("An extension's status after a request", func() {
	var worker *extensionsv1alpha1.Worker
	start := time.Now()

	BeforeEach(func() { worker = &extensionsv1alpha1.Worker{} })

	It("is believed at once if the resource was new or at rest", func() {
		Expect(doubtAfter(worker).lasts(worker, start)).To(BeFalse())
		worker.Status.LastOperation = &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateSucceeded}
		Expect(doubtAfter(worker).lasts(worker, start)).To(BeFalse())
	})

	It("is doubted after an error, until the provider has had the request for a while", func() {
		worker.Status.LastOperation = &gardencorev1beta1.LastOperation{State: gardencorev1beta1.LastOperationStateError}
		doubt := doubtAfter(worker)
		worker.Annotations = map[string]string{v1beta1constants.GardenerOperation: v1beta1constants.GardenerOperationReconcile}
		Expect(doubt.lasts(worker, start)).To(BeTrue())

		worker.Annotations = nil
		Expect(doubt.lasts(worker, start.Add(time.Minute))).To(BeTrue())
		Expect(doubt.lasts(worker, start.Add(time.Minute+doubtTime))).To(BeFalse())
	})
})
