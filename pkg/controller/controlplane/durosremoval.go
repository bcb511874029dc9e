package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationClassesToRemove on the ControlPlane lists the Duros classes that are still to be deleted, with their driver.
// duros-controller removes nothing, and a class that stayed would make volumes that fail when the driver's token expires.
const annotationClassesToRemove = metalv1alpha1.GroupName + "/duros-classes-to-remove"

func (r *reconciliation) isDurosDeployed() bool {
	return r.liveDuros != nil || r.controlPlane.Annotations[annotationClassesToRemove] != ""
}

// removesDuros holds once a disabled Duros has no volumes left.
func (r *reconciliation) removesDuros() bool {
	return r.values.Shoot.DisablesDuros() && !r.values.HasDurosSuccessor && r.isDurosDeployed() && !r.values.KeepsDurosVolumes
}

// hasDurosVolumes asks the shoot even if the seed has no Duros resource. After a migration, only the shoot knows its volumes.
func (r *reconciliation) hasDurosVolumes(ctx context.Context, isOffered bool) (bool, error) {
	if r.phase.IsShuttingDown() || (!r.isDurosDeployed() && !isOffered) {
		return r.isDurosDeployed(), nil
	}
	volumes, err := r.volumes()
	if err != nil {
		return false, err
	}
	return r.usesDuros(ctx, volumes)
}

// usesDuros counts snapshots too, which only the driver can delete from the storage.
func (r *reconciliation) usesDuros(ctx context.Context, volumes []corev1.PersistentVolume) (bool, error) {
	if hasVolumesOf(volumes, durosv1.CSIDriver) {
		return true, nil
	}
	shootClient, err := r.shootClient()
	if err != nil {
		return false, err
	}
	snapshots := &unstructured.UnstructuredList{}
	snapshots.SetGroupVersionKind(schema.GroupVersionKind{Group: duros.SnapshotGroup, Version: "v1", Kind: "VolumeSnapshotContentList"})
	// A new shoot does not have the kind yet.
	if err := shootClient.List(ctx, snapshots); err != nil && !meta.IsNoMatchError(err) {
		return false, fmt.Errorf("looking for Duros' snapshots: %w", err)
	}
	return slices.ContainsFunc(snapshots.Items, func(snapshot unstructured.Unstructured) bool {
		driver, _, _ := unstructured.NestedString(snapshot.Object, "spec", "driver")
		return driver == durosv1.CSIDriver
	}), nil
}

// beginDurosRemoval records the classes, since the next step deletes the Duros resource that names them.
func (r *reconciliation) beginDurosRemoval(ctx context.Context) error {
	switch {
	case r.phase.IsShuttingDown():
		return nil
	case !r.removesDuros():
		return r.recordClasses(ctx, annotationClassesToRemove, nil)
	}
	names := r.recordedClasses(annotationClassesToRemove)
	if r.liveDuros != nil {
		for _, class := range r.liveDuros.Spec.StorageClasses {
			names.Insert(class.Name)
		}
	}
	return r.recordClasses(ctx, annotationClassesToRemove, sets.List(names))
}

// finishDurosRemoval deletes the classes and the driver, once no pod of duros-controller can put them back. Its Deployment goes after the pods.
func (r *reconciliation) finishDurosRemoval(ctx context.Context) error {
	if !r.removesDuros() {
		return nil
	}
	if err := waitFor(ctx, "the Duros resource and "+duros.Name+" to go", func(ctx context.Context) (bool, error) {
		resource, err := duros.Get(ctx, r.seed, r.controlPlane.Namespace)
		return resource == nil && apierrors.IsNotFound(r.seed.Get(ctx, r.key(duros.Name), &appsv1.Deployment{})), err
	}); err != nil {
		return err
	}

	shootClient, err := r.shootClient()
	if err != nil {
		return err
	}
	var classes []client.Object
	for _, name := range sets.List(r.recordedClasses(annotationClassesToRemove)) {
		classes = append(classes, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	if err := kubernetesutils.DeleteObjects(ctx, shootClient, classes...); err != nil {
		return fmt.Errorf("deleting Duros' StorageClasses: %w", err)
	}
	// The volumes are listed again, because one may have been created before the classes were deleted. If so, the
	// reconcile fails, and its retry deploys Duros again.
	volumes, err := r.listVolumes(ctx)
	if err != nil {
		return err
	}
	if remain, err := r.usesDuros(ctx, volumes); err != nil {
		return err
	} else if remain {
		return errors.New("a Duros volume or snapshot was created while Duros was being removed")
	}
	if err := kubernetesutils.DeleteObjects(ctx, shootClient, duros.Driver()...); err != nil {
		return fmt.Errorf("deleting Duros' CSI driver: %w", err)
	}
	return r.recordClasses(ctx, annotationClassesToRemove, nil)
}

// deleteOwnDurosController deletes our Deployment, once the resource manager would not put it back.
func (r *reconciliation) deleteOwnDurosController(ctx context.Context) error {
	deployment := &appsv1.Deployment{}
	if err := r.seed.Get(ctx, r.key(duros.Name), deployment); err != nil || !duros.IsOurs(deployment) {
		return client.IgnoreNotFound(err)
	}
	const name = genericactuator.ControlPlaneSeedChartResourceName
	if err := waitFor(ctx, "ManagedResource "+name+" to release "+duros.Name, func(ctx context.Context) (bool, error) {
		resource := &resourcesv1alpha1.ManagedResource{}
		err := r.seed.Get(ctx, r.key(name), resource)
		return !slices.ContainsFunc(resource.Status.Resources, func(object resourcesv1alpha1.ObjectReference) bool { return object.Name == duros.Name }), err
	}); err != nil {
		return err
	}
	if err := r.seed.Delete(ctx, deployment, client.Preconditions{UID: &deployment.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("handing %s over to its extension: %w", duros.Name, err)
	}
	return nil
}
