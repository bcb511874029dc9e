package infrastructure

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// requestFirewallMaintenance lets firewall-controller-manager move to a newer patch of the image, which rolls the firewall. The
// Infrastructure does this, because Gardener's maintenance reconciles it once in every window.
func (a *Actuator) requestFirewallMaintenance(ctx context.Context, s *shoot.Shoot, cluster *extensionscontroller.Cluster) error {
	firewallManagerIsDown := shoot.PhaseOf(cluster.Shoot).IsHibernatedOrWaking()
	if !s.Firewall.AutoUpdateMachineImage || firewallManagerIsDown || !gardenerutils.IsNowInEffectiveShootMaintenanceTimeWindow(cluster.Shoot, clock.RealClock{}) {
		return nil
	}
	live, err := firewall.Get(ctx, a.seed, s.Namespace)
	if live == nil {
		return err
	}
	patch := client.MergeFrom(live.DeepCopy())
	metav1.SetMetaDataAnnotation(&live.ObjectMeta, firewallv2.MaintenanceAnnotation, "true")
	return a.seed.Patch(ctx, live, patch)
}
