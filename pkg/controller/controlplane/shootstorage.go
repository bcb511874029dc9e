package controlplane

import (
	"context"
	"fmt"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

const annotationProvisionedBy = "pv.kubernetes.io/provisioned-by"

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
		events.For(a.recorder, controlPlane).Warn(events.UnknownDefaultStorageClass, controlPlane.Name,
			"customDefaultStorageClass.className %.253q is not a class that the provider deploys, so none of those is the default", custom.ClassName)
	}
	if f.KeepsLocalVolumes {
		events.For(a.recorder, controlPlane).Warn(events.LocalVolumesRemain, controlPlane.Name,
			"csi-lvm is disabled, but keeps running until its last PersistentVolume is deleted")
	}
	if f.keepsDurosVolumes {
		events.For(a.recorder, controlPlane).Warn(events.DurosVolumesRemain, controlPlane.Name,
			"Duros is disabled, but keeps running until its last PersistentVolume and VolumeSnapshotContent are deleted")
	}
}
