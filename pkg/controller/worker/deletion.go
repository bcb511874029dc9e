package worker

import (
	"context"
	"encoding/json"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// deletionDelegate frees the machines through the classes that allocated them. It does not read the Shoot: a mistake
// there can no longer be mended, and with another project the driver would find no machine and report success.
type deletionDelegate struct {
	// The generic actuator calls only the methods below during a deletion.
	genericactuator.WorkerDelegate

	seed      seedAccess
	namespace string
	cluster   *extensionscontroller.Cluster
}

// DeployMachineClasses brings only the way to metal-api up to date.
func (d *deletionDelegate) DeployMachineClasses(ctx context.Context) error {
	classes := &machinev1alpha1.MachineClassList{}
	if err := d.seed.live.List(ctx, classes, client.InNamespace(d.namespace)); err != nil {
		return err
	}
	for _, class := range classes.Items {
		var spec machineclass.ProviderSpec
		if class.SecretRef == nil || json.Unmarshal(class.ProviderSpec.Raw, &spec) != nil {
			continue
		}
		// A partition that has left the CloudProfile keeps its last endpoint.
		if s, err := shoot.At(d.cluster, spec.Project, spec.Partition); err == nil {
			if err := d.refreshSecret(ctx, &class, s.Installation.Endpoint); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("updating the secret of MachineClass %s: %w", class.Name, err)
			}
		}
	}
	return nil
}

func (d *deletionDelegate) refreshSecret(ctx context.Context, class *machinev1alpha1.MachineClass, endpoint string) error {
	secret := &corev1.Secret{}
	if err := d.seed.live.Get(ctx, client.ObjectKey{Namespace: d.namespace, Name: class.SecretRef.Name}, secret); err != nil || secret.Data == nil {
		return err
	}
	patch := client.MergeFrom(secret.DeepCopy())
	secret.Data[machineclass.SecretKeyEndpoint] = []byte(endpoint)
	if class.CredentialsSecretRef != nil {
		delete(secret.Data, metalv1alpha1.SecretKeyHMAC)
		delete(secret.Data, metalv1alpha1.SecretKeyToken)
	}
	return d.seed.client.Patch(ctx, secret, patch)
}

// PreDeleteHook has nothing to do.
func (*deletionDelegate) PreDeleteHook(context.Context) error { return nil }

// PostDeleteHook has nothing to do: the actuator frees the firewall, also for a Worker without machines.
func (*deletionDelegate) PostDeleteHook(context.Context) error { return nil }
