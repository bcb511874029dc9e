package admission_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var (
	namespacedProfile = fixture.FromYAML(`{apiVersion: core.gardener.cloud/v1beta1, kind: NamespacedCloudProfile,
  metadata: {name: own, namespace: garden-dev}, spec: {parent: {kind: CloudProfile, name: metal}}}`)
	additions = []string{
		fixture.Installation + "/firewallImages = [firewall-own-1.0]",
		fixture.Installation + "/partitions/partition-a/firewallTypes = [own]",
	}
	usingAdditions = []string{fixture.Firewall + "/image = firewall-own-1.0", fixture.Firewall + "/size = own"}
)

var _ = Describe("An update of a CloudProfile", func() {
	rename := []string{fixture.Installations + "/renamed = " + profile.At(fixture.Installation), fixture.Installation}
	const renamedIsolation = fixture.Installations + "/renamed/partitions/partition-a/networkIsolation"

	DescribeTable("is judged for", func(ctx SpecContext, fields, edits []string) {
		own := renamed(profile)
		owner.eventuallyCreate(ctx, own)
		Expect(owner.edit(ctx, own, edits...).refusedFields()).To(ConsistOf(fields))
	},
		verdict("other NTP servers", nil, fixture.Isolation+"/ntpServers = [192.0.2.123]"),
		verdict("a renamed control plane", nil, rename...),
		verdict("removing a partition that no shoot uses", nil, fixture.Installation+"/partitions/partition-a"),
		verdict("removing an isolation", []string{isolation}, fixture.Isolation),
		verdict("reordered DNS servers", under(isolation, "dnsServers"), fixture.Isolation+"/dnsServers = [198.51.100.54, 198.51.100.53]"),
		verdict("other DNS servers under a renamed control plane", under(installations+"[renamed]", "partitions[partition-a].networkIsolation.dnsServers"),
			append(rename, renamedIsolation+"/dnsServers = [192.0.2.53]")...),
		verdict("retiring the last supported controller", under(installation, "firewallControllerVersions"), fixture.Installation+"/firewallControllerVersions/0/classification = deprecated"),
	)

	It("is not blocked by stored mistakes, and may mend them", func(ctx SpecContext) {
		own := renamed(profile).With(fixture.Installations+"/second = {endpoint: nonsense, partitions: {partition-b: {}}}",
			fixture.Isolation+"/registryMirrors/0/port = -1", fixture.Isolation+"/dnsServers = [dns.example.com]")
		unchecked.eventuallyCreate(ctx, own)
		owner.edit(ctx, own, fixture.Installation+"/firewallImages/- = firewall-ubuntu-4.0").accepted()
		owner.edit(ctx, own, fixture.Isolation+"/dnsServers = [192.0.2.53]").accepted()

		// No new shoot is left to a guess between two metal-apis.
		Eventually(func() error {
			return owner.try(ctx, shootOn(own).With(fixture.Infrastructure+"/partitionID = partition-b")).err
		}).Should(
			MatchError(ContainSubstring("under two control planes")))
	})

	DescribeTable("cannot remove a partition that has a shoot of", func(ctx SpecContext, namespaced bool) {
		own := renamed(profile)
		owner.eventuallyCreate(ctx, own)
		shoot := shootOn(own)
		if namespaced {
			child := renamed(namespacedProfile).With("/spec/parent/name = " + nameOf(own))
			owner.eventuallyCreate(ctx, child)
			shoot = shootOn(child)
		}
		owner.eventuallyCreate(ctx, shoot)

		reply := owner.edit(ctx, own, fixture.Installation+"/partitions/partition-a", fixture.Installation+"/partitions/partition-b")
		Expect(reply.refusedFields()).To(ConsistOf(installation + ".partitions[partition-a]"))
		Expect(reply.err).To(MatchError(ContainSubstring(namespace + "/" + nameOf(shoot))))
	},
		Entry("its own", false),
		Entry("a NamespacedCloudProfile", true),
	)
})

var _ = Describe("A NamespacedCloudProfile", func() {
	It("offers its additions to its own shoots only, in the garden and to validate", func(ctx SpecContext) {
		child := renamed(namespacedProfile).With(additions...)
		owner.eventuallyCreate(ctx, child)
		shoot := shootOn(child).With(usingAdditions...)
		owner.eventuallyCreate(ctx, shoot)
		expectVerdict(ctx, shoot, nil, child)
		expectVerdict(ctx, shootOn(child), nil, child)
		expectVerdict(ctx, exampleShoot.With(usingAdditions...), under(firewall, "image size"), child)
		Expect(validateManifests(ctx, owner.get(ctx, child).accepted(), shoot.With(fixture.Firewall+"/size = x")).Findings).To(ConsistOf(HaveField("Field", firewall+".size")))

		By("keeping a shoot that needs them from moving to the parent")
		Expect(owner.edit(ctx, shoot, "/spec/cloudProfile = {kind: CloudProfile, name: metal}").refusedFields()).To(ConsistOf(under(firewall, "image size")))

		By("taking them back")
		owner.edit(ctx, child, "/spec/providerConfig").accepted()
		Eventually(func() []string { return owner.try(ctx, renamed(shoot)).refusedFields() }).Should(HaveLen(2))
	})

	It("does not get an endpoint, an isolation or a controller that an earlier admission let through", func(ctx SpecContext) {
		child := renamed(namespacedProfile).With(additions...).With(fixture.Installation+"/endpoint = https://other.example.com", fixture.Isolation+" = {}",
			fixture.Installation+`/firewallControllerVersions = [{version: v99.0.0, classification: supported, url: "https://other.example.com"}]`)
		unchecked.eventuallyCreate(ctx, child)
		merged := func(pointer string) string {
			return owner.get(ctx, child).At("/status/cloudProfileSpec" + strings.TrimPrefix(pointer, "/spec"))
		}
		Eventually(merged).WithArguments(fixture.Installation + "/firewallImages").Should(ContainSubstring("firewall-own-1.0"))
		for _, pointer := range []string{fixture.Installation + "/endpoint", fixture.Isolation, fixture.Installation + "/firewallControllerVersions"} {
			Expect(merged(pointer)).To(MatchJSON(profile.At(pointer)))
		}
		Expect(owner.edit(ctx, child, fixture.Installation+"/firewallImages/- = firewall-own-2.0").err).To(Succeed())
	})
})
