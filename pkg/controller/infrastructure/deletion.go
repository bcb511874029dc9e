package infrastructure

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

// releaseAll is the last step of a shoot's deletion that talks to metal-api, so it answers for all that has the shoot's tag.
func (a *actuator) releaseAll(ctx context.Context, log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster, s *shoot.Shoot) error {
	op, err := a.begin(ctx, log, infrastructure, s)
	if err != nil {
		return err
	}
	if shoot.MayHoldResources(infrastructure) {
		if err := op.api.CheckInstallation(ctx, s.Owner); err != nil {
			return err
		}
	}
	// An Infrastructure that somebody deletes by hand takes no server along.
	if cluster.Shoot.DeletionTimestamp != nil {
		if err := op.freeLateServers(ctx, infrastructure.Namespace); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{op.checkNoServerIsLeft, op.releaseAllIPs, op.freeNodeNetworks, op.checkNoAddressIsLeft, op.checkNoServerIsLeft} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// freeLateServers frees what metal-api has allocated after the Worker's deletion last looked. Their managers are gone.
func (o *operation) freeLateServers(ctx context.Context, namespace string) error {
	if err := surplus.FreeAll(ctx, o.api, o.shoot.Owner, namespace, o.events); err != nil {
		return err
	}
	firewalls, err := o.api.Firewalls(ctx, o.shoot.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's firewalls: %w", err)
	}
	for _, firewall := range firewalls {
		freed, err := o.api.FreeFirewall(ctx, o.shoot.Owner, firewall.ID, firewall.Name)
		if err != nil {
			return fmt.Errorf("freeing firewall %s: %w", firewall.ID, err)
		}
		if freed {
			o.events.Record(events.FirewallDeleted, firewall.ID, "Freed machine %s, which was allocated as firewall %s and had no Firewall", firewall.ID, firewall.Name)
		}
	}
	return nil
}

func (o *operation) checkNoServerIsLeft(ctx context.Context) error {
	workers, err := o.api.Workers(ctx, o.shoot.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	firewalls, err := o.api.Firewalls(ctx, o.shoot.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's firewalls: %w", err)
	}
	var left []string
	for _, server := range append(workers, firewalls...) {
		left = append(left, fmt.Sprintf("%s (%s)", server.ID, server.Name))
	}
	if len(left) == 0 {
		return nil
	}
	// Gardener retries both codes, and accepts a force deletion only with the second.
	return v1beta1helper.NewErrorWithCodes(fmt.Errorf("%d server(s) still have the tag %s: %s. A server that was not allocated for this shoot is never freed: "+
		"remove its tag in metal-api, or free it with `metalctl machine delete`, which wipes its disks", len(left), o.shoot.Owner.Tag(), excerpt.List(left, ", ")),
		gardencorev1beta1.ErrorRetryableInfraDependencies, gardencorev1beta1.ErrorCleanupClusterResources)
}

// checkNoAddressIsLeft looks again, since a single empty answer proves little.
func (o *operation) checkNoAddressIsLeft(ctx context.Context) error {
	ips, err := o.api.OwnedIPs(ctx, o.shoot.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's IPs: %w", err)
	}
	networks, err := o.api.OwnedNetworks(ctx, o.shoot.Owner)
	if err != nil {
		return fmt.Errorf("searching for the node network: %w", err)
	}
	if len(ips)+len(networks) == 0 {
		return nil
	}
	return errorcode.Errorf(gardencorev1beta1.ErrorRetryableInfraDependencies, "metal-api still has %d IP(s) and %d network(s) of the shoot; waiting for their release", len(ips), len(networks))
}
