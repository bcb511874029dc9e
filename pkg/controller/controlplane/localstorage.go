package controlplane

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/gardener/gardener/pkg/utils/retry"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

const localStorageResource = genericactuator.StorageClassesChartResourceName

// gatherLocalStorage settles whether a disabled csi-lvm must stay, and where. Without it, its volumes would be empty after
// the next reboot.
func (a *actuator) gatherLocalStorage(ctx context.Context, f *facts, cluster *extensionscontroller.Cluster) error {
	revivers, err := a.managedRevivers(ctx, f.Shoot.Namespace)
	if err != nil {
		return err
	}
	if f.Classes.Local {
		f.LocalHome.IsNew = revivers.Has(metav1.NamespaceSystem) && !revivers.Has(csilvm.Namespace)
		return nil
	}
	f.KeepsLocalVolumes = len(revivers) > 0
	if !f.windingDown {
		shootClient, err := shoot.NewClient(ctx, a.seed, f.Shoot.Namespace)
		if err != nil {
			return err
		}
		if len(revivers) > 0 {
			f.KeepsLocalVolumes, err = hasVolumesOf(ctx, shootClient, csilvm.Provisioner)
		} else {
			// What a migration has left behind is adopted first, since only then can it be removed.
			revivers, err = abandonedRevivers(ctx, shootClient)
			f.KeepsLocalVolumes = len(revivers) > 0
		}
		if err != nil {
			return err
		}
	}

	if revivers.Has(metav1.NamespaceSystem) {
		f.LocalHome.InKubeSystem = true
	} else if f.KeepsLocalVolumes {
		hasSuccessor, err := shoot.GetsExtension(ctx, a.seed, cluster, csilvm.Successor)
		f.LocalHome = csilvm.Home{InKubeSystem: hasSuccessor, IsNew: hasSuccessor}
		return err
	}
	return nil
}

// managedRevivers returns the namespaces in which the resource manager has applied the reviver.
func (a *actuator) managedRevivers(ctx context.Context, namespace string) (sets.Set[string], error) {
	resource, namespaces := &resourcesv1alpha1.ManagedResource{}, sets.New[string]()
	if err := a.seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: localStorageResource}, resource); client.IgnoreNotFound(err) != nil {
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
func abandonedRevivers(ctx context.Context, shootClient client.Reader) (sets.Set[string], error) {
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

// deployLocalStorage also completes a move, unless the shoot's resource manager may be down.
func (a *actuator) deployLocalStorage(ctx context.Context, f *facts) error {
	if err := a.writeLocalStorage(ctx, f); err != nil || !f.LocalHome.IsNew || f.windingDown {
		return err
	}
	if err := retry.UntilTimeout(ctx, 500*time.Millisecond, time.Minute, func(ctx context.Context) (bool, error) {
		if revivers, err := a.managedRevivers(ctx, f.Shoot.Namespace); err != nil || !revivers.Has(f.LocalHome.Namespace()) {
			return retry.MinorError(errors.Join(err, fmt.Errorf("waiting for ManagedResource %s to move csi-lvm to %s", localStorageResource, f.LocalHome.Namespace())))
		}
		return retry.Ok()
	}); err != nil {
		return err
	}
	f.LocalHome.IsNew = false
	return a.writeLocalStorage(ctx, f)
}

// writeLocalStorage writes the ManagedResource that the generic actuator deletes and migrates. The generic actuator would
// have it overwrite all annotations. That takes the revision off csi-lvm's Deployment, whose generation then rises, which
// counts as unhealthy and starts the next apply.
func (a *actuator) writeLocalStorage(ctx context.Context, f *facts) error {
	data, err := managed.Data(a.seed.Scheme(), f.StorageObjects())
	if err != nil {
		return err
	}
	const prefixesSecret, class, keepsObjects, overwritesAnnotations = false, "", false, false
	if err := managedresources.Create(ctx, a.seed, f.Shoot.Namespace, localStorageResource, nil, prefixesSecret, class, data,
		new(keepsObjects), map[string]string{v1beta1constants.ShootNoCleanup: "true"}, new(overwritesAnnotations)); err != nil {
		return fmt.Errorf("deploying csi-lvm: %w", err)
	}
	return nil
}
