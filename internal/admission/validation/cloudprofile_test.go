package validation_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func checkProfile(m, stored fixture.Manifest) validation.Report {
	return validation.CheckCloudProfile(fakegarden.Decode[gardencorev1beta1.CloudProfile](m), fakegarden.Decode[gardencorev1beta1.CloudProfile](stored))
}

var _ = Describe("A new CloudProfile", func() {
	const mirror = fixture.Isolation + "/registryMirrors/0"

	DescribeTable("is validated with", func(fields, edits []string) {
		expectRefused(checkProfile(exampleProfile.With(edits...), nil), fields)
	},
		entry("no isolation and no lists", nil, fixture.Installation+"/partitions/partition-a = {}", fixture.Installation+"/firewallImages"),
		entry("ports and addresses in its endpoints", nil, fixture.Installation+`/endpoint = "http://[::1]:8080/metal/"`, mirror+"/mirrorOf/- = 192.0.2.1:5000"),

		entry("no providerConfig", []string{"spec.providerConfig"}, "/spec/providerConfig"),
		entry("no control plane", []string{installations}, fixture.Installations+" = {}"),
		entry("an unknown field and a text for a port", under(installations+".production", "iamconfig partitions.partition-a.networkIsolation.registryMirrors[0].port"),
			fixture.Installation+"/iamconfig = {}", mirror+`/port = "443"`),
		entry("a partition that is no zone", under(installation, "partitions[nowhere]"), fixture.Installation+"/partitions/nowhere = {}"),
		entry("a partition under two control planes", under(installations+"[second]", "partitions[partition-a]"), fixture.Installations+"/second = "+exampleProfile.At(fixture.Installation)),
		entry("no supported controller", under(installation, "firewallControllerVersions"), fixture.Installation+"/firewallControllerVersions/0"),
		entry("a controller twice, and an unknown classification", under(installation, "firewallControllerVersions[1].version firewallControllerVersions[1].classification"),
			fixture.Installation+"/firewallControllerVersions/1/version = v2.5.0", fixture.Installation+"/firewallControllerVersions/1/classification = stable"),
		entry("no endpoint", under(installation, "endpoint"), fixture.Installation+"/endpoint"),
		entry("an endpoint without a scheme", under(installation, "endpoint"), fixture.Installation+"/endpoint = metal.example.com:8080"),
		entry("an endpoint with an impossible port", under(installation, "endpoint"), fixture.Installation+"/endpoint = https://metal.example.com:70000"),
		entry("an empty isolation", under(isolation, "dnsServers ntpServers allowedNetworks.ingress allowedNetworks.egress registryMirrors"), fixture.Isolation+" = {}"),
		entry("bad servers and networks", under(isolation, "dnsServers ntpServers[0] allowedNetworks.egress[0]"),
			fixture.Isolation+"/dnsServers = [1.1.1.1, 1.1.1.2, 1.1.1.3, 1.1.1.4]", fixture.Isolation+"/ntpServers = [ntp.example.com]", fixture.Isolation+"/allowedNetworks/egress = [10.0.0.1]"),
		entry("an empty mirror", under(isolation+".registryMirrors[0]", "name endpoint ip port mirrorOf"), fixture.Isolation+"/registryMirrors = [{}]"),
		entry("a negative port", under(isolation, "registryMirrors[0].port"), mirror+"/port = -1"),
		entry("a port above 65535", under(isolation, "registryMirrors[0].port"), mirror+"/port = 65536"),
		entry("registries that are no hosts", under(isolation+".registryMirrors[0]", "endpoint mirrorOf[0] mirrorOf[1] mirrorOf[2] mirrorOf[3] mirrorOf[4]"),
			mirror+"/endpoint = ftp://m.example.com", mirror+`/mirrorOf = ["quay io", "https://quay.io", quay.io/org, "", "quay.io:"]`),
		entry("two mirrors of one registry", under(isolation, "registryMirrors[1].mirrorOf[0]"),
			fixture.Isolation+`/registryMirrors/- = {name: b, endpoint: "https://b.example.com", ip: 192.0.2.2, port: 443, mirrorOf: [quay.io]}`),
	)

	DescribeTable("gets only a warning for", func(m fixture.Manifest, edit, field string) {
		Expect(checkProfile(m, nil)).To(BeZero())
		report := checkProfile(m.With(edit), nil)
		expectRefused(report, nil)
		Expect(warnedFields(report)).To(ConsistOf(field))
	},
		Entry("an IPv6 server", exampleProfile, fixture.Isolation+`/ntpServers/- = "2001:db8::1"`, isolation+".ntpServers[1]"),
		Entry("an NTP server outside the allowed networks", exampleProfile, fixture.Isolation+"/ntpServers/- = 203.0.113.1", isolation+".allowedNetworks.egress"),
		Entry("a controller without a URL", exampleProfile, fixture.Installation+"/firewallControllerVersions/1/url", installation+".firewallControllerVersions[1].url"),
		Entry("a version with several architectures", fakegarden.ProfileWithArchitectures(), "/spec/machineImages/0/versions/0/architectures = [amd64, arm64]", "spec.machineImages[0].versions[0]"),
		Entry("a version with several flavors", fakegarden.ProfileWithCapabilities(), "/spec/machineImages/0/versions/0/capabilityFlavors/- = {architecture: [arm64]}", "spec.machineImages[0].versions[0]"),
	)

	It("is refused with a password, which is not quoted", func() {
		report := checkProfile(profile.With(fixture.Installation+"/endpoint = https://user:s31337@metal.example.com", mirror+"/mirrorOf/- = user:s31337@quay.io"), nil)
		Expect(report.Errors).To(And(HaveLen(2), HaveEach(MatchError(And(ContainSubstring("without credentials"), Not(ContainSubstring("s31337")))))))
	})
})

var _ = Describe("An update of a CloudProfile", func() {
	rename := []string{fixture.Installations + "/renamed = " + profile.At(fixture.Installation), fixture.Installation}
	const renamedIsolation = fixture.Installations + "/renamed/partitions/partition-a/networkIsolation"

	DescribeTable("is checked for", func(fields, edits []string) {
		expectRefused(checkProfile(profile.With(edits...), profile), fields)
	},
		entry("other NTP servers", nil, fixture.Isolation+"/ntpServers = [192.0.2.123]"),
		entry("a renamed control plane", nil, rename...),
		entry("removing a partition that no shoot uses", nil, fixture.Installation+"/partitions/partition-a"),
		entry("removing an isolation", []string{isolation}, fixture.Isolation),
		entry("reordered DNS servers", under(isolation, "dnsServers"), fixture.Isolation+"/dnsServers = [198.51.100.54, 198.51.100.53]"),
		entry("other DNS servers under a renamed control plane", under(installations+"[renamed]", "partitions[partition-a].networkIsolation.dnsServers"),
			append(rename, renamedIsolation+"/dnsServers = [192.0.2.53]")...),
		entry("deprecating the last supported controller", under(installation, "firewallControllerVersions"), fixture.Installation+"/firewallControllerVersions/0/classification = deprecated"),
	)

	It("is not blocked by stored mistakes, and may correct them", func() {
		stored := profile.With(fixture.Installations+"/second = {endpoint: nonsense, partitions: {partition-b: {}}}",
			fixture.Isolation+"/registryMirrors/0/port = -1", fixture.Isolation+"/dnsServers = [dns.example.com]")
		expectRefused(checkProfile(stored.With(fixture.Installation+"/firewallImages/- = firewall-ubuntu-4.0"), stored), nil)
		expectRefused(checkProfile(stored.With(fixture.Isolation+"/dnsServers = [192.0.2.53]"), stored), nil)
	})
})
