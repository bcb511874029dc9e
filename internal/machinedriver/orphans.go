package machinedriver

import (
	"context"
	"fmt"
	"slices"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
)

// ListMachines omits the servers that must be kept, because machine-controller-manager asks to free every listed server that
// has no Machine.
func (d *Driver) ListMachines(ctx context.Context, request *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	class, err := d.open(ctx, request.MachineClass, request.Secret)
	if err != nil {
		return nil, err
	}
	servers, err := d.survey(ctx, class)
	if err != nil {
		return nil, err
	}
	nameByProviderID := map[string]string{}
	for _, server := range servers {
		if !server.IsKept() {
			nameByProviderID[metal.Machine{ID: server.ID}.ProviderID(class.owner)] = server.Name
		}
	}
	return &driver.ListMachinesResponse{MachineList: nameByProviderID}, nil
}

// freeOrphan checks again that the server is surplus, since machine-controller-manager has only read its cache.
func (d *Driver) freeOrphan(ctx context.Context, class *class, orphan *machinev1alpha1.Machine) error {
	servers, err := d.survey(ctx, class)
	id := metal.MachineIDOf(orphan.Spec.ProviderID)
	if !slices.Contains(servers, surplus.Server{ID: id, Name: orphan.Name, Verdict: surplus.Surplus}) {
		return err
	}
	return d.free(ctx, class, orphan, id)
}

// survey gives each worker its verdict, and stores those that are kept for the health check to report.
func (d *Driver) survey(ctx context.Context, class *class) ([]surplus.Server, error) {
	servers, err := surplus.Survey{
		API: class.api, Owner: class.owner, Namespace: class.namespace, Seed: d.seed, Earlier: d.memory.nodes(),
		Shoot: func(context.Context) (client.Reader, error) { return d.shoot, nil },
	}.Run(ctx)
	if err == nil {
		err = surplus.WriteKept(ctx, d.seed, class.namespace, servers)
	}
	if err != nil {
		return nil, failure("looking for orphans", err)
	}
	d.memory.noteKept(servers)
	return servers, nil
}

// CollectOrphansIfDue is called every few seconds with the namespace's Machines. machine-controller-manager collects only every
// 30 minutes. That is too slow: a duplicate server keeps the real one from joining, which times out after 20 minutes. While no
// Machine is joining and no change is expected, metal-api is not called.
func (d *Driver) CollectOrphansIfDue(ctx context.Context, namespace string, machines []machinev1alpha1.Machine) error {
	d.memory.noteNodes(machines)
	isJoining := func(machine machinev1alpha1.Machine) bool {
		return machine.Status.CurrentStatus.Phase == machinev1alpha1.MachinePending
	}
	if !slices.ContainsFunc(machines, isJoining) && !d.memory.expectsChange() {
		return nil
	}
	class, err := d.openAny(ctx, namespace)
	if class == nil {
		return err
	}
	servers, err := d.survey(ctx, class)
	for _, server := range servers {
		if server.Verdict == surplus.Surplus {
			if err := d.free(ctx, class, &machinev1alpha1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: server.Name}}, server.ID); err != nil {
				return err
			}
		}
	}
	return err
}

// openAny returns nil if the shoot has no class. All of them lead to the same servers.
func (d *Driver) openAny(ctx context.Context, namespace string) (*class, error) {
	classes := &machinev1alpha1.MachineClassList{}
	if err := d.seed.List(ctx, classes, client.InNamespace(namespace), client.Limit(1)); err != nil || len(classes.Items) == 0 {
		return nil, err
	}
	object := &classes.Items[0]
	data, err := d.secretData(ctx, object.SecretRef, object.CredentialsSecretRef)
	if err != nil {
		return nil, fmt.Errorf("reading the secrets of MachineClass %s: %w", object.Name, err)
	}
	return d.open(ctx, object, &corev1.Secret{Data: data})
}
