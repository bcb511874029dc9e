package impact

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// explainProfile adds the edits of the profile that reach a running shoot without replacing a server.
func explainProfile(changes []Change, old, current *shoot.Shoot) {
	profile := field.NewPath("profile")
	path := profile.Child("partitions").Key(current.Owner.PartitionID).Child("networkIsolation")
	before, after := ptr.Deref(old.Isolation(), metalv1alpha1.NetworkIsolation{}), ptr.Deref(current.Isolation(), metalv1alpha1.NetworkIsolation{})
	var (
		endpoint = changedFields(profile.Child("endpoint"), old.Installation.Endpoint, current.Installation.Endpoint)
		mirrors  = changedFields(path.Child("registryMirrors"), before.RegistryMirrors, after.RegistryMirrors)
		servers  = slices.Concat(changedFields(path.Child("dnsServers"), before.DNSServers, after.DNSServers), changedFields(path.Child("ntpServers"), before.NTPServers, after.NTPServers))
		networks []Cause
	)
	if current.IsForbidden() {
		networks = changedFields(path.Child("allowedNetworks"), before.AllowedNetworks, after.AllowedNetworks)
	}
	// An endpoint may hold a password.
	for i := range endpoint {
		endpoint[i].From, endpoint[i].To = "", ""
	}

	for i := range changes {
		change, causes := &changes[i], slices.Concat(endpoint, servers, mirrors)
		if change.Pool == "" {
			causes = append(causes, networks...)
		}
		if len(causes) == 0 || (change.Effect != None && change.Effect != Live) {
			continue
		}
		change.Effect, change.Causes = Live, append(change.Causes, causes...)
		if len(endpoint) > 0 {
			change.note("the new endpoint must lead to the same metal-api, or the shoot's reconciles fail")
		}
		if change.Pool != "" && len(servers) > 0 {
			change.note("running nodes keep the old DNS and NTP servers, which the firewall no longer lets them reach; only later nodes get the new ones")
		}
	}
}
