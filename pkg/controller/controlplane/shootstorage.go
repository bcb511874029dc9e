package controlplane

import (
	"context"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/journal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const annotationProvisionedBy = "pv.kubernetes.io/provisioned-by"

// gatherSuccessors finds the extensions that take over the storage which the shoot has disabled here.
func (a *actuator) gatherSuccessors(ctx context.Context, f *facts, cluster *extensionscontroller.Cluster) (err error) {
	gates := f.Shoot.ControlPlane.FeatureGates
	if ptr.Deref(gates.DisableCsiLvm, false) {
		if f.HasLocalSuccessor, err = shoot.GetsExtension(ctx, a.seed, cluster, csilvm.Successor); err != nil {
			return err
		}
	}
	if ptr.Deref(gates.DisableDuros, false) {
		f.HasDurosSuccessor, err = shoot.GetsExtension(ctx, a.seed, cluster, duros.Successor)
	}
	return err
}

// deployLocalStorage writes the ManagedResource that the generic actuator deletes and migrates. The generic actuator would
// have it overwrite all annotations. That takes the revision off csi-lvm's Deployment, whose generation then rises, which
// counts as unhealthy and starts the next apply.
func (a *actuator) deployLocalStorage(ctx context.Context, f *facts) error {
	data, err := managed.Data(a.seed.Scheme(), f.StorageObjects())
	if err != nil {
		return err
	}
	const prefixesSecret, class, keepsObjects, overwritesAnnotations = false, "", false, false
	if err := managedresources.Create(ctx, a.seed, f.Shoot.Namespace, genericactuator.StorageClassesChartResourceName, nil, prefixesSecret, class, data,
		new(keepsObjects), map[string]string{v1beta1constants.ShootNoCleanup: "true"}, new(overwritesAnnotations)); err != nil {
		return fmt.Errorf("deploying csi-lvm: %w", err)
	}
	return nil
}

// keepsLocalVolumes reports whether csi-lvm must stay although it is disabled. Without it, its volumes would be empty
// after the next reboot.
func (a *actuator) keepsLocalVolumes(ctx context.Context, f *facts) (bool, error) {
	if f.Classes.Local {
		return false, nil
	}
	resource := &resourcesv1alpha1.ManagedResource{}
	if err := a.seed.Get(ctx, client.ObjectKey{Namespace: f.Shoot.Namespace, Name: genericactuator.StorageClassesChartResourceName}, resource); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	deployed := slices.ContainsFunc(resource.Status.Resources, func(object resourcesv1alpha1.ObjectReference) bool { return object.Name == csilvm.ReviverName })
	if !deployed || f.windingDown {
		return deployed, nil
	}

	shootClient, err := shoot.NewClient(ctx, a.seed, f.Shoot.Namespace)
	if err != nil {
		return false, err
	}
	return hasVolumesOf(ctx, shootClient, csilvm.Provisioner)
}

// hasVolumesOf also counts a CSI driver's volumes that were written by hand.
func hasVolumesOf(ctx context.Context, shootClient client.Reader, provisioner string) (bool, error) {
	volumes := &corev1.PersistentVolumeList{}
	if err := shootClient.List(ctx, volumes); err != nil {
		return false, fmt.Errorf("looking for volumes of %s: %w", provisioner, err)
	}
	return slices.ContainsFunc(volumes.Items, func(volume corev1.PersistentVolume) bool {
		return volume.Annotations[annotationProvisionedBy] == provisioner || (volume.Spec.CSI != nil && volume.Spec.CSI.Driver == provisioner)
	}), nil
}

// reportStorage tells of outcomes that are no error, but may not be what the shoot's owner meant.
func (a *actuator) reportStorage(controlPlane *extensionsv1alpha1.ControlPlane, f *facts) {
	if custom := f.Shoot.ControlPlane.CustomDefaultStorageClass; custom != nil && custom.ClassName != "" && f.Classes.Default == "" {
		journal.For(a.recorder, controlPlane).Warn(journal.UnknownDefaultStorageClass, controlPlane.Name,
			"customDefaultStorageClass.className %.253q is not a class that the provider deploys, so none of those is the default", custom.ClassName)
	}
	if f.KeepsLocalVolumes {
		journal.For(a.recorder, controlPlane).Warn(journal.LocalVolumesRemain, controlPlane.Name,
			"csi-lvm is disabled, but keeps running until its last PersistentVolume is deleted")
	}
	if f.keepsDurosVolumes {
		journal.For(a.recorder, controlPlane).Warn(journal.DurosVolumesRemain, controlPlane.Name,
			"Duros is disabled, but keeps running until its last PersistentVolume is deleted")
	}
}
