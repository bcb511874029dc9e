// Package firewall is the Worker controller's part for a shoot's firewalls. It writes the FirewallDeployment and waits
// for firewall-controller-manager, which allocates and frees the machines.
package firewall

import (
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/seedaccess"
)

// installationTimeout is how long a new firewall gets to become ready. It leaves the pools some of a reconcile's 20 minutes.
const installationTimeout = 12 * time.Minute

// Firewalls acts on the firewalls of one shoot, during one operation on its Worker.
type Firewalls struct {
	Seed client.Client
	// Live bypasses the cache, for reads whose staleness could replace a machine.
	Live    client.Reader
	Events  events.Recorder
	Access  seedaccess.Renewer
	Egress  egress.Publisher
	Worker  *extensionsv1alpha1.Worker
	Cluster *extensionscontroller.Cluster

	// Reconcile sets the remaining fields, and Settle goes on with them.
	api    *metal.Client
	values firewall.Values
	// deployment is the FirewallDeployment as last written, and nil during hibernation.
	deployment *firewallv2.FirewallDeployment
}
