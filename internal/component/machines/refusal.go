package machines

import (
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// refusalPhrase is in every report of a pool whose size, image or layout metal-api refuses.
const refusalPhrase = " can get no server: "

// Refusal returns the words that precede the reason for refusing a pool.
func Refusal(pool string) string { return "pool " + pool + refusalPhrase }

// HasRefusedPool reports whether the Shoot's status names a refused pool that no edit can have corrected since. A seed
// that is down leaves the status as it was, so an edit that it has not seen counts as a correction, unless it keeps a refused size.
func HasRefusedPool(object *gardencorev1beta1.Shoot) bool {
	reports := func(text string) bool {
		return slices.ContainsFunc(object.Status.LastErrors, func(e gardencorev1beta1.LastError) bool { return strings.Contains(e.Description, text) })
	}
	if object.Generation == object.Status.ObservedGeneration {
		return reports(refusalPhrase)
	}
	return slices.ContainsFunc(object.Spec.Provider.Workers, func(pool gardencorev1beta1.Worker) bool {
		return reports(field.Invalid(field.NewPath("machine", "type"), pool.Machine.Type, Refusal(pool.Name)).Error())
	})
}
