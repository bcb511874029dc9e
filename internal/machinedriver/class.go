package machinedriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// class is a decoded MachineClass with a connection to its metal-api.
type class struct {
	name     string
	spec     machineclass.ProviderSpec
	userData string
	cluster  metal.Cluster
	api      *metal.Client
}

func (d *Driver) open(object *machinev1alpha1.MachineClass, secret *corev1.Secret) (*class, error) {
	c := &class{name: object.Name, userData: string(secret.Data[machineclass.SecretKeyUserData])}
	if object.Provider != metalv1alpha1.ProviderType {
		return nil, c.invalid(fmt.Errorf("provider is %q, not %q", object.Provider, metalv1alpha1.ProviderType))
	}
	if err := json.Unmarshal(object.ProviderSpec.Raw, &c.spec); err != nil {
		return nil, c.invalid(fmt.Errorf("providerSpec: %w", err))
	}

	c.cluster = metal.Cluster{ID: tag.NewTagMap(c.spec.Tags)[tag.ClusterID], ProjectID: c.spec.Project, PartitionID: c.spec.Partition}
	if err := errors.Join(
		required("providerSpec.project", c.cluster.ProjectID),
		required("providerSpec.partition", c.cluster.PartitionID),
		required("the tag "+tag.ClusterID+" in providerSpec.tags", c.cluster.ID),
	); err != nil {
		return nil, c.invalid(err)
	}

	var err error
	if c.api, err = d.connector.Connect(string(secret.Data[machineclass.SecretKeyEndpoint]), secret.Data); err != nil {
		return nil, c.invalid(err)
	}
	return c, nil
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
	request := metal.WorkerRequest{
		Name:      name,
		Size:      c.spec.Size,
		Image:     c.spec.Image,
		NetworkID: c.spec.Network,
		UserData:  c.userData,
		Tags:      c.spec.Tags,
		// Existing classes of shoots without SSH access hold an empty key, which metal-api refuses.
		SSHKeys: slices.DeleteFunc(c.spec.SSHKeys, func(key string) bool { return strings.TrimSpace(key) == "" }),
	}
	for _, server := range c.spec.DNSServers {
		request.DNSServers = append(request.DNSServers, server.IP)
	}
	for _, server := range c.spec.NTPServers {
		request.NTPServers = append(request.NTPServers, server.Address)
	}
	return request, nil
}

func (c *class) named(ctx context.Context, name string) ([]metal.Machine, error) {
	machines, err := c.api.WorkersNamed(ctx, c.cluster, name)
	if err != nil {
		return nil, failure("searching for machine "+name, err)
	}
	return machines, nil
}

// find returns the Machine's machine. Of several that were allocated for it, the oldest counts.
func (c *class) find(ctx context.Context, object *machinev1alpha1.Machine) (machine metal.Machine, found bool, err error) {
	machines, err := c.named(ctx, object.Name)
	if machines = matchingProviderID(machines, object); err != nil || len(machines) == 0 {
		return metal.Machine{}, false, err
	}
	return machines[0], true, nil
}

// providerID must never change its form: orphan collection frees a machine whose listed ID differs from its Machine's.
func (c *class) providerID(machine metal.Machine) string {
	return "metal:///" + cmp.Or(machine.PartitionID, c.cluster.PartitionID) + "/" + machine.ID
}

func machineIDOf(providerID string) string {
	return path.Base(providerID)
}

func required(what, value string) error {
	if value == "" {
		return errors.New(what + " is required")
	}
	return nil
}
