package worker

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/utils"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/machines"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// labelLegacyPurpose is the only label on the class secrets of existing shoots. Gardener no longer looks for it.
const labelLegacyPurpose = "garden.sapcloud.io/purpose"

func (s seedAccess) applyClass(ctx context.Context, pool machines.Pool) error {
	wantedSecret := pool.ClassSecret()
	wantedClass, err := pool.Class()
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{Name: wantedClass.Name, Namespace: wantedClass.Namespace}

	secret := &corev1.Secret{ObjectMeta: meta}
	if _, err := controllerutils.GetAndCreateOrMergePatch(ctx, s.client, secret, func() error {
		secret.Labels = utils.MergeStringMaps(secret.Labels, wantedSecret.Labels)
		secret.Data = wantedSecret.Data
		return nil
	}, controllerutils.SkipEmptyPatch{}); err != nil {
		return fmt.Errorf("writing the class's secret: %w", err)
	}

	class := &machinev1alpha1.MachineClass{ObjectMeta: meta}
	if _, err := controllerutils.GetAndCreateOrMergePatch(ctx, s.client, class, func() error {
		wantedClass.TypeMeta, wantedClass.ObjectMeta = class.TypeMeta, class.ObjectMeta
		*class = *wantedClass
		return nil
	}, controllerutils.SkipEmptyPatch{}); err != nil {
		return fmt.Errorf("writing the MachineClass: %w", err)
	}
	return nil
}

// refreshClassSecrets gives the CloudProfile's endpoint to the classes that no pool writes any more. Their Machines are
// still freed through them.
func (s seedAccess) refreshClassSecrets(ctx context.Context, namespace string, cluster *extensionscontroller.Cluster, pools []machines.Pool) error {
	classes, err := s.classes(ctx, namespace)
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
			if err := s.refreshClassSecret(ctx, &class, placed.Installation.Endpoint); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("updating the secret of MachineClass %s: %w", class.Name, err)
			}
		}
	}
	return nil
}

func (s seedAccess) refreshClassSecret(ctx context.Context, class *machinev1alpha1.MachineClass, endpoint string) error {
	secret := &corev1.Secret{}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: class.Namespace, Name: class.SecretRef.Name}, secret); err != nil || secret.Data == nil {
		return err
	}
	before := secret.DeepCopy()
	secret.Data[machineclass.SecretKeyEndpoint] = []byte(endpoint)
	if class.CredentialsSecretRef != nil {
		delete(secret.Data, metalv1alpha1.SecretKeyHMAC)
		delete(secret.Data, metalv1alpha1.SecretKeyToken)
	}
	if maps.EqualFunc(before.Data, secret.Data, bytes.Equal) {
		return nil
	}
	return s.client.Patch(ctx, secret, client.MergeFrom(before))
}

// deleteUnusedClassSecrets removes the secrets with the legacy label that no class references. Each holds user data
// and a copy of the credentials.
func (s seedAccess) deleteUnusedClassSecrets(ctx context.Context, namespace string) error {
	secrets, err := s.legacyClassSecrets(ctx, namespace)
	if len(secrets) == 0 {
		return err
	}
	classes, err := s.classes(ctx, namespace)
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if slices.ContainsFunc(classes, func(class machinev1alpha1.MachineClass) bool {
			return class.SecretRef != nil && class.SecretRef.Name == secret.Name
		}) {
			continue
		}
		if err := s.client.Delete(ctx, &secret); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the unused class secret %s: %w", secret.Name, err)
		}
	}
	return nil
}

// releaseLegacyClassSecrets does for them what Gardener does for the others in a migration. With
// machine-controller-manager gone, its finalizer would keep the namespace for ever.
func (s seedAccess) releaseLegacyClassSecrets(ctx context.Context, namespace string) error {
	secrets, err := s.legacyClassSecrets(ctx, namespace)
	for _, secret := range secrets {
		if held := slices.DeleteFunc(slices.Clone(secret.Finalizers), func(finalizer string) bool { return !isMachineFinalizer(finalizer) }); len(held) > 0 {
			if err := controllerutils.RemoveFinalizers(ctx, s.client, &secret, held...); err != nil {
				return fmt.Errorf("releasing the class secret %s: %w", secret.Name, err)
			}
		}
	}
	return err
}

func (s seedAccess) legacyClassSecrets(ctx context.Context, namespace string) ([]corev1.Secret, error) {
	secrets := &corev1.SecretList{}
	if err := s.live.List(ctx, secrets, client.InNamespace(namespace), client.MatchingLabels{labelLegacyPurpose: v1beta1constants.GardenPurposeMachineClass}); err != nil {
		return nil, fmt.Errorf("listing the class secrets: %w", err)
	}
	return secrets.Items, nil
}

func isMachineFinalizer(finalizer string) bool {
	return strings.HasPrefix(finalizer, machinev1alpha1.GroupName+"/")
}

func (s seedAccess) classes(ctx context.Context, namespace string) ([]machinev1alpha1.MachineClass, error) {
	classes := &machinev1alpha1.MachineClassList{}
	if err := s.live.List(ctx, classes, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the MachineClasses: %w", err)
	}
	return classes.Items, nil
}
