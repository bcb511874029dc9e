package controlplane

import (
	"context"
	"fmt"
	"strings"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const localStorageResource = genericactuator.StorageClassesChartResourceName

// resolveLocalStorage decides whether a disabled csi-lvm must stay, and where. Without it, its volumes would be empty after
// the next reboot.
func (r *reconciliation) resolveLocalStorage(ctx context.Context) error {
	revivers, err := r.managedRevivers(ctx)
	if err != nil {
		return err
	}
	if r.values.Classes.Local {
		r.values.CSILVMLocation.Moving = revivers.Has(metav1.NamespaceSystem) && !revivers.Has(csilvm.Namespace)
		return nil
	}
	r.values.KeepsLocalVolumes = len(revivers) > 0
	switch {
	case r.phase.IsShuttingDown():
	case len(revivers) > 0:
		volumes, err := r.volumes()
		if err != nil {
			return err
		}
		r.values.KeepsLocalVolumes = hasVolumesOf(volumes, csilvm.Provisioner)
	default:
		// After a migration, csi-lvm may run without a ManagedResource. It is deployed once more, so that it can be removed.
		if revivers, err = r.abandonedRevivers(ctx); err != nil {
			return err
		}
		r.values.KeepsLocalVolumes = len(revivers) > 0
	}

	if revivers.Has(metav1.NamespaceSystem) {
		r.values.CSILVMLocation.InKubeSystem = true
	} else if r.values.KeepsLocalVolumes {
		hasSuccessor, err := shoot.GetsExtension(ctx, r.seed, r.cluster, csilvm.Successor)
		r.values.CSILVMLocation = csilvm.Location{InKubeSystem: hasSuccessor, Moving: hasSuccessor}
		return err
	}
	return nil
}

// managedRevivers returns the namespaces in which the resource manager has applied the reviver.
func (r *reconciliation) managedRevivers(ctx context.Context) (sets.Set[string], error) {
	resource, namespaces := &resourcesv1alpha1.ManagedResource{}, sets.New[string]()
	if err := r.seed.Get(ctx, r.key(localStorageResource), resource); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading ManagedResource %s: %w", localStorageResource, err)
	}
	for _, object := range resource.Status.Resources {
		if object.Name == csilvm.ReviverName {
			namespaces.Insert(object.Namespace)
		}
	}
	return namespaces, nil
}

// abandonedRevivers returns the namespaces of the revivers that we have deployed from another seed.
func (r *reconciliation) abandonedRevivers(ctx context.Context) (sets.Set[string], error) {
	shootClient, err := r.shootClient()
	if err != nil {
		return nil, err
	}
	daemonSets, namespaces := &appsv1.DaemonSetList{}, sets.New[string]()
	if err := shootClient.List(ctx, daemonSets, client.MatchingFields{metav1.ObjectNameField: csilvm.ReviverName}); err != nil {
		return nil, fmt.Errorf("looking for csi-lvm in the shoot: %w", err)
	}
	for _, daemonSet := range daemonSets.Items {
		if daemonSet.DeletionTimestamp == nil && strings.HasSuffix(daemonSet.Annotations[resourcesv1alpha1.OriginAnnotation], "/"+localStorageResource) {
			namespaces.Insert(daemonSet.Namespace)
		}
	}
	return namespaces, nil
}

// deployLocalStorage also completes a move to another namespace, unless the shoot's resource manager may be down.
func (r *reconciliation) deployLocalStorage(ctx context.Context) error {
	if err := r.writeLocalStorage(ctx); err != nil || !r.values.CSILVMLocation.Moving || r.phase.IsShuttingDown() {
		return err
	}
	target := r.values.CSILVMLocation.Namespace()
	if err := waitFor(ctx, "ManagedResource "+localStorageResource+" to move csi-lvm to "+target, func(ctx context.Context) (bool, error) {
		revivers, err := r.managedRevivers(ctx)
		return revivers.Has(target), err
	}); err != nil {
		return err
	}
	r.values.CSILVMLocation.Moving = false
	return r.writeLocalStorage(ctx)
}

// writeLocalStorage writes the ManagedResource that the generic actuator deletes and migrates. The generic actuator would
// have it overwrite all annotations. That takes the revision off csi-lvm's Deployment, whose generation then rises, which
// counts as unhealthy and starts the next apply.
func (r *reconciliation) writeLocalStorage(ctx context.Context) error {
	data, err := managed.Data(r.seed.Scheme(), r.values.StorageObjects())
	if err != nil {
		return err
	}
	const prefixesSecret, class, keepsObjects, overwritesAnnotations = false, "", false, false
	if err := managedresources.Create(ctx, r.seed, r.controlPlane.Namespace, localStorageResource, nil, prefixesSecret, class, data,
		new(keepsObjects), map[string]string{v1beta1constants.ShootNoCleanup: "true"}, new(overwritesAnnotations)); err != nil {
		return fmt.Errorf("deploying csi-lvm: %w", err)
	}
	return nil
}
