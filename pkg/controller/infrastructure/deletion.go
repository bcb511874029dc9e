package infrastructure

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"github.com/metal-stack/metal-lib/pkg/tag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/teardown"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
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
	down := teardown.Teardown{Releaser: op.Releaser}
	// Servers are freed only if the Shoot is being deleted, and not if somebody deletes just the Infrastructure. Those that
	// are still there were allocated after the Worker's deletion.
	if cluster.Shoot.DeletionTimestamp != nil {
		if err := down.FreeServers(ctx, infrastructure.Namespace); err != nil {
			return err
		}
	}
	return down.ReleaseAddresses(ctx)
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
		"egress IPs with %s, and the IPs of Services with %s/<namespace>/<service>. Once the Shoot is gone, free them with `%s`",
		where, owner.Tag(), owner.EgressTag(), tag.New(tag.ClusterServiceFQN, owner.ID), owner.FreeCommand())

	log.Info("Force deleting", "remains", remains)
	events.For(a.recorder, &extensionsv1alpha1.Cluster{ObjectMeta: cluster.ObjectMeta}).Warn(events.ResourcesMayRemain, owner.ID, "%s", remains)
}
