package firewall

import (
	"context"
	"fmt"
	"slices"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// recordBoots notes on each Firewall with which access to the seed its machine has booted, also in the given slice. It
// reads the user data from metal-api once for each machine, and never for a shoot whose access was not renewed.
func (r *reconciler) recordBoots(ctx context.Context, s *shootObjects, firewalls []firewallv2.Firewall) error {
	needsRecord := func(fw firewallv2.Firewall) bool { return firewall.NeedsBootRecord(s.deployment, fw) }
	if !slices.ContainsFunc(firewalls, needsRecord) {
		return nil
	}
	machines, err := r.findMachines(ctx, s)
	if err != nil {
		return fmt.Errorf("searching for the shoot's firewalls: %w", err)
	}
	for i := range firewalls {
		fw := &firewalls[i]
		found := slices.IndexFunc(machines, func(machine metal.Machine) bool { return machine.Name == fw.Name })
		if found < 0 || !needsRecord(*fw) {
			continue
		}
		patch := client.MergeFrom(fw.DeepCopy())
		if err := firewall.RecordBoot(fw, machines[found].Allocated, machines[found].UserData()); err != nil {
			return err
		}
		if err := r.seed.Patch(ctx, fw, patch); err != nil {
			return fmt.Errorf("recording the access of Firewall %s: %w", fw.Name, err)
		}
	}
	return nil
}

func (r *reconciler) findMachines(ctx context.Context, s *shootObjects) ([]metal.Machine, error) {
	spec := s.deployment.Spec.Template.Spec
	placed, err := shoot.At(s.cluster, spec.Project, spec.Partition)
	if err != nil {
		return nil, err
	}
	api, err := placed.Connect(ctx, r.seed, r.connector, s.worker.Spec.SecretRef)
	if err != nil {
		return nil, err
	}
	return api.Firewalls(ctx, placed.Owner)
}
