package validation

import (
	"fmt"
	"math"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

func (r *Report) checkEgress(path *field.Path, rule metalv1alpha1.EnvironmentEgress) {
	if len(rule.CIDRs) == 0 {
		r.Add(field.Required(path.Child("cidrs"), "the firewall admits nothing by a rule without networks"))
	}
	if len(rule.Ports) == 0 {
		r.Add(field.Required(path.Child("ports"), "the firewall admits nothing by a rule without ports"))
	}
	checkEach(r, path.Child("cidrs"), rule.CIDRs, maxEntries, func(path *field.Path, cidr string) {
		if network, err := netip.ParsePrefix(cidr); err != nil || !network.Addr().Is4() {
			r.Add(field.Invalid(path, cidr, "must be an IPv4 CIDR, such as 192.0.2.0/24 or 192.0.2.7/32"))
		} else if network != network.Masked() {
			r.Add(field.Invalid(path, cidr, fmt.Sprintf("must be either the network %s or the address %s/32", network.Masked(), network.Addr())))
		}
	})
	checkEach(r, path.Child("ports"), rule.Ports, maxEntries, func(path *field.Path, port metalv1alpha1.EgressPort) {
		checkOneOf(r, path.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP)
		if port.Port < 1 || port.Port > math.MaxUint16 {
			r.Add(field.Invalid(path.Child("port"), port.Port, validation.InclusiveRangeError(1, math.MaxUint16)))
		} else if end := port.EndPort; end != nil && (*end < port.Port || *end > math.MaxUint16) {
			r.Add(field.Invalid(path.Child("endPort"), *end, validation.InclusiveRangeError(int(port.Port), math.MaxUint16)))
		}
	})
}

func (r *Report) checkExposure(path *field.Path, environment metalv1alpha1.Environment) {
	if len(environment.AllowedExposure) > 0 && !environments.IsConfined(environment) {
		r.Warn(path, "has no effect: an environment without egress rules is not confined, and may open its Services in every way")
	}
	known := []string{string(metalv1alpha1.ExposureLoadBalancer), string(metalv1alpha1.ExposureNodePort), string(metalv1alpha1.ExposureExternalIP)}
	seen := unique{}
	checkEach(r, path, environment.AllowedExposure, maxEntries, func(path *field.Path, exposure metalv1alpha1.Exposure) {
		if r.Choose(path, string(exposure), known, "the ways to open a Service") {
			seen.check(r, path, string(exposure))
		}
	})
}

// CheckAllowedEgress finds the networks for which a forbidden shoot's firewall would ignore the whole policy.
func CheckAllowedEgress(path *field.Path, egress []metalv1alpha1.EnvironmentEgress, allowedNetworks []string) (errs field.ErrorList) {
	allowed := shoot.IPSetOf(allowedNetworks)
	for i, rule := range egress[:min(len(egress), maxEntries)] {
		for j, cidr := range rule.CIDRs[:min(len(rule.CIDRs), maxEntries)] {
			if network, err := netip.ParsePrefix(cidr); err == nil && !allowed.ContainsPrefix(network) {
				errs = append(errs, field.Invalid(path.Index(i).Child("cidrs").Index(j), cidr,
					fmt.Sprintf("is outside %q, the networks that this forbidden shoot may reach", allowedNetworks)))
			}
		}
	}
	return errs
}
