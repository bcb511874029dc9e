package impact_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("An edit", func() {
	DescribeTable("of the firewall", func(before, after edits, verdict string, causes ...string) {
		expectVerdict(predict(before, after)[1], verdict, causes)
	},
		Entry("that leaves out size and image", edits{firewall + "/image = firewall-ubuntu-3.0.20260601"}, edits{firewall + "/image", firewall + "/size"}, "changes nothing"),
		Entry("that spells out its defaults", nil, edits{firewall + "/replicas = 1", firewall + "/updateStrategy = RollingUpdate", firewall + "/controllerVersion = auto"}, "changes nothing"),
		Entry("that keeps a controller that the profile has dropped", edits{firewall + "/controllerVersion = v1.0.0"}, nil, "changes nothing"),
		Entry("to the order of its networks", edits{firewall + "/networks = [internet, dmz]"}, edits{firewall + "/networks = [dmz, internet]"}, "applies live", "firewall.networks"),
		Entry("to a timeout", nil, edits{firewall + "/firewallHealthTimeout = 10m"}, "applies live", "firewallHealthTimeout"),
		Entry("to SSH access", nil, edits{"/spec/provider/workersSettings/sshAccess/enabled = false"}, "applies live", "sshAccess.enabled"),
		Entry("to a network, beside a rule", nil, edits{firewall + "/networks/- = dmz", firewall + "/logAcceptedConnections = true"}, rollsOnce, "firewall.networks"),
		Entry("to an older patch", nil, edits{firewall + "/image = firewall-ubuntu-3.0.20260601"}, rollsOnce, "firewall.image"),
		Entry("to an older patch under automatic updates", edits{firewall + "/autoUpdateMachineImage = true"}, edits{firewall + "/image = firewall-ubuntu-3.0.20260601"}, "changes nothing"),
		Entry("to another seed", edits{"/spec/seedName = a"}, edits{"/spec/seedName = b"}, rollsOnce, "spec.seedName"),
		Entry("to more replicas", nil, edits{firewall + "/replicas = 3"}, "applies live; allocates 2 servers of size n1-medium-x86", "replicas"),
		Entry("to fewer replicas", edits{firewall + "/replicas = 3"}, edits{firewall + "/replicas"}, "FREES 2 machines", "replicas"),
		Entry("that rolls two", edits{firewall + "/replicas = 2"}, edits{firewall + "/networks/- = dmz"}, "REPLACES 2 machines; needs 2 spare servers of size n1-medium-x86", "networks"),
		Entry("that recreates it", nil, edits{firewall + "/updateStrategy = Recreate", firewall + "/networks/- = dmz"},
			"REPLACES 1 machine; takes the shoot OFFLINE; needs no spare server", "networks"),
		Entry("that drops Recreate, which stays, for another size", edits{firewall + "/updateStrategy = Recreate"}, edits{firewall + "/updateStrategy", firewall + "/size = c1-large-x86"},
			"REPLACES 1 machine; takes the shoot OFFLINE; needs 1 spare server of size c1-large-x86", "size"),
	)

	It("that drops Recreate gets a note that it stays", func() {
		Expect(predict(edits{firewall + "/updateStrategy = Recreate"}, edits{firewall + "/updateStrategy"})[1].Notes).To(ConsistOf(HavePrefix("Recreate stays")))
	})
})
var _ = Describe("A request for the newest firewall image", func() {
	const (
		request   = annotate + "metal.provider.extensions.gardener.cloud~1update-firewall-image"
		earlier   = request + " = '2026-01-01T00:00:00Z'"
		later     = request + " = '2026-02-01T00:00:00Z'"
		automatic = firewall + "/autoUpdateMachineImage = true"
		mayRoll   = "REPLACES up to 1 machine; needs up to 1 spare server of size n1-medium-x86"
		cause     = "update-firewall-image]"
	)

	DescribeTable("is predicted", func(before, after edits, verdict string, causes ...string) {
		expectVerdict(predict(before, after)[1], verdict, causes)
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
})
