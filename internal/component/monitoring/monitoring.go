// Package monitoring renders what a shoot's own Prometheus and Plutono show of metal-stack: scrapes, alerts and dashboards.
package monitoring

import (
	"net/netip"
	"net/url"
	"slices"

	"github.com/distribution/reference"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// name is that of the ControlPlane's rules and dashboards.
const name = "provider-metal"

// Values are what the objects depend on.
type Values struct {
	Shoot *shoot.Shoot
	// Image is the provider's own.
	Image    string
	NodeCIDR netip.Prefix
	// DisablesRelay is the operator's choice.
	DisablesRelay bool
}

// SeedObjects returns the ControlPlane's objects for the seed. A scrape is rendered only where it has a target, because
// Gardener takes one without for a fault.
func SeedObjects(values Values) []client.Object {
	if values.Shoot.IsForTesting {
		return nil
	}
	namespace := values.Shoot.Namespace
	objects := []client.Object{driverMonitor(namespace)}
	alerts := controlPlaneAlerts()
	dashboards := map[string]string{"metal-machines.json": machinesDashboard(), "metal-firewall.json": firewallDashboard()}
	if values.hasRelay() {
		objects = append(objects, relayScrape(namespace))
	}
	if !values.Shoot.UsesCilium() {
		objects = append(objects, speakerScrape(namespace))
		alerts = append(alerts, bgpAlert())
		dashboards["metal-load-balancers.json"] = metalLBDashboard()
	}
	return append(objects, rules(name, namespace, alerts), dashboardConfigMap(name, namespace, dashboards))
}

// ShootObjects returns the ControlPlane's objects for the shoot.
func ShootObjects(values Values) []client.Object {
	if values.Shoot.IsForTesting || !values.hasRelay() {
		return nil
	}
	return relay(values)
}

// AuditObjects returns the alerts and the dashboard of an audit forwarder, whose job has the given name.
func AuditObjects(job, namespace string) []client.Object {
	return []client.Object{
		rules(job, namespace, auditAlerts(job)),
		dashboardConfigMap(job, namespace, map[string]string{"metal-audit.json": auditDashboard()}),
	}
}

// hasRelay is also false for an isolated shoot that has no mirror for the registry of the provider's image.
func (v Values) hasRelay() bool {
	isolation := v.Shoot.Isolation()
	if v.DisablesRelay || isolation == nil {
		return !v.DisablesRelay
	}
	image, err := reference.ParseNormalizedNamed(v.Image)
	return err == nil && slices.ContainsFunc(isolation.RegistryMirrors, func(mirror metalv1alpha1.RegistryMirror) bool {
		endpoint, err := url.Parse(mirror.Endpoint)
		return slices.Contains(mirror.MirrorOf, reference.Domain(image)) || (err == nil && endpoint.Host == reference.Domain(image))
	})
}
