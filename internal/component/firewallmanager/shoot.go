package firewallmanager

import (
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

// ShootObjects returns what firewall-controller-manager and the firewall need in the shoot, until the firewall is freed.
func ShootObjects() []client.Object {
	objects := append(shootRBAC(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: firewallv2.FirewallShootNamespace}})
	return append(objects, workload.Objects(crds.ShootFirewall())...)
}
