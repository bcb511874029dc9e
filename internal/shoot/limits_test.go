package shoot_test

import (
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("The limits of credentials", func() {
	const (
		all      = `{allowedProjectIDs: "own, spare", allowedNetworkIDs: "internet\n\tmpls,\n", minimumNetworkAccessType: "restricted\n"}`
		project  = fixture.Infrastructure + "/projectID = "
		networks = fixture.Firewall + "/networks = "
		egress   = fixture.Firewall + "/egressRules = "
		access   = fixture.ControlPlane + "/networkAccessType = "
		external = fixture.ControlPlane + "/cloudControllerManager/defaultExternalNetwork = "
	)
	within := fakegarden.Shoot().With(project+"own", access+"restricted")
	beyond := within.With(project+"other", access+"baseline", networks+"[internet, dmz]", egress+"[{networkID: dmz, ips: [192.0.2.1]}]")

	read := func(yaml string) shoot.Limits {
		data := map[string][]byte{"metalAPIHMac": []byte("key")}
		for key, value := range *fakegarden.Decode[map[string]string](fixture.FromYAML(yaml)) {
			data[key] = []byte(value)
		}
		return shoot.ReadLimits(data)
	}
	usage := func(m fixture.Manifest) shoot.Usage {
		return shoot.UsageOf(fakegarden.Decode[gardencorev1beta1.Shoot](m))
	}
	expectRefused := func(limits string, m, stored fixture.Manifest, fields string) {
		GinkgoHelper()
		var refused []string
		for _, err := range read(limits).Check(usage(m), usage(stored)) {
			refused = append(refused, strings.SplitN(err.Field, ".", 4)[3])
			Expect(err.Error()).NotTo(Or(ContainSubstring("spare"), ContainSubstring("mpls")), "it tells what else is allowed")
		}
		Expect(refused).To(ConsistOf(strings.Fields(fields)))
	}

	DescribeTable("judge a new Shoot with", func(limits string, m fixture.Manifest, fields string) { expectRefused(limits, m, nil, fields) },
		Entry("anything, if there are none", "{projectID: note, networkID: note, metalAPIKey: '', endpoint: x, minioAccessKey: x}", beyond, ""),
		Entry("what they allow", all, within.With(networks+"[mpls, internet]", external+"mpls", egress+"[{networkID: mpls, ips: [192.0.2.1]}]"), ""),
		Entry("a stronger isolation", all, within.With(access+"forbidden"), ""),
		Entry("no workers", all, fakegarden.WorkerlessShoot(), ""),
		Entry("everything wrong", all, beyond.With(external+"dmz"),
			"projectID firewall.networks[1] firewall.egressRules[0].ips[0] networkAccessType cloudControllerManager.defaultExternalNetwork"),
		Entry("a part of an allowed ID, or one in another case", all, within.With(project+"ow", networks+"[Internet]"), "projectID firewall.networks[0]"),
		Entry("no controlPlaneConfig", all, within.With(fixture.ControlPlane), "networkAccessType"),
		Entry("a mistyped isolation, which works as restricted", "{minimumNetworkAccessType: forbidden}", within.With(access+"Forbidden"), "networkAccessType"),
		Entry("only one limit", "{allowedNetworkIDs: internet dmz}", beyond, ""),
	)

	DescribeTable("judge an edit only for what it adds:", expectRefused,
		Entry("nothing", all, beyond, beyond, ""),
		Entry("another order", all, beyond.With(networks+"[dmz, internet]"), beyond, ""),
		Entry("an allowed network", all, beyond.With(networks+"[internet, dmz, mpls]"), beyond, ""),
		Entry("another network", all, beyond.With(networks+"[internet, dmz, storage]"), beyond, "firewall.networks[2]"),
		Entry("an IP in a kept network", "{allowedNetworkIDs: internet}", beyond.With(egress+"[{networkID: dmz, ips: [192.0.2.1, 192.0.2.2]}]"), beyond, "firewall.egressRules[0].ips[1]"),
		Entry("an IP in a kept project", all, beyond.With(egress+"[{networkID: internet, ips: [192.0.2.2]}]"), beyond, "firewall.egressRules[0].ips[0]"),
		Entry("a kept network as the default", all, beyond.With(external+"dmz"), beyond, "cloudControllerManager.defaultExternalNetwork"),
		Entry("a weaker isolation", all, within.With(access+"baseline"), within, "networkAccessType"),
		Entry("workers", all, beyond.With(networks+"[internet]", egress+"[]"), fakegarden.WorkerlessShoot(), "projectID networkAccessType"),
	)

	DescribeTable("are faulty, and then allow nothing new, with", func(key, value string) {
		limits := fmt.Sprintf("{%s: %q}", key, value)
		Expect(read(limits).Faults).To(ConsistOf(And(HaveField("Key", key), HaveField("Message", Not(ContainSubstring("31337"))))))
		expectRefused(limits, within, nil, "projectID firewall.networks[0] networkAccessType")
		expectRefused(limits, beyond, beyond, "")
		Expect(read(limits).Check(usage(within), shoot.Usage{})).To(HaveEach(HaveField("Detail", Not(ContainSubstring(key)))))
	},
		func(key, value string) string { return fmt.Sprintf("%s: %q", key, value) },
		Entry(nil, "allowedProjectIDs", ""),
		Entry(nil, "allowedNetworkIDs", " ,\n"),
		Entry(nil, "allowedNetworkIDs", "*"),
		Entry(nil, "allowedProjectIDs", `["31337"]`),
		Entry(nil, "minimumNetworkAccessType", ""),
		Entry(nil, "minimumNetworkAccessType", "31337"),
		Entry(nil, "allowedProjectIds", "own"),
		Entry(nil, "allowedProjectID", "own"),
		Entry(nil, "allowedProject", "own"),
		Entry(nil, "ALLOWED_PROJECT_IDS", "own"),
		Entry(nil, "alowedPorjectIDs", "own"),
		Entry(nil, "allowed-networks", "internet"),
		Entry(nil, "allowedFirewallNetworkIDs", "internet"),
		Entry(nil, "minNetworkAccess", "restricted"),
		Entry(nil, "minimumNetworkType", "restricted"),
		Entry(nil, "minimumAccess", "restricted"),
		Entry(nil, "minimumIsolation", "restricted"),
		Entry(nil, "projectIDs", "own"),
		Entry(nil, "networkIDs", "internet"),
		Entry(nil, "projects", "own"),
		Entry(nil, "networks", "internet"),
		Entry(nil, "networkAccessType", "restricted"),
		Entry(nil, "minimumNetworkAcessType", "restricted"),
	)
})
