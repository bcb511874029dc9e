package controlplane

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/journal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const annotationProvisionedBy = "pv.kubernetes.io/provisioned-by"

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
	volumes := &metav1.PartialObjectMetadataList{}
	volumes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeList"))
	if err := shootClient.List(ctx, volumes); err != nil {
		return false, fmt.Errorf("looking for csi-lvm's volumes: %w", err)
	}
	return slices.ContainsFunc(volumes.Items, func(volume metav1.PartialObjectMetadata) bool {
		return volume.Annotations[annotationProvisionedBy] == csilvm.Provisioner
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
}
