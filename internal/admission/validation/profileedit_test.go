package validation_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("An edit of a profile with shoots", func() {
	const (
		egress      = fixture.Isolation + "/allowedNetworks/egress = "
		egressField = isolation + ".allowedNetworks.egress"
	)
	forbidden, withoutServers := exampleShoot.With(fixture.ControlPlane+"/networkAccessType = forbidden"), profile.With(egress+"[192.0.2.0/24]")
	check := func(before, after fixture.Manifest, shoots ...fixture.Manifest) validation.Report {
		var edits []validation.ShootEdit
		for _, m := range shoots {
			old, _ := fakegarden.Defaulted(m, before, nil)
			edits = append(edits, validation.ShootEdit{Old: old, New: validation.ShootWithProfile{Shoot: old.Shoot, Profile: validation.NewProfile(fakegarden.StoredProfile(after).Spec)}})
		}
		return validation.CheckProfileEdit(edits)
	}

	DescribeTable("is refused if it cuts forbidden shoots off from", func(edit, address string) {
		Expect(check(profile, profile.With(edit), exampleShoot, forbidden).Errors).To(ConsistOf(And(
			HaveField("Field", egressField), MatchError(And(ContainSubstring("(garden-dev/demo)"), ContainSubstring(address))))))
	},
		Entry("DNS", egress+"[198.51.100.64/26]", "198.51.100.53"),
		Entry("NTP", fixture.Isolation+"/ntpServers = [203.0.113.1]", "203.0.113.1"),
		Entry("a mirror", fixture.Isolation+"/registryMirrors/0/ip = 203.0.113.2", "203.0.113.2"),
	)

	It("must leave running nodes one of their NTP servers", func() {
		Expect(check(profile, profile.With(fixture.Isolation+"/ntpServers = [198.51.100.124]"), forbidden).Errors).To(ConsistOf(HaveField("Field", isolation+".ntpServers")))
		Expect(check(profile, profile.With(fixture.Isolation+"/ntpServers/- = 198.51.100.124"), forbidden)).To(BeZero())
	})

	It("gets a warning if it removes a network in which a load balancer may be", func() {
		report := check(profile, profile.With(fixture.Isolation+"/allowedNetworks/ingress = [203.0.113.0/25]"), forbidden)
		Expect(report).To(And(HaveField("Errors", BeEmpty()), HaveField("Warnings", ConsistOf(HaveField("Field", isolation+".allowedNetworks.ingress")))))
	})

	It("names the first shoots, and counts the rest", func() {
		var shoots []fixture.Manifest
		for i := range 7 {
			shoots = append(shoots, forbidden.With(fmt.Sprint("/metadata/name = s", i)))
		}
		Expect(check(profile, withoutServers, shoots...).Errors).To(ConsistOf(MatchError(ContainSubstring("garden-dev/s4 and 2 more)"))))
	})

	It("is not blocked by shoots that it does not break", func() {
		Expect(check(profile, withoutServers, exampleShoot.With(fixture.ControlPlane+"/networkAccessType = restricted"), fakegarden.WorkerlessShoot(),
			forbidden.With("/metadata/deletionTimestamp = 2030-01-01T00:00:00Z"), forbidden.With(fixture.Infrastructure+"/partitionID = partition-b"))).To(BeZero())
		Expect(check(withoutServers, profile.With(egress+"[198.51.100.0/26]"), forbidden)).To(BeZero(), "a partial repair")
		Expect(check(profile, profile.With(egress+"[192.0.0.0/4]"), forbidden)).To(BeZero(), "a wider network")
	})

	It("gets a warning if it removes a network in which an API server may be", func() {
		report := check(profile, profile.With(egress+"[192.0.2.0/25, 198.51.100.0/24]"), forbidden)
		expectRefused(report, nil)
		Expect(report.Warnings).To(ConsistOf(And(HaveField("Field", egressField), HaveField("Message", ContainSubstring("192.0.2.0/24")))))
	})
})
