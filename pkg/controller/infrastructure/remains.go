package infrastructure

import (
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"github.com/metal-stack/metal-lib/pkg/tag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// reportRemains tells what a force deletion leaves in metal-api. The event is on the Cluster, because one in the
// shoot's namespace would go with it.
func (a *actuator) reportRemains(log logr.Logger, infrastructure *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster) {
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
