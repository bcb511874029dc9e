package validation

import (
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"
	featuresvalidation "github.com/gardener/gardener/pkg/utils/validation/features"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func isKnownAccess(access metalv1alpha1.NetworkAccessType) bool {
	return slices.Contains(shoot.AccessTypes(), access)
}

func (s *decodedShoot) checkControlPlane(r *Report) {
	path, config := controlPlanePath(), s.controlPlane
	// The controller makes the same checks. Those of the isolation need the partition, and a known access type.
	resolved := &shoot.Shoot{Owner: metal.Owner{PartitionID: s.infrastructure.PartitionID}, Firewall: s.infrastructure.Firewall, ControlPlane: config}
	if access := ptr.Deref(config.NetworkAccessType, metalv1alpha1.NetworkAccessBaseline); !isKnownAccess(access) {
		r.Add(field.NotSupported(path.Child("networkAccessType"), string(access), shoot.AccessTypes()))
	} else if s.offer != nil {
		resolved.Installation = s.offer.MetalControlPlane
	}
	r.Add(controlplane.Validate(resolved)...)

	if ccm := config.CloudControllerManager; ccm != nil {
		r.checkFeatureGates(path.Child("cloudControllerManager", "featureGates"), ccm.FeatureGates, s.Spec.Kubernetes.Version)
	}
	if custom := config.CustomDefaultStorageClass; custom != nil && custom.ClassName != "" {
		r.checkDefaultClass(path.Child("customDefaultStorageClass", "className"), custom.ClassName, config.FeatureGates)
	}
}

func (r *Report) checkFeatureGates(path *field.Path, gates map[string]bool, kubernetesVersion string) {
	if _, err := semver.NewVersion(kubernetesVersion); err != nil {
		return // Gardener reports a malformed version.
	}
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		r.Add(featuresvalidation.ValidateFeatureGates(map[string]bool{name: gates[name]}, kubernetesVersion, path)...)
	}
}

// checkDefaultClass cannot confirm a Duros class: only the seed's configuration lists those.
func (r *Report) checkDefaultClass(path *field.Path, name string, features metalv1alpha1.ControlPlaneFeatures) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		r.Add(field.Invalid(path, name, "must be the name of a StorageClass, in lower-case letters, digits, '-' and '.'"))
	} else if name == csilvm.ClassName && ptr.Deref(features.DisableCsiLvm, false) {
		r.Add(field.Invalid(path, name, "featureGates.disableCsiLvm removes this class"))
	}
}
