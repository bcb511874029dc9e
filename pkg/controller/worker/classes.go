package worker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/utils"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

func (a *Actuator) applyClass(ctx context.Context, pool machines.Pool) error {
	wantedSecret := pool.ClassSecret()
	wantedClass, err := pool.Class()
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{Name: wantedClass.Name, Namespace: wantedClass.Namespace}

	secret := &corev1.Secret{ObjectMeta: meta}
	if _, err := controllerutils.GetAndCreateOrMergePatch(ctx, a.seed, secret, func() error {
		secret.Labels = utils.MergeStringMaps(secret.Labels, wantedSecret.Labels)
		secret.Data = wantedSecret.Data
		return nil
	}, controllerutils.SkipEmptyPatch{}); err != nil {
		return fmt.Errorf("writing the class's secret: %w", err)
	}

	class := &machinev1alpha1.MachineClass{ObjectMeta: meta}
	if _, err := controllerutils.GetAndCreateOrMergePatch(ctx, a.seed, class, func() error {
		wantedClass.TypeMeta, wantedClass.ObjectMeta = class.TypeMeta, class.ObjectMeta
		*class = *wantedClass
		if pool.LiveClass() == class.Name {
			machineclass.NoteFormerLabels(class, pool.LiveTemplate.Spec.NodeTemplateSpec.Labels, pool.NodeLabels())
		}
		return nil
	}, controllerutils.SkipEmptyPatch{}); err != nil {
		return fmt.Errorf("writing the MachineClass: %w", err)
	}
	return nil
}

// refreshClassSecrets writes the CloudProfile's endpoint to the secrets of the classes that belong to none of the pools.
// The driver still frees the Machines of those classes through them.
func (a *Actuator) refreshClassSecrets(ctx context.Context, namespace string, cluster *extensionscontroller.Cluster, pools []machines.Pool) error {
	classes, err := a.classes(ctx, namespace)
	if err != nil {
		return err
	}
	for _, class := range classes {
		spec, err := machineclass.Decode(&class)
		isCurrent := slices.ContainsFunc(pools, func(pool machines.Pool) bool { return pool.ClassName() == class.Name })
		if isCurrent || class.SecretRef == nil || err != nil {
			continue
		}
		// A partition that has left the CloudProfile keeps its last endpoint.
		if placed, err := shoot.At(cluster, spec.Project, spec.Partition); err == nil {
			if err := a.refreshClassSecret(ctx, &class, placed.Installation.Endpoint); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("updating the secret of MachineClass %s: %w", class.Name, err)
			}
		}
	}
	return nil
}

func (a *Actuator) refreshClassSecret(ctx context.Context, class *machinev1alpha1.MachineClass, endpoint string) error {
	secret := &corev1.Secret{}
	if err := a.live.Get(ctx, client.ObjectKey{Namespace: class.Namespace, Name: class.SecretRef.Name}, secret); err != nil || secret.Data == nil {
		return err
	}
	before := secret.DeepCopy()
	secret.Data[machineclass.SecretKeyEndpoint] = []byte(endpoint)
	dropCopiedCredentials(class, secret)
	if maps.EqualFunc(before.Data, secret.Data, bytes.Equal) {
		return nil
	}
	return a.seed.Patch(ctx, secret, client.MergeFrom(before))
}

func isMachineFinalizer(finalizer string) bool {
	return strings.HasPrefix(finalizer, machinev1alpha1.GroupName+"/")
}

func (a *Actuator) classes(ctx context.Context, namespace string) ([]machinev1alpha1.MachineClass, error) {
	classes := &machinev1alpha1.MachineClassList{}
	if err := a.live.List(ctx, classes, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the MachineClasses: %w", err)
	}
	return classes.Items, nil
}

// recordRoll writes an event for a pool whose MachineDeployment is about to get another class.
func (d *delegate) recordRoll(ctx context.Context, pool machines.Pool) {
	oldClass := pool.LiveClass()
	if oldClass == "" || oldClass == pool.ClassName() {
		return
	}
	changes := change("class", oldClass, pool.ClassName())
	// If the old class cannot be read, the event only lacks the details.
	if old, err := d.liveSpec(ctx, pool); err == nil {
		changes = append(hardwareChanges(old, pool), changes...)
	}
	if v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) {
		d.events.Record(events.PoolUpdatingInPlace, pool.Name, "Updating pool %s in place: %s", pool.Name, strings.Join(changes, ", "))
		return
	}
	d.events.Record(events.PoolRolling, pool.Name, "Rolling pool %s: %s", pool.Name, strings.Join(changes, ", "))
}

// liveSpec reads the class that the pool has so far.
func (d *delegate) liveSpec(ctx context.Context, pool machines.Pool) (machineclass.ProviderSpec, error) {
	class := &machinev1alpha1.MachineClass{}
	if err := d.live.Get(ctx, client.ObjectKey{Namespace: d.worker.Namespace, Name: pool.LiveClass()}, class); err != nil {
		return machineclass.ProviderSpec{}, err
	}
	return machineclass.Decode(class)
}

func hardwareChanges(old machineclass.ProviderSpec, pool machines.Pool) []string {
	const unset = "metal-api's choice"
	return slices.Concat(
		change("size", old.Size, pool.MachineType),
		change("image", old.Image, pool.Image),
		change("layout", cmp.Or(old.FilesystemLayout, unset), cmp.Or(pool.Layout(), unset)),
	)
}

// change describes a changed value, and returns nothing for an unchanged one.
func change(what, from, to string) []string {
	if from == to {
		return nil
	}
	return []string{what + " from " + from + " to " + to}
}
