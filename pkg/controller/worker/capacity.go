package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	workerfirewall "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker/firewall"
)

// demand is what a shoot still waits for of one size.
type demand struct {
	// servers counts by claimant: a pool or the firewall.
	servers map[string]int
	// refused holds once metal-api has said that it has none.
	refused bool
}

type demandBySize map[string]demand

func (d demandBySize) add(size, claimant, lastError string) {
	if d[size].servers == nil {
		d[size] = demand{servers: map[string]int{}}
	}
	d[size].servers[claimant]++
	d[size] = demand{servers: d[size].servers, refused: d[size].refused || metal.Mentions(lastError, metal.NoFreeMachine)}
}

// explainShortage puts the numbers in front of a failure for want of servers. Capacity is asked for only now: a look
// beforehand could refuse work for which a server turns up in time.
func (a *actuator) explainShortage(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster, failure error) error {
	if !slices.Contains(v1beta1helper.ExtractErrorCodes(failure), gardencorev1beta1.ErrorInfraResourcesDepleted) {
		return failure
	}
	shortages, err := a.describeShortages(ctx, w, cluster)
	if err != nil {
		logf.FromContext(ctx).Error(err, "Cannot count the missing servers")
	}
	if len(shortages) == 0 {
		return failure
	}
	return fmt.Errorf("%s: %w", strings.Join(shortages, "; "), failure)
}

func (a *actuator) describeShortages(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (shortages []string, err error) {
	demands, err := a.seed.openDemands(ctx, w)
	if err != nil {
		return nil, err
	}
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return nil, err
	}
	api, err := s.Connect(ctx, a.seed.client, a.connector, w.Spec.SecretRef)
	if err != nil {
		return nil, err
	}
	for _, size := range slices.Sorted(maps.Keys(demands)) {
		if demands[size].refused {
			capacity, err := api.Capacity(ctx, s.Owner, size)
			shortages = append(shortages, describeShortage(fmt.Sprintf("of size %s in partition %s", size, s.Owner.PartitionID), demands[size], capacity, err))
		}
	}
	return shortages, nil
}

// describeShortage gives no numbers that contradict the refusal, which is older than they are.
func describeShortage(kind string, wanted demand, capacity metal.Capacity, err error) string {
	if err == nil && capacity.Free >= wanted.total() {
		return fmt.Sprintf("metal-api had no server %s at the last attempt, but reports enough now; the allocation is tried again", kind)
	}
	return fmt.Sprintf("not enough servers %s: %s, %s", kind, wanted, describeSupply(capacity, err))
}

func (d demand) total() (servers int) {
	for _, count := range d.servers {
		servers += count
	}
	return servers
}

func (d demand) String() string {
	var shares []string
	for _, claimant := range slices.Sorted(maps.Keys(d.servers)) {
		shares = append(shares, fmt.Sprintf("%d for %s", d.servers[claimant], claimant))
	}
	return fmt.Sprintf("%d more wanted (%s)", d.total(), strings.Join(shares, ", "))
}

func describeSupply(capacity metal.Capacity, err error) string {
	switch {
	case err != nil:
		return "and metal-api does not say how many are free"
	case capacity.Reserved > 0:
		return fmt.Sprintf("%d free (%d more reserved for other projects)", capacity.Free, capacity.Reserved)
	default:
		return fmt.Sprintf("%d free", capacity.Free)
	}
}

// openDemands counts the Machines and Firewalls that have no server.
func (s seedAccess) openDemands(ctx context.Context, w *extensionsv1alpha1.Worker) (demandBySize, error) {
	machines := &machinev1alpha1.MachineList{}
	if err := s.live.List(ctx, machines, client.InNamespace(w.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the Machines: %w", err)
	}
	classes, err := s.classes(ctx, w.Namespace)
	if err != nil {
		return nil, err
	}
	demands := demandBySize{}
	for _, class := range classes {
		spec, err := machineclass.Decode(&class)
		for _, machine := range machines.Items {
			if err == nil && machine.Spec.Class.Name == class.Name && machine.Spec.ProviderID == "" && machine.DeletionTimestamp == nil {
				demands.add(spec.Size, "pool "+machine.Spec.NodeTemplateSpec.Labels[v1beta1constants.LabelWorkerPool], machine.Status.LastOperation.Description)
			}
		}
	}

	firewalls, err := firewall.List(ctx, s.live, w.Namespace)
	for _, fw := range firewalls {
		if !workerfirewall.HasMachine(fw) && fw.DeletionTimestamp == nil {
			demands.add(fw.Spec.Size, "the firewall", workerfirewall.RefusalOf(fw))
		}
	}
	return demands, err
}
