package impact

import (
	"slices"
	"strings"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// requestsFor returns the operations that an edit asks Gardener for, as far as they concern one pool. Rotations change
// the pool's hash. Rollouts replace its machines whatever the hash.
func requestsFor(pool string, before, after *gardencorev1beta1.Shoot) (rotations, rollouts []Cause) {
	for _, annotation := range []string{v1beta1constants.GardenerOperation, v1beta1constants.GardenerMaintenanceOperation} {
		for _, operation := range operationsIn(after, annotation) {
			cause := Cause{Field: annotationPath(annotation), To: operation}
			name, list, _ := strings.Cut(operation, "=")
			pools := strings.Split(list, ",")
			switch {
			case hasAlready(before, annotation, operation):
			case name == v1beta1constants.OperationRolloutWorkers && (list == "*" || slices.Contains(pools, pool)):
				rollouts = append(rollouts, cause)
			case name == v1beta1constants.OperationRotateRolloutWorkers && slices.Contains(pools, pool), shoot.StartsRotation(name):
				rotations = append(rotations, cause)
			}
		}
	}
	return rotations, rollouts
}

// AsksForMaintenance reports whether an edit asks Gardener for a maintenance at once.
func AsksForMaintenance(before, after *gardencorev1beta1.Shoot) bool {
	const annotation, operation = v1beta1constants.GardenerOperation, v1beta1constants.ShootOperationMaintain
	return slices.Contains(operationsIn(after, annotation), operation) && !hasAlready(before, annotation, operation)
}

// WaitsForWindow reports whether Gardener holds an edit's change back until the shoot's maintenance window.
func WaitsForWindow(before, after *gardencorev1beta1.Shoot, change Change) bool {
	isOther := func(cause Cause) bool {
		return cause.Field != annotationPath(v1beta1constants.GardenerMaintenanceOperation)
	}
	if len(change.Causes) > 0 && !slices.ContainsFunc(change.Causes, isOther) {
		return true
	}
	startsReconcile := len(operationsIn(after, v1beta1constants.GardenerOperation)) > 0 || len(hibernationCauses(before, after)) > 0
	return v1beta1helper.ShootConfinesSpecUpdateRollout(after.Spec.Maintenance) && !startsReconcile
}

// hasAlready reports whether the garden already has the operation. An old Shoot from a user's file does not count:
// Gardener has removed the operation since, so each apply requests it again.
func hasAlready(before *gardencorev1beta1.Shoot, annotation, operation string) bool {
	return !before.CreationTimestamp.IsZero() && slices.Contains(operationsIn(before, annotation), operation)
}

func operationsIn(shoot *gardencorev1beta1.Shoot, annotation string) []string {
	return utils.SplitAndTrimString(shoot.Annotations[annotation], v1beta1constants.GardenerOperationsSeparator)
}

func annotationPath(key string) string {
	return field.NewPath("metadata", "annotations").Key(key).String()
}
