package gardenlet

import (
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = Describe("An extension's error", func() {
	var worker *extensionsv1alpha1.Worker

	BeforeEach(func() {
		worker = &extensionsv1alpha1.Worker{}
		worker.Annotations = map[string]string{v1beta1constants.GardenerTimestamp: "2026-01-01T12:00:00.5Z"}
		worker.Status.LastOperation = &gardencorev1beta1.LastOperation{
			State:          gardencorev1beta1.LastOperationStateError,
			LastUpdateTime: metav1.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC),
		}
		worker.Status.LastError = &gardencorev1beta1.LastError{
			Description: "no such size",
			Codes:       []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorConfigurationProblem},
		}
	})

	It("ends the wait, with its description and codes", func() {
		err := finalError(worker)
		Expect(err).To(MatchError("no such size [ERR_CONFIGURATION_PROBLEM]"))
		Expect(v1beta1helper.ExtractErrorCodes(err)).To(ConsistOf(gardencorev1beta1.ErrorConfigurationProblem))
	})

	DescribeTable("does not end the wait",
		func(change func()) {
			change()
			Expect(finalError(worker)).To(Succeed())
		},
		Entry("if Gardener would retry it", func() { worker.Status.LastError.Codes[0] = gardencorev1beta1.ErrorInfraResourcesDepleted }),
		Entry("if the request is still to be picked up", func() { worker.Annotations[v1beta1constants.GardenerOperation] = "reconcile" }),
		Entry("if it is older than the request", func() { worker.Annotations[v1beta1constants.GardenerTimestamp] = "2026-01-01T12:00:01Z" }),
		Entry("if it is a reconcile's, and a deletion was requested", func() { worker.DeletionTimestamp = new(metav1.Now()) }),
		Entry("if a new attempt is under way", func() { worker.Status.LastOperation.State = gardencorev1beta1.LastOperationStateProcessing }),
	)
})
