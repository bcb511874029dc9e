package machinedriver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// class is a decoded MachineClass with a connection to its metal-api.
type class struct {
	name      string
	namespace string
	spec      machineclass.ProviderSpec
	userData  string
	owner     metal.Owner
	api       *metal.Client
}

// open decodes a MachineClass and connects to its metal-api. The secret is the class's own merged with the credentials, as
// machine-controller-manager passes it.
func (d *Driver) open(ctx context.Context, object *machinev1alpha1.MachineClass, secret *corev1.Secret) (*class, error) {
	c := &class{name: object.Name, namespace: object.Namespace, userData: string(secret.Data[machineclass.SecretKeyUserData])}
	if object.Provider != metalv1alpha1.ProviderType {
		return nil, c.invalid(fmt.Errorf("provider is %q, not %q", object.Provider, metalv1alpha1.ProviderType))
	}
	var err error
	if c.spec, err = machineclass.Decode(object); err != nil {
		return nil, c.invalid(fmt.Errorf("providerSpec: %w", err))
	}

	c.owner = metal.Owner{ID: tag.NewTagMap(c.spec.Tags)[tag.ClusterID], ProjectID: c.spec.Project, PartitionID: c.spec.Partition}
	if err := errors.Join(
		required("providerSpec.project", c.owner.ProjectID),
		required("providerSpec.partition", c.owner.PartitionID),
		required("the tag "+tag.ClusterID+" in providerSpec.tags", c.owner.ID),
	); err != nil {
		return nil, c.invalid(err)
	}

	// In the merged data, a key of the same name in the credentials would override the CloudProfile's endpoint.
	own, err := d.secretData(ctx, object.SecretRef)
	if err != nil {
		return nil, failure("reading the secret of MachineClass "+c.name, err)
	}
	if c.api, err = d.connector.Connect(string(own[machineclass.SecretKeyEndpoint]), secret.Data); err != nil {
		return nil, c.invalid(err)
	}
	return c, nil
}

// secretData merges the secrets in order. A reference may be nil.
func (d *Driver) secretData(ctx context.Context, references ...*corev1.SecretReference) (map[string][]byte, error) {
	data := map[string][]byte{}
	for _, reference := range references {
		if reference == nil {
			continue
		}
		secret, err := kubernetesutils.GetSecretByReference(ctx, d.seed, reference)
		if err != nil {
			return nil, err
		}
		maps.Copy(data, secret.Data)
	}
	return data, nil
}

func (c *class) workerRequest(name string) (metal.WorkerRequest, error) {
	if err := errors.Join(
		required("providerSpec.size", c.spec.Size),
		required("providerSpec.image", c.spec.Image),
		required("providerSpec.network", c.spec.Network),
		required("the secret's "+machineclass.SecretKeyUserData, c.userData),
	); err != nil {
		return metal.WorkerRequest{}, c.invalid(err)
	}
	request := metal.WorkerRequest{ProviderSpec: c.spec, Name: name, UserData: c.userData}
	// Existing classes of shoots without SSH access hold an empty key, which metal-api refuses.
	request.SSHKeys = slices.DeleteFunc(request.SSHKeys, func(key string) bool { return strings.TrimSpace(key) == "" })
	return request, nil
}

// named returns what a driver has allocated under a Machine's name, oldest first.
func (c *class) named(ctx context.Context, name string) ([]metal.Machine, error) {
	machines, err := c.api.WorkersNamed(ctx, c.owner, name)
	if err != nil {
		return nil, failure("searching for machine "+name, err)
	}
	return slices.DeleteFunc(machines, func(machine metal.Machine) bool { return !machine.IsAllocatedFor(c.namespace) }), nil
}

// find returns the machine that the Machine's provider ID names. Without one, it returns the oldest that was allocated for it.
func (c *class) find(ctx context.Context, object *machinev1alpha1.Machine) (machine metal.Machine, found bool, err error) {
	if object.Spec.ProviderID != "" {
		id := metal.MachineIDOf(object.Spec.ProviderID)
		if machine, found, err = c.api.Worker(ctx, c.owner, id, object.Name); err != nil {
			return metal.Machine{}, false, failure("reading machine "+id, err)
		}
		return machine, found, nil
	}
	machines, err := c.named(ctx, object.Name)
	if len(machines) == 0 {
		return metal.Machine{}, false, err
	}
	return machines[0], true, nil
}

func required(what, value string) error {
	if value == "" {
		return errors.New(what + " is required")
	}
	return nil
}
