package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/gardener/gardener/pkg/utils/retry"
	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationClassesToRemove on the ControlPlane lists the Duros classes that have yet to leave the shoot, with their driver.
// duros-controller removes nothing, and a class that stayed would make volumes that fail when the driver's token expires.
const annotationClassesToRemove = metalv1alpha1.GroupName + "/duros-classes-to-remove"

// gatherDurosRemoval keeps a disabled Duros while it has volumes. They would be cut off by the firewall at once.
func (a *actuator) gatherDurosRemoval(ctx context.Context, f *facts, controlPlane *extensionsv1alpha1.ControlPlane) error {
	if !ptr.Deref(f.Shoot.ControlPlane.FeatureGates.DisableDuros, false) || f.HasDurosSuccessor {
		return nil
	}
	isDeployed := f.liveDuros != nil || controlPlane.Annotations[annotationClassesToRemove] != ""
	f.keepsDurosVolumes = isDeployed
	// After a migration, only the shoot knows that it has volumes.
	if !f.windingDown && (isDeployed || len(f.DurosSystem.StorageClasses) > 0) {
		shootClient, err := shoot.NewClient(ctx, a.seed, f.Shoot.Namespace)
		if err != nil {
			return err
		}
		if f.keepsDurosVolumes, err = usesDuros(ctx, shootClient); err != nil {
			return err
		}
	}
	if f.removesDuros = isDeployed && !f.keepsDurosVolumes; f.keepsDurosVolumes {
		f.Classes.Duros = storage.DurosClasses(f.Shoot.ControlPlane, f.DurosSystem.StorageClasses)
	}
	return nil
}

// usesDuros counts snapshots too, which only the driver can delete from the storage.
func usesDuros(ctx context.Context, shootClient client.Reader) (bool, error) {
	if hasVolumes, err := hasVolumesOf(ctx, shootClient, durosv1.CSIDriver); err != nil || hasVolumes {
		return hasVolumes, err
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

// beginDurosRemoval notes the classes, since the next step deletes the Duros resource that names them.
func (a *actuator) beginDurosRemoval(ctx context.Context, controlPlane *extensionsv1alpha1.ControlPlane, f *facts) error {
	switch {
	case f.windingDown:
		return nil
	case !f.removesDuros:
		return a.noteClasses(ctx, controlPlane, annotationClassesToRemove, nil)
	}
	names := sets.New(strings.Fields(controlPlane.Annotations[annotationClassesToRemove])...)
	if f.liveDuros != nil {
		for _, class := range f.liveDuros.Spec.StorageClasses {
			names.Insert(class.Name)
		}
	}
	return a.noteClasses(ctx, controlPlane, annotationClassesToRemove, sets.List(names))
}

// finishDurosRemoval deletes the classes and the driver, once duros-controller has no more reason to put them back.
func (a *actuator) finishDurosRemoval(ctx context.Context, controlPlane *extensionsv1alpha1.ControlPlane, f *facts) error {
	if f.HasDurosSuccessor {
		return a.makeWayForSuccessor(ctx, controlPlane.Namespace)
	}
	if !f.removesDuros {
		return nil
	}
	wait, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	resource := &durosv1.Duros{ObjectMeta: metav1.ObjectMeta{Namespace: controlPlane.Namespace, Name: duros.ResourceName}}
	if err := kubernetesutils.WaitUntilResourceDeleted(wait, a.seed, resource, 500*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for the Duros resource to go: %w", err)
	}

	shootClient, err := shoot.NewClient(ctx, a.seed, controlPlane.Namespace)
	if err != nil {
		return err
	}
	var classes []client.Object
	for name := range strings.FieldsSeq(controlPlane.Annotations[annotationClassesToRemove]) {
		classes = append(classes, &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	if err := kubernetesutils.DeleteObjects(ctx, shootClient, classes...); err != nil {
		return fmt.Errorf("deleting Duros' StorageClasses: %w", err)
	}
	// The retry after this error deploys Duros again.
	if remain, err := usesDuros(ctx, shootClient); err != nil {
		return err
	} else if remain {
		return errors.New("a Duros volume or snapshot was created while Duros was being removed")
	}
	if err := kubernetesutils.DeleteObjects(ctx, shootClient, duros.Driver()...); err != nil {
		return fmt.Errorf("deleting Duros' CSI driver: %w", err)
	}
	return a.noteClasses(ctx, controlPlane, annotationClassesToRemove, nil)
}

// makeWayForSuccessor deletes our Deployment, once the resource manager would not put it back.
func (a *actuator) makeWayForSuccessor(ctx context.Context, namespace string) error {
	deployment := &appsv1.Deployment{}
	if err := a.seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: duros.Name}, deployment); err != nil || !duros.IsOurs(deployment) {
		return client.IgnoreNotFound(err)
	}
	if err := retry.UntilTimeout(ctx, 500*time.Millisecond, time.Minute, func(ctx context.Context) (bool, error) {
		resource := &resourcesv1alpha1.ManagedResource{}
		if err := a.seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: genericactuator.ControlPlaneSeedChartResourceName}, resource); err != nil {
			return retry.MinorError(err)
		}
		if slices.ContainsFunc(resource.Status.Resources, func(object resourcesv1alpha1.ObjectReference) bool { return object.Name == duros.Name }) {
			return retry.MinorError(fmt.Errorf("waiting for ManagedResource %s to release %s", resource.Name, duros.Name))
		}
		return retry.Ok()
	}); err != nil {
		return err
	}
	if err := a.seed.Delete(ctx, deployment, client.Preconditions{UID: &deployment.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("handing %s over to its extension: %w", duros.Name, err)
	}
	return nil
}
