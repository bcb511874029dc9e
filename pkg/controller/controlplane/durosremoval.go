package controlplane

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	isDeployed := f.liveDuros != nil || controlPlane.Annotations[annotationClassesToRemove] != ""
	if !ptr.Deref(f.Shoot.ControlPlane.FeatureGates.DisableDuros, false) || f.HasDurosSuccessor || !isDeployed {
		return nil
	}
	f.keepsDurosVolumes = true
	if !f.windingDown {
		shootClient, err := shoot.NewClient(ctx, a.seed, f.Shoot.Namespace)
		if err != nil {
			return err
		}
		if f.keepsDurosVolumes, err = hasVolumesOf(ctx, shootClient, durosv1.CSIDriver); err != nil {
			return err
		}
	}
	if f.removesDuros = !f.keepsDurosVolumes; f.keepsDurosVolumes {
		f.Classes.Duros = storage.DurosClasses(f.Shoot.ControlPlane, f.DurosSystem.StorageClasses)
	}
	return nil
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
	if remain, err := hasVolumesOf(ctx, shootClient, durosv1.CSIDriver); err != nil {
		return err
	} else if remain {
		return errors.New("a Duros volume was created while Duros was being removed")
	}
	if err := kubernetesutils.DeleteObjects(ctx, shootClient, duros.Driver()...); err != nil {
		return fmt.Errorf("deleting Duros' CSI driver: %w", err)
	}
	return a.noteClasses(ctx, controlPlane, annotationClassesToRemove, nil)
}
