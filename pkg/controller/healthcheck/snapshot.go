package healthcheck

import (
	"context"
	"errors"
	"slices"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// snapshot is what the cache holds of one shoot. Its objects are the cache's own, and must not be changed.
type snapshot struct {
	decodedCluster

	now time.Time
	// resources are the Infrastructure, the ControlPlane, the Worker and the audit Extension, as far as they exist.
	resources   []extensionsv1alpha1.Object
	pools       machinev1alpha1.MachineDeploymentList
	machineSets machinev1alpha1.MachineSetList
	machines    machinev1alpha1.MachineList
	classes     machinev1alpha1.MachineClassList
	holds       protection.Holds
	// firewallDeployment may be nil.
	firewallDeployment *firewallv2.FirewallDeployment
	firewallSets       firewallv2.FirewallSetList
	firewalls          firewallv2.FirewallList
}

// decodedCluster is what the gauges need of a Cluster resource. A field is empty if it cannot be decoded.
type decodedCluster struct {
	resourceVersion         string
	shoot                   *gardencorev1beta1.Shoot
	installation, partition string
}

// listResources returns each snapshot's resources by namespace.
func listResources(ctx context.Context, cache client.Reader) (map[string][]extensionsv1alpha1.Object, error) {
	resources := map[string][]extensionsv1alpha1.Object{}
	ours := []string{metalv1alpha1.ProviderType, metalv1alpha1.AuditExtensionType}
	add := func(item runtime.Object) error {
		if object, ok := item.(extensionsv1alpha1.Object); ok && slices.Contains(ours, object.GetExtensionSpec().GetExtensionType()) {
			resources[object.GetNamespace()] = append(resources[object.GetNamespace()], object)
		}
		return nil
	}
	for _, list := range []client.ObjectList{
		&extensionsv1alpha1.InfrastructureList{}, &extensionsv1alpha1.ControlPlaneList{}, &extensionsv1alpha1.WorkerList{}, &extensionsv1alpha1.ExtensionList{},
	} {
		if err := errors.Join(cache.List(ctx, list, client.UnsafeDisableDeepCopy), meta.EachListItem(list, add)); err != nil {
			return nil, err
		}
	}
	return resources, nil
}

func (g *gauges) readSnapshot(ctx context.Context, namespace string, resources []extensionsv1alpha1.Object) (s *snapshot, err error) {
	s = &snapshot{now: g.clock.Now(), resources: resources}
	for _, list := range []client.ObjectList{&s.pools, &s.machineSets, &s.machines, &s.classes, &s.firewallSets, &s.firewalls} {
		if err := g.cache.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	if s.firewallDeployment, err = firewall.Get(ctx, g.cache, namespace); err != nil {
		return nil, err
	}
	cluster := &extensionsv1alpha1.Cluster{}
	if err := g.cache.Get(ctx, client.ObjectKey{Name: namespace}, cluster, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if s.decodedCluster = g.clusters[namespace]; s.resourceVersion != cluster.ResourceVersion {
		s.decodedCluster = decodeCluster(cluster)
	}
	if s.shoot != nil {
		s.holds = protection.NewSettings(s.shoot, namespace, g.wipeProtection).HeldAmong(s.pools.Items, s.machineSets.Items, s.machines.Items)
	}
	return s, nil
}

// decodeCluster reports no error, since the shoot's reconciles do.
func decodeCluster(object *extensionsv1alpha1.Cluster) decodedCluster {
	cluster := &extensionscontroller.Cluster{}
	cluster.Shoot, _ = extensionscontroller.ShootFromCluster(object)
	cluster.CloudProfile, _ = extensionscontroller.CloudProfileFromCluster(object)
	decoded := decodedCluster{resourceVersion: object.ResourceVersion, shoot: cluster.Shoot}
	if s, err := shoot.FromCluster(cluster); err == nil {
		decoded.installation, decoded.partition = metal.InstallationLabel(s.Installation.Endpoint), s.Owner.PartitionID
	}
	return decoded
}

// isServing holds from the end of the Worker's creation to the start of its deletion. It does not hold for a shoot that is
// hibernated, waking up or migrating, since the firewall cannot reach its API server.
func (s *snapshot) isServing() bool {
	if s.shoot == nil || shoot.PhaseOf(s.shoot).IsHibernatedOrWaking() || shoot.IsMigrating(s.shoot) {
		return false
	}
	return slices.ContainsFunc(s.resources, func(object extensionsv1alpha1.Object) bool {
		w, isWorker := object.(*extensionsv1alpha1.Worker)
		return isWorker && w.Status.LastOperation != nil && !isBeingCreated(w.Status.LastOperation) && w.DeletionTimestamp == nil
	})
}

// isDormant holds for a hibernated shoot, unless it is being deleted or migrated. Nobody waits for such a shoot.
func (s *snapshot) isDormant() bool {
	phase := shoot.PhaseOf(s.shoot)
	return phase.IsHibernated() && !phase.IsDeletingOrMigrating()
}

func isBeingCreated(last *gardencorev1beta1.LastOperation) bool {
	return last != nil && last.Type == gardencorev1beta1.LastOperationTypeCreate && last.State != gardencorev1beta1.LastOperationStateSucceeded
}
