package firewallpolicy_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallpolicy"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// summarize gives each policy's rules as "ports > destinations", and has the firewall's own validation look at them.
func summarize(values firewallpolicy.Values) map[string]string {
	GinkgoHelper()
	summaries := map[string]string{}
	for _, policy := range firewallpolicy.Policies(values) {
		Expect(policy.Namespace).To(Equal("firewall"))
		Expect(policy.Spec.Validate()).To(Succeed())
		var rules []string
		for _, rule := range policy.Spec.Egress {
			var words []string
			for _, port := range rule.Ports {
				words = append(words, fmt.Sprint(*port.Protocol, port.Port))
			}
			words = append(words, ">")
			for _, block := range rule.To {
				words = append(words, block.CIDR)
			}
			for _, name := range rule.ToFQDNs {
				words = append(words, name.MatchName)
			}
			rules = append(rules, strings.Join(words, " "))
		}
		summaries[policy.Name] = strings.Join(rules, "; ")
	}
	return summaries
}

func valuesFor(access metalv1alpha1.NetworkAccessType) firewallpolicy.Values {
	return firewallpolicy.Values{Shoot: fixture.Shoot(access), APIServerHosts: []string{"198.51.100.1", "198.51.100.1"}}
}

var _ = Describe("The policies", func() {
	It("open the web, DNS and NTP for a baseline shoot", func() {
		Expect(summarize(valuesFor("baseline"))).To(Equal(map[string]string{
			"allow-to-apiserver": "TCP443 TCP8443 TCP8132 > 198.51.100.1/32",
			"allow-to-vpn":       "UDP4314 TCP4314 > 198.51.100.1/32",
			"allow-to-dns":       "UDP53 TCP53 > 0.0.0.0/0",
			"allow-to-ntp":       "UDP123 > 0.0.0.0/0",
			"allow-to-http":      "TCP80 > 0.0.0.0/0",
			"allow-to-https":     "TCP443 > 0.0.0.0/0",
		}))
	})

	DescribeTable("open only the partition's services for", func(access metalv1alpha1.NetworkAccessType) {
		values := valuesFor(access)
		values.StorageEndpoints = []string{"198.51.100.11:4420", "198.51.100.10:4420"}
		isolation := values.Shoot.Isolation()
		isolation.RegistryMirrors = append(isolation.RegistryMirrors, metalv1alpha1.RegistryMirror{IP: "198.51.100.81", Port: 5000})
		Expect(firewallpolicy.Validate(values)).To(BeEmpty())
		Expect(summarize(values)).To(Equal(map[string]string{
			"allow-to-apiserver": "TCP443 TCP8443 TCP8132 > 198.51.100.1/32",
			"allow-to-vpn":       "UDP4314 TCP4314 > 198.51.100.1/32",
			"allow-to-dns":       "UDP53 TCP53 > 198.51.100.53/32 198.51.100.54/32",
			"allow-to-ntp":       "UDP123 > 198.51.100.123/32",
			"allow-to-registry":  "TCP443 > 198.51.100.80/32; TCP5000 > 198.51.100.81/32",
			"allow-to-storage":   "TCP443 TCP4420 TCP8009 > 198.51.100.10/32 198.51.100.11/32",
		}))
	},
		Entry(nil, metalv1alpha1.NetworkAccessRestricted),
		Entry(nil, metalv1alpha1.NetworkAccessForbidden),
	)

	It("follow host names, and skip IPv6", func() {
		values := valuesFor("restricted")
		values.APIServerHosts = []string{"api.example.com.", "2001:db8::1", "198.51.100.1"}
		values.Shoot.Isolation().NTPServers = []string{"2001:db8::123"}
		Expect(firewallpolicy.Validate(values)).To(BeEmpty())
		Expect(summarize(values)).To(And(
			HaveKeyWithValue("allow-to-vpn", "UDP4314 TCP4314 > 198.51.100.1/32; UDP4314 TCP4314 > api.example.com"),
			Not(HaveKey("allow-to-ntp")),
		))
	})

	DescribeTable("of a forbidden shoot are refused for", func(spoil func(*firewallpolicy.Values, *metalv1alpha1.NetworkIsolation), message string) {
		values := valuesFor("forbidden")
		spoil(&values, values.Shoot.Isolation())
		Expect(firewallpolicy.Validate(values)).To(ConsistOf(MatchError(ContainSubstring(message))))
	},
		Entry("the API server outside", func(v *firewallpolicy.Values, _ *metalv1alpha1.NetworkIsolation) { v.APIServerHosts[0] = "203.0.113.1" }, "allow-to-apiserver needs 203.0.113.1"),
		Entry("DNS outside", func(_ *firewallpolicy.Values, i *metalv1alpha1.NetworkIsolation) { i.DNSServers[1] = "203.0.113.2" }, "allow-to-dns needs 203.0.113.2"),
		Entry("NTP outside", func(_ *firewallpolicy.Values, i *metalv1alpha1.NetworkIsolation) { i.NTPServers[0] = "203.0.113.3" }, "allow-to-ntp needs 203.0.113.3"),
		Entry("a mirror outside", func(_ *firewallpolicy.Values, i *metalv1alpha1.NetworkIsolation) {
			i.RegistryMirrors[0].IP = "203.0.113.4"
		}, "allow-to-registry needs 203.0.113.4"),
		Entry("storage outside", func(v *firewallpolicy.Values, _ *metalv1alpha1.NetworkIsolation) {
			v.StorageEndpoints = []string{"203.0.113.5:4420"}
		}, "allow-to-storage needs 203.0.113.5"),
		Entry("an API server on IPv6 only", func(v *firewallpolicy.Values, _ *metalv1alpha1.NetworkIsolation) {
			v.APIServerHosts = []string{"2001:db8::1"}
		}, "no IPv4 address"),
		Entry("a malformed network", func(_ *firewallpolicy.Values, i *metalv1alpha1.NetworkIsolation) {
			i.AllowedNetworks.Egress[0] = "everything"
		}, "allowedNetworks.egress[0]"),
		Entry("a malformed server", func(_ *firewallpolicy.Values, i *metalv1alpha1.NetworkIsolation) {
			i.DNSServers[0] = "198.51.100.53/32"
		}, "neither an IP address nor a host name"),
		Entry("a malformed port", func(_ *firewallpolicy.Values, i *metalv1alpha1.NetworkIsolation) { i.RegistryMirrors[0].Port = 70000 }, "port 70000"),
	)

	It("may lead anywhere in a restricted shoot", func() {
		values := valuesFor("restricted")
		values.APIServerHosts = []string{"203.0.113.1"}
		Expect(firewallpolicy.Validate(values)).To(BeEmpty())
	})
})
