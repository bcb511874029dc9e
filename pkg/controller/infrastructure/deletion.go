package infrastructure

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"github.com/metal-stack/metal-lib/pkg/tag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

// releaseAll is the last step of a shoot's deletion that calls metal-api. It therefore succeeds only when nothing has the
// shoot's tag any more.
func (a *Actuator) releaseAll(ctx context.Context, log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster, s *shoot.Shoot) error {
	op, err := a.begin(ctx, log, infrastructure, s)
	if err != nil {
		return err
	}
	if shoot.MayHoldResources(infrastructure) {
		if err := op.API.CheckInstallation(ctx, s.Owner); err != nil {
			return err
		}
	}
	// Servers are freed only if the Shoot is being deleted, and not if somebody deletes just the Infrastructure.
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

// freeLateServers frees the servers whose allocation completed after the Worker's deletion. machine-controller-manager and
// firewall-controller-manager are gone by now.
func (o *operation) freeLateServers(ctx context.Context, namespace string) error {
	if err := surplus.FreeAll(ctx, o.API, o.Owner, namespace, o.Events); err != nil {
		return err
	}
	firewalls, err := o.API.Firewalls(ctx, o.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's firewalls: %w", err)
	}
	for _, firewall := range firewalls {
		freed, err := o.API.FreeFirewall(ctx, o.Owner, firewall.ID, firewall.Name)
		if err != nil {
			return fmt.Errorf("freeing firewall %s: %w", firewall.ID, err)
		}
		if freed {
			o.Events.Record(events.FirewallDeleted, firewall.ID, "Freed machine %s, which was allocated as firewall %s and had no Firewall", firewall.ID, firewall.Name)
		}
	}
	return nil
}

func (o *operation) checkNoServerIsLeft(ctx context.Context) error {
	workers, err := o.API.Workers(ctx, o.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's workers: %w", err)
	}
	firewalls, err := o.API.Firewalls(ctx, o.Owner)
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
		"remove its tag in metal-api, or free it with `metalctl machine delete`, which wipes its disks", len(left), o.Owner.Tag(), excerpt.List(left, ", ")),
		gardencorev1beta1.ErrorRetryableInfraDependencies, gardencorev1beta1.ErrorCleanupClusterResources)
}

// checkNoAddressIsLeft searches a second time, since metal-api can answer a search with an empty list by mistake.
func (o *operation) checkNoAddressIsLeft(ctx context.Context) error {
	ips, err := o.API.OwnedIPs(ctx, o.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's IPs: %w", err)
	}
	networks, err := o.API.OwnedNetworks(ctx, o.Owner)
	if err != nil {
		return fmt.Errorf("searching for the node network: %w", err)
	}
	if len(ips)+len(networks) == 0 {
		return nil
	}
	return errorcode.Errorf(gardencorev1beta1.ErrorRetryableInfraDependencies, "metal-api still has %d IP(s) and %d network(s) of the shoot; waiting for their release", len(ips), len(networks))
}

// releaseAllIPs ends every use of an IP by the shoot: its Services' and its egress claims.
func (o *operation) releaseAllIPs(ctx context.Context) error {
	ips, err := o.API.OwnedIPs(ctx, o.Owner)
	if err != nil {
		return fmt.Errorf("searching for the shoot's IPs: %w", err)
	}
	for _, ip := range ips {
		if err := o.Release(ctx, ip.Address, o.Owner.Owns); err != nil {
			return err
		}
	}
	return nil
}

// reportLeftovers names what a force deletion leaves in metal-api. The event is on the Cluster, because an event in the shoot's
// namespace would be deleted with the namespace.
func (a *Actuator) reportLeftovers(log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster) {
	owner, where := metal.Owner{ID: string(cluster.Shoot.UID)}, "metal-api"
	if project, _, recorded := shoot.RecordedPlacement(infrastructure); recorded {
		where = fmt.Sprintf("project %.100s", project)
	} else if s, err := shoot.ForInfrastructure(cluster, infrastructure); err == nil {
		where = fmt.Sprintf("project %.100s", s.Owner.ProjectID)
	}
	remains := fmt.Sprintf("Force deletion frees nothing. These may remain allocated in %s: workers, firewalls and the node network with %s, "+
		"egress IPs with %s, and the IPs of Services with %s/<namespace>/<service>", where, owner.Tag(), owner.EgressTag(), tag.New(tag.ClusterServiceFQN, owner.ID))

	log.Info("Force deleting", "remains", remains)
	events.For(a.recorder, &extensionsv1alpha1.Cluster{ObjectMeta: cluster.ObjectMeta}).Warn(events.ResourcesMayRemain, owner.ID, "%s", remains)
}
