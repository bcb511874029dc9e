package firewall_test

import (
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("The FirewallDeployment", func() {
	var values firewall.Values
	BeforeEach(func() {
		values = firewall.Values{Shoot: fixture.Shoot("baseline"), NodeNetworkID: "nodes", SSHPublicKey: "ssh-rsa key", InternalPrefixes: []string{"10.0.0.0/8"}}
	})
	render := func(live *firewallv2.FirewallDeployment) *firewallv2.FirewallDeployment {
		GinkgoHelper()
		deployment, err := firewall.Deployment(values, live)
		Expect(err).NotTo(HaveOccurred())
		return deployment
	}

	It("carries the Shoot's and the operator's settings", func() {
		config := &values.Shoot.Firewall
		config.RateLimits = []metalv1alpha1.RateLimit{{NetworkID: "internet", RateLimit: 100}}
		config.EgressRules = []metalv1alpha1.EgressRule{{NetworkID: "internet", IPs: []string{"192.0.2.1"}}}
		config.LogAcceptedConnections, config.AutoUpdateMachineImage = true, true
		values.Shoot.Installation.NftablesExporter = metalv1alpha1.NftablesExporter{Version: "v1", URL: "https://downloads.example.com/v1"}

		deployment := render(nil)
		Expect(deployment.Name).To(Equal("shoot-firewall"))
		Expect(deployment.Labels).To(Equal(map[string]string{"gardener-shoot-namespace": fixture.Namespace}))
		Expect(deployment.Spec.Replicas).To(Equal(1))
		Expect(deployment.Spec.AutoUpdate.MachineImage).To(BeTrue())
		Expect(deployment.Spec.Selector).To(And(Equal(map[string]string{"cluster.metal-stack.io/id": fixture.ClusterID}), Equal(deployment.Spec.Template.Labels)))
		Expect(deployment.Spec.Template.Spec).To(Equal(firewallv2.FirewallSpec{
			Partition: fixture.Partition, Project: fixture.Project, Size: fixture.Size, Image: fixture.FirewallImage,
			Networks:          []string{"internet", "nodes"},
			SSHPublicKeys:     []string{"ssh-rsa key"},
			RateLimits:        []firewallv2.RateLimit{{NetworkID: "internet", Rate: 100}},
			EgressRules:       []firewallv2.EgressRuleSNAT{{NetworkID: "internet", IPs: []string{"192.0.2.1"}}},
			InternalPrefixes:  []string{"10.0.0.0/8"},
			ControllerVersion: "v2.5.0", ControllerURL: "https://downloads.example.com/v2.5.0",
			NftablesExporterVersion: "v1", NftablesExporterURL: "https://downloads.example.com/v1",
			LogAcceptedConnections: true,
		}))
	})

	It("keeps what others own", func() {
		live := render(nil)
		live.Spec.Strategy = firewallv2.StrategyRecreate
		live.Spec.Template.Annotations = map[string]string{"immutable": "yes"}
		spec := &live.Spec.Template.Spec
		spec.Userdata, spec.Interval, spec.DNSPort, spec.DryRun, spec.Ipv4RuleFile = "tokens", "1m", new(uint(5353)), true, "/rules"
		Expect(render(live)).To(Equal(live))
	})

	It("keeps a named controller version that the profile has dropped, but does not start with one", func() {
		values.Shoot.Firewall.ControllerVersion = "v2.5.0"
		live := render(nil)
		values.Shoot.Installation.FirewallControllerVersions[0].Version = "v2.6.0"
		Expect(render(live)).To(Equal(live))
		Expect(firewall.Deployment(values, nil)).Error().To(fixture.BeAConfigurationProblem("controllerVersion"))

		values.Shoot.Firewall.ControllerVersion = "auto"
		Expect(render(live).Spec.Template.Spec.ControllerVersion).To(Equal("v2.6.0"))
	})

	It("attaches each network once", func() {
		values.Shoot.Firewall.Networks = []string{"internet", "nodes", "internet"}
		Expect(render(nil).Spec.Template.Spec.Networks).To(Equal([]string{"internet", "nodes"}))
	})

	It("replaces the key with a fixed, valid one when SSH access is off", func() {
		live := render(nil)
		values.SSHPublicKey = ""
		keys := render(live).Spec.Template.Spec.SSHPublicKeys
		Expect(keys).To(And(HaveLen(1), Equal(render(nil).Spec.Template.Spec.SSHPublicKeys)))
		Expect(ssh.ParseAuthorizedKey([]byte(keys[0]))).Error().NotTo(HaveOccurred())
	})

	DescribeTable("follows the access type, also in a change from forbidden:", func(access metalv1alpha1.NetworkAccessType, dns string, egress []string) {
		values.Shoot = fixture.Shoot("forbidden")
		live := render(nil)
		values.Shoot = fixture.Shoot(access)
		Expect(render(live).Spec.Template.Spec).To(And(HaveField("DNSServerAddress", dns), HaveField("AllowedNetworks.Egress", Equal(egress))))
	},
		Entry("baseline", metalv1alpha1.NetworkAccessBaseline, "", nil),
		Entry("restricted", metalv1alpha1.NetworkAccessRestricted, "198.51.100.53", nil),
		Entry("forbidden", metalv1alpha1.NetworkAccessForbidden, "198.51.100.53", []string{"198.51.100.0/24"}),
	)

	It("skips an IPv6 DNS server", func() {
		values.Shoot = fixture.Shoot("restricted")
		values.Shoot.Isolation().DNSServers[0] = "2001:db8::53"
		Expect(render(nil).Spec.Template.Spec.DNSServerAddress).To(Equal("198.51.100.54"))
	})

	It("is refused for a forbidden shoot that nothing would confine", func() {
		values.Shoot = fixture.Shoot("forbidden")
		values.Shoot.Isolation().AllowedNetworks.Egress = nil
		Expect(firewall.Deployment(values, nil)).Error().To(fixture.BeAConfigurationProblem("allowedNetworks.egress"))
	})

	Describe("after an automatic update from 3.0.10 to 3.0.20", func() {
		var live *firewallv2.FirewallDeployment
		BeforeEach(func() {
			values.Shoot.Firewall.Image, values.Shoot.Firewall.AutoUpdateMachineImage = "firewall-ubuntu-3.0.10", true
			live = render(nil)
			live.Spec.Template.Spec.Image = "firewall-ubuntu-3.0.20"
		})

		DescribeTable("settles", func(image string, autoUpdate bool, expected string) {
			values.Shoot.Firewall.Image, values.Shoot.Firewall.AutoUpdateMachineImage = image, autoUpdate
			Expect(render(live).Spec.Template.Spec.Image).To(Equal(expected))
			Expect(render(render(live))).To(Equal(render(live)))
		},
			Entry("on the update", "firewall-ubuntu-3.0.10", true, "firewall-ubuntu-3.0.20"),
			Entry("on the update when updates are switched off", "firewall-ubuntu-3.0.10", false, "firewall-ubuntu-3.0.20"),
			Entry("on the update for an image without a patch", "firewall-ubuntu-3.0", true, "firewall-ubuntu-3.0.20"),
			Entry("on the update for an older patch", "firewall-ubuntu-3.0.15", true, "firewall-ubuntu-3.0.20"),
			Entry("on an older patch that is pinned", "firewall-ubuntu-3.0.15", false, "firewall-ubuntu-3.0.15"),
			Entry("on a newer patch", "firewall-ubuntu-3.0.100", true, "firewall-ubuntu-3.0.100"),
			Entry("on an older minor version", "firewall-ubuntu-2.9.5", true, "firewall-ubuntu-2.9.5"),
			Entry("on another system", "firewall-debian-3.0.10", true, "firewall-debian-3.0.10"),
			Entry("on an ID without a version", "custom", true, "custom"),
		)

		It("keeps the update on a deployment that has no record of the Shoot's image", func() {
			live.Annotations = nil
			values.Shoot.Firewall.AutoUpdateMachineImage = false
			Expect(render(live).Spec.Template.Spec.Image).To(Equal("firewall-ubuntu-3.0.20"))
		})
	})
})

var _ = Describe("The controller version", func() {
	offered := []metalv1alpha1.FirewallControllerVersion{
		{Version: "v2.9.0", Classification: new(metalv1alpha1.ClassificationSupported)},
		{Version: "v2.10.0", Classification: new(metalv1alpha1.ClassificationSupported)},
		{Version: "v3.0.0", Classification: new(metalv1alpha1.ClassificationPreview)},
		{Version: "v4.0.0"},
		{Version: "latest", Classification: new(metalv1alpha1.ClassificationSupported)},
	}

	DescribeTable("resolves", func(wanted, expected string) {
		Expect(firewall.ControllerVersion(wanted, offered)).To(HaveField("Version", expected))
	},
		Entry("auto to the highest supported", "auto", "v2.10.0"),
		Entry("nothing like auto", "", "v2.10.0"),
		Entry("a preview by name", "v3.0.0", "v3.0.0"),
		Entry("an unparsable one by name", "latest", "latest"),
	)

	It("is refused if the profile lacks it", func() {
		Expect(firewall.ControllerVersion("v1.0.0", offered)).Error().To(fixture.BeAConfigurationProblem("firewall.controllerVersion", "v2.10.0"))
		Expect(firewall.ControllerVersion("auto", offered[2:])).Error().To(fixture.BeAConfigurationProblem("supported"))
	})
})
