package apiserver

import (
	"cmp"
	"context"
	"slices"

	gardencorevalidation "github.com/gardener/gardener/pkg/api/core/validation"
	gardencore "github.com/gardener/gardener/pkg/apis/core"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	shootregistry "github.com/gardener/gardener/pkg/apiserver/registry/core/shoot"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateUpdate takes an update that was derived from the stored Shoot through Gardener's registry.
func ValidateUpdate(updated, stored *gardencorev1beta1.Shoot) field.ErrorList {
	return Check(func() field.ErrorList {
		running := *stored
		TakeAsRunning(&running)
		shoot, old := Internal(updated), Internal(&running)
		if errs := slices.Concat(UnboundedNumbers(shoot), UnboundedNumbers(old)); len(errs) > 0 {
			return errs
		}
		// The garden has filled in the profile's reference at the creation, and an update keeps that.
		gardenerutils.SyncCloudProfileFields(nil, old)
		if equality.Semantic.DeepEqual(updated.Spec.CloudProfile, stored.Spec.CloudProfile) {
			shoot.Spec.CloudProfile = old.Spec.CloudProfile.DeepCopy()
		}
		for _, s := range []*gardencore.Shoot{shoot, old} {
			CompleteMetadata(&s.ObjectMeta, true)
			s.ResourceVersion, s.Spec.SeedName = "1", nil
		}
		shootregistry.SyncDNSProviderCredentials(old)
		shootregistry.NewStrategy(0).PrepareForUpdate(context.Background(), shoot, old)
		return gardencorevalidation.ValidateShootUpdate(shoot, old)
	})
}

// TakeAsRunning gives a Shoot from a file the last operation without which Gardener starts no rotation.
func TakeAsRunning(shoot *gardencorev1beta1.Shoot) {
	shoot.Status.LastOperation = cmp.Or(shoot.Status.LastOperation, &gardencorev1beta1.LastOperation{
		Type: gardencorev1beta1.LastOperationTypeReconcile, State: gardencorev1beta1.LastOperationStateSucceeded,
	})
}

// CompleteMetadata stands in for kubectl and the API server.
func CompleteMetadata(meta *metav1.ObjectMeta, namespaced bool) {
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = meta.GenerateName + "xxxxx"
	}
	if meta.Namespace = cmp.Or(meta.Namespace, Namespace); !namespaced {
		meta.Namespace = ""
	}
	meta.ManagedFields = nil
}
