package plan_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func windowAt(hour int) string {
	return fmt.Sprintf("/spec/maintenance/timeWindow = {begin: %02d0000+0000, end: %02d0000+0000}", hour, hour+1)
}

// fleet returns the running Shoots s0, s1 and so on, each with its edits.
func fleet(each ...edits) (shoots []fixture.Manifest) {
	for i, own := range each {
		shoots = append(shoots, running.With(append(edits{fmt.Sprint("/metadata/name = s", i), fixture.Infrastructure + "/projectID = " + fixture.Project}, own...)...))
	}
	return shoots
}

// withNewImage plans the profile's edit that rolls each Shoot with automatic updates.
func withNewImage(each ...edits) plan.Plan {
	GinkgoHelper()
	return planOf(fixture.Stream(append(fleet(each...), profile)...), profile.With(newImage))
}

var _ = Describe("The plan for a fleet", func() {
	It("leaves out what does not change, prints a shared note once, and ends with the totals", func() {
		result := withNewImage(edits{windowAt(20)}, edits{manual}, nil, edits{manual, autoFirewall})
		Expect(printed(result.WriteText)).To(Equal(`Shoot garden-dev/s0
  maintenance on 2100-06-01, 20:00 to 21:00 UTC
    pool default: ` + rolls + `; BROUGHT ON by this edit
      spec.provider.workers[0].machine.image.version: 12.0.20260901 -> 12.0.20261201
Shoot garden-dev/s2
  maintenance on 2100-06-01, 22:00 to 23:00 UTC
    pool default: ` + rolls + `; BROUGHT ON by this edit
      spec.provider.workers[0].machine.image.version: 12.0.20260901 -> 12.0.20261201
4 shoots: 2 with changes, 2 without
  note: 1 of those without will replace the firewall in their window if metal-api has a newer patch of its image
  note for each pool that loses machines: nodes with local volumes are protected and will wait for consent, unless the operator has turned that off
Totals for partition partition-a
  c1-medium-x86: 4 to 6 replaced; needs 1 spare server at once, from 2100-06-01 20:00 UTC
  n1-medium-x86: up to 1 replaced; needs up to 1 spare server at once, from 2100-06-01 22:00 UTC
`))
		Expect(result.Shoots).To(HaveLen(4))
	})

	It("keeps a note with its pool unless all share it", func() {
		text := printed(withNewImage(nil, edits{annotate + "metal.provider.extensions.gardener.cloud~1allow-wipe = 'true'"}).WriteText)
		Expect(text).To(And(ContainSubstring("note: nodes with local volumes"), ContainSubstring("note: nothing waits"), Not(ContainSubstring("note for each"))))
	})

	DescribeTable("needs spare servers for the rolls that overlap:", func(spare int, each ...edits) {
		Expect(withNewImage(each...).Totals).To(ConsistOf(HaveField("Spare", impact.Count{Min: spare, Max: spare})))
	},
		Entry("in one window", 3, edits{}, edits{}, edits{}),
		Entry("in windows that follow each other", 2, edits{windowAt(21)}, edits{}, edits{}),
		Entry("in a long window", 2, edits{windowAt(19)}, edits{"/spec/maintenance/timeWindow/begin = 180000+0000"}, edits{}),
		Entry("in a window that the garden will pick", 3, edits{windowAt(3)}, edits{windowAt(3)}, edits{}, edits{"/spec/maintenance/timeWindow"}),
		Entry("with their surges", 3, edits{pool + "/maxSurge = 2"}, edits{}),
	)

	DescribeTable("counts an edit's own rolls", func(spare int, own, second edits) {
		old := fleet(second, edits{olderImage})
		result := planOf(fixture.Stream(append(old, profile)...), old[0].With(own...), old[1])
		Expect(result.Totals).To(ConsistOf(HaveField("Spare.Max", spare)))
	},
		Entry("from now on", 1, edits{version + "1.35.4"}, nil),
		Entry("in the window if the Shoot confines them", 2, edits{version + "1.35.4"}, edits{"/spec/maintenance/confineSpecUpdateRollout = true"}),
		Entry("once beside the maintenance's in that window", 2, edits{version + "1.35.4"}, edits{olderImage, "/spec/maintenance/confineSpecUpdateRollout = true"}),
		Entry("in the window for a rotation that waits for it", 2, edits{annotate + "maintenance.gardener.cloud~1operation = rotate-ca-start"}, nil),
		Entry("and keeps what they add", 3, edits{pool + "/minimum = 4", pool + "/maximum = 4"}, nil),
	)

	It("counts the servers of a resized pool under each size", func() {
		result := planOf(fixture.Stream(profile, running), running.With(pool+"/machine/type = c1-large-x86"))
		Expect(result.Totals).To(HaveExactElements(
			And(HaveField("Size", "c1-large-x86"), HaveField("Replaced", BeZero()), HaveField("Spare", impact.Count{Min: 2, Max: 3})),
			And(HaveField("Size", "c1-medium-x86"), HaveField("Replaced", impact.Count{Min: 2, Max: 3}), HaveField("Spare", BeZero())),
		))
	})

	It("is made for the other shoots if one cannot be planned", func() {
		inputs, _ := load("", append(fleet(edits{olderImage}, edits{"/spec/cloudProfile/name = missing"}), profile)...)
		result, err := plan.Make(inputs, nil, options)
		Expect(err).To(MatchError(HavePrefix("Shoot garden-dev/s1: its profile is not among the inputs")))
		Expect(result).To(And(HaveField("Errors", ConsistOf(err.Error())), HaveField("Shoots", ConsistOf(HaveField("Name", "s0"))), HaveField("Totals", HaveLen(1))))
	})

	It("takes a garden's Shoot as it is, and warns of what today's rules would refuse", func() {
		result := planOf("", profile, running.With(firewall+"/image = firewall-ubuntu-2.0.20200101"))
		Expect(result.Warnings).To(ConsistOf(HaveField("Field", HaveSuffix("firewall.image"))))
		Expect(printed(result.WriteText)).To(And(HavePrefix("Shoot garden-dev/demo runs in partition partition-a\n  servers\n"), HaveSuffix("  maintenance: changes nothing\n")))
	})

	It("prints a warning once if all shoots share it, or more than a few", func() {
		const old = firewall + "/image = firewall-ubuntu-2.0.20200101"
		linesFor := func(each ...edits) []string {
			return plan.WarningLines(planOf("", append(fleet(each...), profile)...).Warnings, len(each))
		}
		Expect(linesFor(edits{old}, edits{old})).To(ConsistOf(HavePrefix("warning: 2 Shoots, such as garden-dev/s0, garden-dev/s1: spec.provider")))
		Expect(linesFor(edits{old}, edits{old}, nil)).To(ConsistOf(ContainSubstring("Shoot garden-dev/s0: "), ContainSubstring("Shoot garden-dev/s1: ")))
		Expect(linesFor(nil, edits{old}, edits{old}, edits{old}, edits{old})).To(ConsistOf(HavePrefix("warning: 4 Shoots, such as garden-dev/s1, garden-dev/s2, garden-dev/s3: ")))
	})
})

var _ = Describe("The free servers", func() {
	const otherProject = fixture.Infrastructure + "/projectID = " + fixture.OtherProject
	var sim *metalsim.Simulator
	BeforeEach(func() { sim = fixture.StartMetal() })

	addCapacity := func(result *plan.Plan, endpoint string) error {
		api, err := metal.NewConnector(time.Minute).ConnectWith(sim.URL(), metal.Credentials{HMAC: fixture.HMAC})
		Expect(err).NotTo(HaveOccurred())
		return result.AddCapacity(context.Background(), api, endpoint)
	}
	// reserve holds some of the four free servers for the other project.
	reserve := func(amount int) {
		sim.AddSizeReservation(metalsim.SizeReservation{PartitionID: fixture.Partition, SizeID: fixture.Size, ProjectID: fixture.OtherProject, Amount: amount})
	}
	surge := func(servers int) string { return fmt.Sprint(pool, "/maxSurge = ", servers) }
	shortagesOf := func(each ...edits) string {
		GinkgoHelper()
		result := withNewImage(each...)
		Expect(addCapacity(&result, sim.URL())).To(Succeed())
		var found []string
		for _, shortage := range result.Totals[0].Capacity.Shortages {
			found = append(found, fmt.Sprint(shortage.Name, map[bool]string{true: " starves", false: " waits"}[shortage.Starves]))
		}
		return strings.Join(found, ", ")
	}

	DescribeTable("are set against the rolls:", func(reserved int, wanted string, each ...edits) {
		reserve(reserved)
		Expect(shortagesOf(each...)).To(Equal(wanted))
	},
		Entry("enough for all", 0, "", edits{surge(2)}, edits{surge(2)}),
		Entry("enough for one at a time", 1, "s0 waits, s1 waits", edits{surge(2)}, edits{surge(2)}, edits{surge(2), windowAt(3)}),
		Entry("too few for a large surge", 3, "s0 starves, s1 waits", edits{surge(2)}, edits{}),
		Entry("none but a project's reservation", 4, "s0 starves", edits{}, edits{otherProject}),
	)

	DescribeTable("go to whoever has room in a reservation, if more are promised than exist:", func(wanted string, each ...edits) {
		reserve(9)
		sim.AddSizeReservation(metalsim.SizeReservation{PartitionID: fixture.Partition, SizeID: fixture.Size, ProjectID: fixture.Project, Amount: 3})
		Expect(shortagesOf(each...)).To(Equal(wanted))
	},
		Entry("enough for both projects", "", edits{surge(2)}, edits{surge(2), otherProject}),
		Entry("enough for one project at a time", "s0 waits, s1 waits", edits{surge(3)}, edits{surge(2), otherProject}),
		Entry("beyond the reservation", "s0 starves", edits{pool + "/minimum = 4", pool + "/maximum = 4", surge(4)}),
		Entry("beyond the servers that exist", "s0 starves", edits{pool + "/minimum = 5", pool + "/maximum = 5", surge(5), otherProject}),
	)

	It("are those of all of a project's reservations", func() {
		reserve(4)
		// The simulator keeps one reservation for each project.
		half := fmt.Sprintf(`{"projectid": %q, "partitionid": %q, "amount": 2, "usedamount": 0}`, fixture.OtherProject, fixture.Partition)
		sim.Inject(metalsim.Fault{Operation: metalsim.SizeReservationsUsage, Effect: metalsim.RawReply(http.StatusOK, "application/json", "["+half+","+half+"]")})
		Expect(shortagesOf(edits{surge(3), otherProject}, edits{})).To(Equal("s1 starves"))
	})

	It("are printed with the rolls that starve, after one call for each size without reservations", func() {
		result := withNewImage(edits{pool + "/minimum = 5", pool + "/maximum = 5", surge(5)}, edits{otherProject})
		Expect(addCapacity(&result, sim.URL())).To(Succeed())
		Expect(printed(result.WriteText)).To(HaveSuffix(`  c1-medium-x86: 7 to 8 replaced; needs 6 spare servers at once, from 2100-06-01 22:00 UTC; 4 free
    would STARVE: garden-dev/s0, pool default, from 2100-06-01 22:00 UTC
    would wait for other rolls: garden-dev/s1, pool default, from 2100-06-01 22:00 UTC
`))
		Expect(sim.Calls()).To(HaveLen(1))
	})

	It("are those of one installation", func() {
		other := profile.With("/metadata/name = other", fixture.Installation+"/endpoint = https://other.example.com/metal")
		result := planOf("", append(fleet(edits{olderImage}, edits{olderImage, "/spec/cloudProfile/name = other"}), profile, other)...)
		Expect(addCapacity(&result, sim.URL())).To(MatchError(ContainSubstring("--endpoint names none of them")))
		Expect(addCapacity(&result, "https://other.example.com/metal/")).To(Succeed())
		Expect(result.Totals).To(HaveExactElements(HaveField("Capacity", BeNil()), HaveField("Capacity.Free", 4)))
		Expect(printed(result.WriteText)).To(ContainSubstring("Totals for partition partition-a of https://other.example.com/metal\n"))
	})

	It("are not guessed if metal-api fails", func() {
		sim.Inject(metalsim.Fault{Effect: metalsim.Error(http.StatusInternalServerError, "no database")})
		result := withNewImage(nil)
		Expect(addCapacity(&result, sim.URL())).To(MatchError(HavePrefix("asking for the free servers of size c1-medium-x86 in partition partition-a")))
		Expect(result.Totals).To(ConsistOf(HaveField("Capacity", BeNil())))
	})
})
