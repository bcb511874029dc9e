// Package errorcode makes errors that carry one of Gardener's error codes.
package errorcode

import (
	"fmt"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Errorf is fmt.Errorf for an error with the given code.
func Errorf(code gardencorev1beta1.ErrorCode, format string, args ...any) error {
	return v1beta1helper.NewErrorWithCodes(fmt.Errorf(format, args...), code)
}

// Configurationf is fmt.Errorf for a mistake that only an edit can mend. Gardener does not retry it.
func Configurationf(format string, args ...any) error {
	return Errorf(gardencorev1beta1.ErrorConfigurationProblem, format, args...)
}

// Configuration joins field errors into one error with the code of Configurationf. It returns nil for none.
func Configuration(errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return Configurationf("%s", errs.ToAggregate())
}

// IsConfiguration reports whether the error has the code of Configurationf.
func IsConfiguration(err error) bool {
	return slices.Contains(v1beta1helper.ExtractErrorCodes(err), gardencorev1beta1.ErrorConfigurationProblem)
}
