package firewall

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
)

// waitForFirstFirewall waits until a firewall has a machine that is not about to be freed by Recreate. Without a
// firewall no worker can join, so each would be freed and allocated again at every creation timeout.
func (f *Firewalls) waitForFirstFirewall(ctx context.Context) error {
	return f.waitForFirewallMachines(ctx, 1, func(fw firewallv2.Firewall) bool {
		return firewall.IsAdopted(fw) || f.isCurrent(fw) || (HasMachine(fw) && !firewall.Recreates(f.deployment))
	})
}

// isCurrent reports whether a Firewall has a machine that no roll is going to replace.
func (f *Firewalls) isCurrent(fw firewallv2.Firewall) bool {
	return HasMachine(fw) && fw.DeletionTimestamp == nil && len(firewall.RollingChanges(fw.Spec, f.deployment.Spec.Template.Spec)) == 0
}

// waitForFirewallMachines waits until counts is true for the wanted number of Firewalls. It does not wait for their installation.
func (f *Firewalls) waitForFirewallMachines(ctx context.Context, wanted int, counts func(firewallv2.Firewall) bool) error {
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		firewalls, err := firewall.List(ctx, f.Seed, f.Worker.Namespace)
		if err != nil || len(slices.DeleteFunc(slices.Clone(firewalls), func(fw firewallv2.Firewall) bool { return !counts(fw) })) >= wanted {
			return err
		}
		return cmp.Or(refusedAllocation(firewalls), fmt.Errorf("waiting for %s to allocate the firewall", firewallmanager.Name))
	})
}

// HasMachine reports whether a machine has been allocated for the Firewall.
func HasMachine(fw firewallv2.Firewall) bool {
	created := fw.Status.Conditions.Get(firewallv2.FirewallCreated)
	return fw.Status.MachineStatus != nil || (created != nil && created.Status == firewallv2.ConditionTrue)
}

// RefusalOf returns why metal-api gave a Firewall no machine, if it has said so.
func RefusalOf(fw firewallv2.Firewall) string {
	created := fw.Status.Conditions.Get(firewallv2.FirewallCreated)
	if HasMachine(fw) || fw.DeletionTimestamp != nil || created == nil || created.Status != firewallv2.ConditionFalse {
		return ""
	}
	return created.Message
}

// refusedAllocation returns metal-api's first refusal of a machine as an error with a code, or nil.
func refusedAllocation(firewalls []firewallv2.Firewall) error {
	for _, fw := range firewalls {
		if message := RefusalOf(fw); message != "" {
			refusal := fmt.Errorf("allocating a server of size %s for the firewall in partition %s: %s", fw.Spec.Size, fw.Spec.Partition, metal.WithAdvice(message))
			codes := metal.CodesOf(refusal)
			if len(codes) == 0 {
				codes = append(codes, gardencorev1beta1.ErrorRetryableInfraDependencies)
			}
			return v1beta1helper.NewErrorWithCodes(refusal, codes...)
		}
	}
	return nil
}

// WaitUntilServing returns when a firewall that is not adopted forwards traffic.
func (f *Firewalls) WaitUntilServing(ctx context.Context) error {
	if shoot.PhaseOf(f.Cluster.Shoot).WantsHibernation() {
		return nil
	}
	return poll.Until(ctx, installationTimeout, func(ctx context.Context) error {
		firewalls, err := firewall.List(ctx, f.Live, f.Worker.Namespace)
		return cmp.Or(err, checkOneIsReady(firewalls))
	})
}
