package plan_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A request for the newest firewall image", func() {
	const (
		request   = annotate + "metal.provider.extensions.gardener.cloud~1update-firewall-image"
		earlier   = request + " = '2026-01-01T00:00:00Z'"
		later     = request + " = '2026-02-01T00:00:00Z'"
		automatic = firewall + "/autoUpdateMachineImage = true"
		mayRoll   = "REPLACES up to 1 machine; needs up to 1 spare server of size n1-medium-x86"
		cause     = "update-firewall-image]"
	)

	DescribeTable("is planned", func(before, after edits, verdict string, causes ...string) {
		expectVerdict(judge(before, after)[1], verdict, causes)
	},
		Entry("for now", nil, edits{request + " = now"}, mayRoll, cause),
		Entry("with each apply of a file that says now", edits{request + " = now"}, nil, mayRoll, cause),
		Entry("for a later time", edits{earlier}, edits{later}, mayRoll, cause),
		Entry("not for the same time", edits{earlier}, nil, "changes nothing"),
		Entry("not for an earlier time", edits{later}, edits{earlier}, "changes nothing"),
		Entry("not for its removal", edits{earlier}, edits{request}, "changes nothing"),
		Entry("for a maintenance under automatic updates", edits{automatic}, edits{operation + "maintain"}, mayRoll, "[gardener.cloud/operation]"),
		Entry("not for a maintenance without them", nil, edits{operation + "maintain"}, "changes nothing"),
		Entry("not for a maintenance that the garden has already", edits{automatic, exported, operation + "maintain"}, nil, "changes nothing"),
		Entry("as one roll with another cause", nil, edits{later, firewall + "/networks/- = dmz"}, rollsOnce, "networks", cause),
		Entry("beside a second firewall", nil, edits{later, firewall + "/replicas = 2"},
			"REPLACES up to 1 machine; adds 1 machine; needs 1 to 2 spare servers of size n1-medium-x86", cause),
		Entry("with the outage of Recreate", edits{firewall + "/updateStrategy = Recreate"}, edits{later},
			"REPLACES up to 1 machine; takes the shoot OFFLINE; needs no spare server", cause),
	)

	DescribeTable("is refused with", func(value string) {
		_, checked := load(fixture.Stream(shoot), profile, shoot.With(request+" = "+value))
		Expect(checked.Findings).To(ConsistOf(HaveField("Field", HaveSuffix(cause))))
	},
		Entry("a value that is no time", "'true'"),
		Entry("an empty value", "''"),
		Entry("a time in the future", "'2126-01-01T00:00:00Z'"),
	)
})
