package controlplane

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

const annotationProvisionedBy = "pv.kubernetes.io/provisioned-by"

func (r *reconciliation) listVolumes(ctx context.Context) ([]corev1.PersistentVolume, error) {
	shootClient, err := r.shootClient()
	if err != nil {
		return nil, err
	}
	volumes := &corev1.PersistentVolumeList{}
	if err := shootClient.List(ctx, volumes); err != nil {
		return nil, fmt.Errorf("listing the shoot's PersistentVolumes: %w", err)
	}
	return volumes.Items, nil
}

// hasVolumesOf also counts a CSI driver's volumes that were written by hand.
func hasVolumesOf(volumes []corev1.PersistentVolume, provisioner string) bool {
	return slices.ContainsFunc(volumes, func(volume corev1.PersistentVolume) bool {
		return volume.Annotations[annotationProvisionedBy] == provisioner || (volume.Spec.CSI != nil && volume.Spec.CSI.Driver == provisioner)
	})
}

// reportStorage writes events for outcomes that are no error, but may not be what the shoot's owner meant.
func (r *reconciliation) reportStorage() {
	recorder := events.For(r.recorder, r.controlPlane)
	if custom := r.values.Shoot.ControlPlane.CustomDefaultStorageClass; custom != nil && custom.ClassName != "" && r.values.Classes.Default == "" {
		recorder.Warn(events.UnknownDefaultStorageClass, r.controlPlane.Name,
			"customDefaultStorageClass.className %.253q is not a class that the provider deploys, so none of those is the default", custom.ClassName)
	}
	if r.values.KeepsLocalVolumes {
		recorder.Warn(events.LocalVolumesRemain, r.controlPlane.Name,
			"csi-lvm is disabled, but keeps running until its last PersistentVolume is deleted")
	}
	if r.values.KeepsDurosVolumes {
		recorder.Warn(events.DurosVolumesRemain, r.controlPlane.Name,
			"Duros is disabled, but keeps running until its last PersistentVolume and VolumeSnapshotContent are deleted")
	}
}
