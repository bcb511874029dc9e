package infrastructure

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	clientevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/ipuse"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/limits"
)

// Actuator is both the actuator and the ConfigValidator of the Infrastructure controller.
type Actuator struct {
	seed      client.Client
	connector *metal.Connector
	egress    egress.Publisher
	recorder  clientevents.EventRecorder
}

// operation is one reconcile or deletion of one shoot's resources in metal-api.
type operation struct {
	ipuse.Releaser

	shoot *shoot.Shoot
}

func (a *Actuator) begin(ctx context.Context, log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, s *shoot.Shoot) (*operation, error) {
	api, err := s.Connect(ctx, a.seed, a.connector, infrastructure.Spec.SecretRef)
	if err != nil {
		return nil, err
	}
	return &operation{Releaser: ipuse.Releaser{Log: log, Events: events.For(a.recorder, infrastructure), API: api, Owner: s.Owner}, shoot: s}, nil
}

// Reconcile ensures the node network and the claims on the egress IPs.
func (a *Actuator) Reconcile(ctx context.Context, log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster) error {
	if waitsForWakeUp(cluster, infrastructure) {
		log.Info("Leaving the Infrastructure as it is until the shoot wakes up")
		return nil
	}
	s, err := shootToReconcile(cluster, infrastructure)
	if err != nil {
		return err
	}
	op, err := a.begin(ctx, log, infrastructure, s)
	if err != nil {
		return err
	}
	verdict, err := limits.Check(ctx, a.seed, op.API, cluster, s)
	if err := cmp.Or(err, errorcode.Configuration(verdict.Refused)); err != nil {
		return err
	}
	if err := a.recordPlacement(ctx, infrastructure, s); err != nil {
		return err
	}
	nodeCIDR, err := op.ensureNodeNetwork(ctx, infrastructure.Status.NodesCIDR)
	if err != nil {
		return err
	}
	if err := a.updateStatus(ctx, infrastructure, s, nodeCIDR); err != nil {
		return fmt.Errorf("updating the status: %w", err)
	}
	if err := op.reconcileEgressIPs(ctx); err != nil {
		return err
	}
	if err := a.egress.RecordClaims(ctx, infrastructure, s.Firewall, len(verdict.LeftOut) > 0); err != nil {
		return err
	}
	// gardenlet copies the list to the Shoot as soon as this reconcile has ended.
	if err := a.egress.RefreshInfrastructure(ctx, infrastructure, cluster, egress.IPsOf(s.Firewall)); err != nil {
		return err
	}
	// A failed request is repeated in the next maintenance window. Returning the error would stop the shoot's reconcile before
	// it can repair firewall-controller-manager, whose webhook may be the cause.
	if err := a.requestFirewallMaintenance(ctx, s, cluster); err != nil {
		log.Error(err, "Could not ask the firewall to look for a newer image")
	}
	return nil
}

// waitsForWakeUp reports whether the reconcile is skipped. A hibernation must not depend on metal-api, and an egress IP must
// stay claimed while the firewall still uses it. Gardener reconciles the Infrastructure at every wake-up.
func waitsForWakeUp(cluster *extensionscontroller.Cluster, infrastructure *extensionsv1alpha1.Infrastructure) bool {
	return shoot.PhaseOf(cluster.Shoot).WantsHibernation() && infrastructure.Status.NodesCIDR != nil
}

// Restore finds the network by the CIDR in the Shoot, and writes the status anew.
func (a *Actuator) Restore(ctx context.Context, log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster) error {
	return a.Reconcile(ctx, log, infrastructure, cluster)
}

// Delete releases what carries the shoot's ID. It needs no status, which a failed creation does not leave.
func (a *Actuator) Delete(ctx context.Context, log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster) error {
	s, err := shoot.AsAllocated(cluster, infrastructure)
	if err != nil {
		return err
	}
	if s != nil {
		if err := a.releaseAll(ctx, log, infrastructure, cluster, s); err != nil {
			return err
		}
	}
	return firewallmanager.DeleteWebhooks(ctx, a.seed, infrastructure.Namespace)
}

// ForceDelete releases nothing in metal-api: it is the way out when metal-api cannot be used.
func (a *Actuator) ForceDelete(ctx context.Context, log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster) error {
	a.reportLeftovers(log, infrastructure, cluster)
	return firewallmanager.DeleteWebhooks(ctx, a.seed, infrastructure.Namespace)
}

// Migrate releases nothing: the shoot moves to another seed.
func (a *Actuator) Migrate(ctx context.Context, _ logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, _ *extensionscontroller.Cluster) error {
	return firewallmanager.DeleteWebhooks(ctx, a.seed, infrastructure.Namespace)
}

// updateStatus patches the networks, and leaves the other fields to their writers.
func (a *Actuator) updateStatus(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure, s *shoot.Shoot, nodeCIDR netip.Prefix) error {
	before := infrastructure.DeepCopy()
	status := &infrastructure.Status
	status.NodesCIDR = new(nodeCIDR.String())
	status.Networking = &extensionsv1alpha1.InfrastructureStatusNetworking{
		Nodes:    []string{nodeCIDR.String()},
		Pods:     listOf(s.Networking.Pods),
		Services: listOf(s.Networking.Services),
	}
	if status.ProviderStatus == nil {
		status.ProviderStatus = emptyProviderStatus()
	}
	if equality.Semantic.DeepEqual(before.Status, *status) {
		return nil
	}
	return a.seed.Status().Patch(ctx, infrastructure, client.MergeFrom(before))
}

func listOf(cidr *string) []string {
	if cidr == nil {
		return nil
	}
	return []string{*cidr}
}

func (a *Actuator) recordPlacement(ctx context.Context, infrastructure *extensionsv1alpha1.Infrastructure, s *shoot.Shoot) error {
	if _, _, recorded := shoot.RecordedPlacement(infrastructure); recorded {
		return nil
	}
	patch := client.MergeFrom(infrastructure.DeepCopy())
	s.RecordPlacement(infrastructure)
	if err := a.seed.Patch(ctx, infrastructure, patch); err != nil {
		return fmt.Errorf("recording the project and partition: %w", err)
	}
	return nil
}

// shootToReconcile resolves the shoot, and fails if its project or partition differs from the recorded one.
func shootToReconcile(cluster *extensionscontroller.Cluster, infrastructure *extensionsv1alpha1.Infrastructure) (*shoot.Shoot, error) {
	s, err := shoot.ForInfrastructure(cluster, infrastructure)
	if err != nil {
		return nil, err
	}
	return s, s.CheckPlacement(infrastructure)
}
