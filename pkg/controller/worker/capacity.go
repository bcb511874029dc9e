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

// demand counts the servers of one size that a shoot still waits for.
type demand struct {
	total int
	// byConsumer has an entry for each pool and one for the firewall.
	byConsumer map[string]int
	// refused is set once metal-api has said that it has no such server.
	refused bool
}

type demandBySize map[string]*demand

func (d demandBySize) add(size, consumer, lastError string) {
	if d[size] == nil {
		d[size] = &demand{byConsumer: map[string]int{}}
	}
	d[size].total++
	d[size].byConsumer[consumer]++
	d[size].refused = d[size].refused || metal.Mentions(lastError, metal.NoFreeMachine)
}

// explainShortage adds the demand and the supply to a failure for lack of servers. The capacity is read only after such
// a failure: a check beforehand could refuse work for which a server becomes free in time.
func (a *Actuator) explainShortage(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster, failure error) error {
	if !slices.Contains(v1beta1helper.ExtractErrorCodes(failure), gardencorev1beta1.ErrorInfraResourcesDepleted) {
		return failure
	}
	a.retries.short.Store(client.ObjectKeyFromObject(w), nil)
	shortages, err := a.describeShortages(ctx, w, cluster)
	if err != nil {
		logf.FromContext(ctx).Error(err, "Cannot count the missing servers")
	}
	if len(shortages) == 0 {
		return failure
	}
	return fmt.Errorf("%s: %w", strings.Join(shortages, "; "), failure)
}

func (a *Actuator) describeShortages(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) (shortages []string, err error) {
	demands, err := a.openDemands(ctx, w)
	if err != nil {
		return nil, err
	}
	s, err := shoot.FromCluster(cluster)
	if err != nil {
		return nil, err
	}
	api, err := s.Connect(ctx, a.seed, a.options.Metal, w.Spec.SecretRef)
	if err != nil {
		return nil, err
	}
	for _, size := range slices.Sorted(maps.Keys(demands)) {
		if demands[size].refused {
			capacity, err := api.Capacity(ctx, s.Owner.PartitionID, size, s.Owner.ProjectID)
			shortages = append(shortages, demands[size].describe(fmt.Sprintf("of size %s in partition %s", size, s.Owner.PartitionID), capacity, err))
		}
	}
	return shortages, nil
}

// describe compares the demand with the capacity. If that has become enough since the refusal, it gives no numbers.
func (d *demand) describe(kind string, capacity metal.Capacity, err error) string {
	supply := fmt.Sprintf("%d free", capacity.Free)
	switch {
	case err != nil:
		supply = "and metal-api does not say how many are free"
	case capacity.Free >= d.total:
		return fmt.Sprintf("metal-api had no server %s at the last attempt, but reports enough now; the allocation is tried again", kind)
	case capacity.Reserved > 0:
		supply += fmt.Sprintf(" (%d more reserved for other projects)", capacity.Reserved)
	}
	var shares []string
	for _, consumer := range slices.Sorted(maps.Keys(d.byConsumer)) {
		shares = append(shares, fmt.Sprintf("%d for %s", d.byConsumer[consumer], consumer))
	}
	return fmt.Sprintf("not enough servers %s: %d more wanted (%s), %s", kind, d.total, strings.Join(shares, ", "), supply)
}

// openDemands counts the Machines and Firewalls that have no server.
func (a *Actuator) openDemands(ctx context.Context, w *extensionsv1alpha1.Worker) (demandBySize, error) {
	machines := &machinev1alpha1.MachineList{}
	if err := a.live.List(ctx, machines, client.InNamespace(w.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the Machines: %w", err)
	}
	classes, err := a.classes(ctx, w.Namespace)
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

	firewalls, err := firewall.List(ctx, a.live, w.Namespace)
	for _, fw := range firewalls {
		if !workerfirewall.HasMachine(fw) && fw.DeletionTimestamp == nil {
			demands.add(fw.Spec.Size, "the firewall", workerfirewall.RefusalOf(fw))
		}
	}
	return demands, err
}
