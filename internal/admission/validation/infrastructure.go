package validation

import (
	"net/netip"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const firewallNetworks = "the firewall's networks"

func (s *decodedShoot) checkInfrastructure(r *Report) {
	path, config := infrastructurePath(), s.infrastructure
	r.checkID(path.Child("projectID"), config.ProjectID)

	if s.Profile == nil {
		r.checkID(path.Child("partitionID"), config.PartitionID)
	} else if r.Choose(path.Child("partitionID"), config.PartitionID, s.Profile.partitionsIn(s.Spec.Region), "the profile's partitions in the shoot's region") {
		if _, ambiguous := shoot.ConflictingControlPlane(s.Profile.config, config.PartitionID); ambiguous {
			r.Add(field.Invalid(path.Child("partitionID"), config.PartitionID, "the profile lists it under two control planes, with different endpoints"))
		}
	}

	path = path.Child("firewall")
	// An unknown partition gives no defaults, so an empty image or size is not reported then.
	if s.offer = s.Profile.OfferIn(config.PartitionID); s.offer != nil {
		r.checkOffered(path.Child("image"), config.Firewall.Image, s.offer.FirewallImages, "the profile's firewallImages")
		r.checkOffered(path.Child("size"), config.Firewall.Size, s.offer.FirewallTypes, "the partition's firewallTypes")
		r.checkControllerVersion(path.Child("controllerVersion"), config.Firewall.ControllerVersion, s.offer.FirewallControllerVersions)
	}
	r.Add(CheckFirewallNetworks(path, config.Firewall)...)
	r.checkFirewallRules(path, config.Firewall)
	r.Add(firewall.CheckScale(path, config.Firewall)...)
	r.checkTimeout(path.Child("firewallHealthTimeout"), config.Firewall.FirewallHealthTimeout)
	r.checkTimeout(path.Child("firewallCreateTimeout"), config.Firewall.FirewallCreateTimeout)
}

// checkID checks the form of an ID. Only metal-api knows whether it exists.
func (r *Report) checkID(path *field.Path, id string) {
	if id == "" {
		r.Add(field.Required(path, ""))
	} else if id != strings.TrimSpace(id) {
		r.Add(field.Invalid(path, id, "must not start or end with white space"))
	}
}

// checkOffered demands one of the offered IDs. An empty list allows any.
func (r *Report) checkOffered(path *field.Path, id string, offered []string, among string) {
	if len(offered) == 0 {
		r.checkID(path, id)
	} else {
		r.Choose(path, id, offered, among)
	}
}

func (r *Report) checkControllerVersion(path *field.Path, wanted string, offered []metalv1alpha1.FirewallControllerVersion) {
	if _, err := firewall.ControllerVersion(wanted, offered); err == nil {
		return
	}
	var allowed []string
	for _, release := range offered {
		allowed = append(allowed, release.Version)
	}
	const among = "the profile's firewallControllerVersions"
	if wanted == "" || wanted == metalv1alpha1.FirewallControllerVersionAuto {
		r.Add(field.Invalid(path, metalv1alpha1.FirewallControllerVersionAuto, "the profile has no supported version to select, so this must be "+choices(allowed, among)))
	} else {
		r.Choose(path, wanted, allowed, among)
	}
}

// CheckFirewallNetworks holds the checks that admission and the Infrastructure controller share: the firewall has a
// network, and each egress rule names one of its networks and well-formed IPs. The path is that of the firewall.
func CheckFirewallNetworks(path *field.Path, config metalv1alpha1.Firewall) field.ErrorList {
	var r Report
	if len(config.Networks) == 0 {
		r.Add(field.Required(path.Child("networks"), "nodes reach their API server through these networks"))
	}
	attached := attachedNetworks(config)
	for i, rule := range config.EgressRules {
		path := path.Child("egressRules").Index(i)
		r.Choose(path.Child("networkID"), rule.NetworkID, attached, firewallNetworks)
		for j, text := range rule.IPs {
			r.checkIP(path.Child("ips").Index(j), text)
		}
	}
	return r.Errors
}

// checkFirewallRules holds the checks that the controller leaves out, because they would stop shoots that are running.
func (r *Report) checkFirewallRules(path *field.Path, config metalv1alpha1.Firewall) {
	for i, id := range config.Networks {
		r.checkID(path.Child("networks").Index(i), id)
	}
	attached := attachedNetworks(config)
	for i, limit := range config.RateLimits {
		r.Choose(path.Child("rateLimits").Index(i).Child("networkID"), limit.NetworkID, attached, firewallNetworks)
	}
	for i, rule := range config.EgressRules {
		path := path.Child("egressRules").Index(i).Child("ips")
		if len(rule.IPs) == 0 {
			r.Add(field.Required(path, "needs at least one static IP of the project"))
		}
		for j, text := range rule.IPs {
			if isIPv6(text) {
				r.Add(field.Invalid(path.Index(j), text, "must be an IPv4 address: the firewall cannot yet handle IPv6"))
			}
		}
	}
}

func attachedNetworks(config metalv1alpha1.Firewall) []string {
	return slices.DeleteFunc(slices.Clone(config.Networks), func(id string) bool { return id == "" })
}

func (r *Report) checkIP(path *field.Path, text string) {
	if address, err := netip.ParseAddr(text); err != nil || address.Zone() != "" {
		r.Add(field.Invalid(path, text, "must be an IP address"))
	}
}

func isIPv6(text string) bool {
	address, _ := netip.ParseAddr(text) // checkIP reports a malformed address.
	return address.Is6() && address.Zone() == ""
}

// checkTimeout refuses a negative timeout. It would have expired from the start, and the firewall would be freed.
func (r *Report) checkTimeout(path *field.Path, timeout *metav1.Duration) {
	if timeout != nil && timeout.Duration < 0 {
		r.Add(field.Invalid(path, timeout.Duration.String(), "must not be negative"))
	}
}
