package gardenlet

import (
	"context"
	"errors"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var _ = DescribeTable("A step that fails once",
	func(ctx SpecContext, failure error, repeated bool) {
		outcomes := []error{fmt.Errorf("deploying: %w", failure), nil}
		err := retrying(func(context.Context) (err error) {
			err, outcomes = outcomes[0], outcomes[1:]
			return err
		})(ctx)
		Expect(err == nil).To(Equal(repeated))
	},
	Entry("is repeated after a conflict", apierrors.NewConflict(corev1.Resource("secrets"), "ca", errors.New("modified")), true),
	Entry("is repeated after a silent webhook", errors.New(`failed calling webhook "a": context deadline exceeded`), true),
	Entry("ends with a refusal", errors.New(`admission webhook "a" denied the request`), false),
)
