package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var usingAdditions = []string{fixture.Firewall + "/image = firewall-own-1.0", fixture.Firewall + "/size = own"}

var _ = Describe("An update of a CloudProfile", func() {
	It("cannot remove a partition that has a shoot", func(ctx SpecContext) {
		own := renamed(profile)
		child := renamed(fakegarden.NamespacedProfile()).With("/spec/parent/name = " + nameOf(own))
		shoot := shootOn(child)
		for _, m := range []fixture.Manifest{own, child, shoot} {
			owner.eventuallyCreate(ctx, m)
		}

		reply := owner.edit(ctx, own, fixture.Installation+"/partitions/partition-a", fixture.Installation+"/partitions/partition-b")
		Expect(reply.refusedFields()).To(ConsistOf(installation + ".partitions[partition-a]"))
		Expect(reply.err).To(MatchError(ContainSubstring(namespace + "/" + nameOf(shoot))))
	})
})

var _ = Describe("A NamespacedCloudProfile", func() {
	It("offers its additions to its own shoots only, in the garden and to validate", func(ctx SpecContext) {
		child := renamed(fakegarden.NamespacedProfile())
		owner.eventuallyCreate(ctx, child)
		shoot := shootOn(child).With(usingAdditions...)
		owner.eventuallyCreate(ctx, shoot)
		expectAgreement(ctx, shoot, nil, child)
		expectAgreement(ctx, shootOn(child), nil, child)
		expectAgreement(ctx, exampleShoot.With(usingAdditions...), under(firewall, "image size"), child)
		Expect(validateManifests(ctx, owner.get(ctx, child).accepted(), shoot.With(fixture.Firewall+"/size = x")).Findings).To(ConsistOf(HaveField("Field", firewall+".size")))

		By("keeping a shoot that needs them from moving to the parent")
		Expect(owner.edit(ctx, shoot, "/spec/cloudProfile = {kind: CloudProfile, name: metal}").refusedFields()).To(ConsistOf(under(firewall, "image size")))

		By("taking them back")
		owner.edit(ctx, child, "/spec/providerConfig").accepted()
		Eventually(func() []string { return owner.try(ctx, renamed(shoot)).refusedFields() }).Should(HaveLen(2))
	})
})
