package firewall

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/poll"
)

// annotationKubeconfig on a Firewall names the generic kubeconfig for which its controller was last restarted.
const annotationKubeconfig = metalv1alpha1.GroupName + "/restarted-for-kubeconfig"

// restartFirewallControllers lets the firewalls follow a CA rotation: firewall-controller reads the shoot's CA only at
// start. The request travels through the shoot's API server, so it has to arrive while that still uses the old CA.
func (f *Firewalls) restartFirewallControllers(ctx context.Context) error {
	if phase := v1beta1helper.GetShootCARotationPhase(f.Cluster.Shoot.Status.Credentials); phase == "" || phase == gardencorev1beta1.RotationCompleted {
		return nil
	}
	kubeconfig := extensionscontroller.GenericTokenKubeconfigSecretNameFromCluster(f.Cluster)
	return poll.Until(ctx, poll.StepTimeout, func(ctx context.Context) error {
		firewalls, err := firewall.List(ctx, f.Live, f.Worker.Namespace)
		if err != nil {
			return err
		}
		for _, fw := range firewalls {
			if fw.DeletionTimestamp != nil || firewall.IsAdopted(fw) || fw.Annotations[annotationKubeconfig] == kubeconfig {
				continue
			}
			// firewall-controller takes the kubeconfig's name from this status. An earlier restart would read the old CA again.
			if access := fw.Status.ShootAccess; access == nil || access.GenericKubeconfigSecretName != kubeconfig {
				return fmt.Errorf("waiting for %s to tell Firewall %s of the shoot's new CA", firewallmanager.Name, fw.Name)
			}
			patch := client.MergeFromWithOptions(fw.DeepCopy(), client.MergeFromWithOptimisticLock{})
			metav1.SetMetaDataAnnotation(&fw.ObjectMeta, annotationKubeconfig, kubeconfig)
			metav1.SetMetaDataAnnotation(&fw.ObjectMeta, firewallv2.FirewallRestartSystemdServicesAnnotation, "firewall-controller")
			if err := f.Seed.Patch(ctx, &fw, patch); err != nil {
				return fmt.Errorf("requesting a restart of Firewall %s's controller: %w", fw.Name, err)
			}
			f.Events.Record(events.FirewallRestarted, fw.Name+"/"+kubeconfig, "Restarting firewall-controller on %s, so that it reads the shoot's CAs anew", fw.Name)
		}
		return nil
	})
}
