package controlplane_test

import (
	"errors"

	"github.com/metal-stack/metal-lib/pkg/tag"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// offeringDuros has one class, at an endpoint that a forbidden shoot may reach.
func offeringDuros() *configv1alpha1.ControllerConfiguration {
	config := &configv1alpha1.ControllerConfiguration{}
	config.Storage.Duros = configv1alpha1.DurosConfiguration{Enabled: true, PartitionConfig: map[string]configv1alpha1.DurosPartitionConfiguration{
		fixture.Partition: {Endpoints: []string{"198.51.100.10:4420"}, StorageClasses: []configv1alpha1.DurosStorageClass{{Name: "gold"}}},
	}}
	return config
}

var _ = Describe("The values", func() {
	const prefix = "spec.provider.controlPlaneConfig."
	var (
		s       *shoot.Shoot
		config  *configv1alpha1.ControllerConfiguration
		lookups controlplane.Lookups
	)
	BeforeEach(func() { s, config, lookups = fixture.Shoot("forbidden"), offeringDuros(), controlplane.Lookups{} })
	resolve := func() (controlplane.Values, error) { return controlplane.NewValues(s, config, lookups) }
	failure := func() error {
		_, err := resolve()
		return err
	}
	labelled := func(label string) func(string) (metal.Network, error) {
		return func(id string) (metal.Network, error) {
			return metal.Network{ID: id, PartitionID: fixture.Partition, Labels: map[string]string{label: ""}}, nil
		}
	}
	breakNetworks := func() {
		s.Isolation().NTPServers = []string{"203.0.113.1"}
		s.ControlPlane.CloudControllerManager = &metalv1alpha1.CloudControllerManagerConfig{DefaultExternalNetwork: new("dmz")}
	}

	It("have every problem named at once, with its path", func() {
		breakNetworks()
		s.ControlPlane.CsiLvm, s.Domain = &metalv1alpha1.CsiLvmConfig{DevicePattern: "/etc/*"}, ""
		Expect(controlplane.Validate(s)).To(HaveExactElements(
			And(HaveField("Field", prefix+"networkAccessType"), HaveField("Detail", ContainSubstring("allow-to-ntp needs 203.0.113.1"))),
			And(HaveField("Field", prefix+"cloudControllerManager.defaultExternalNetwork"), HaveField("Detail", `must be one of the firewall's networks: "internet"`)),
			HaveField("Field", prefix+"csiLvm.devicePattern"),
		))
		Expect(failure()).To(fixture.BeAConfigurationProblem("allow-to-ntp", "defaultExternalNetwork", "devicePattern", "spec.dns.domain"))
	})

	It("are checked without their isolation if the profile is unknown", func() {
		breakNetworks()
		s.Installation = metalv1alpha1.MetalControlPlane{}
		Expect(controlplane.Validate(s)).To(ConsistOf(HaveField("Field", HaveSuffix("defaultExternalNetwork"))))
	})

	It("do not hold up a shoot that shuts down, unless it would lose its isolation", func() {
		breakNetworks()
		lookups.ShuttingDown, lookups.DefaultExternalNetwork = true, "deployed"
		Expect(resolve()).To(HaveField("DefaultExternalNetwork", "deployed"))
		s.Installation.Partitions[fixture.Partition] = metalv1alpha1.Partition{}
		Expect(failure()).To(fixture.BeAConfigurationProblem("no networkIsolation"))
	})

	It("take the default external network from the Shoot, else from metal-api, else from the caller", func() {
		s, lookups.DefaultExternalNetwork = fixture.Shoot("baseline"), "placeholder"
		Expect(resolve()).To(HaveField("DefaultExternalNetwork", "placeholder"))
		lookups.Network = labelled(tag.NetworkDefaultExternal)
		Expect(resolve()).To(HaveField("DefaultExternalNetwork", "internet"))
		s.Firewall.Networks = append(s.Firewall.Networks, "dmz")
		s.ControlPlane.CloudControllerManager = &metalv1alpha1.CloudControllerManagerConfig{DefaultExternalNetwork: new("dmz")}
		Expect(resolve()).To(HaveField("DefaultExternalNetwork", "dmz"))
	})

	It("have Duros only where it is enabled, and the firewall reaches it", func() {
		lookups.Network = labelled(tag.NetworkDefaultExternal)
		Expect(resolve()).To(HaveField("Classes.Duros", BeEmpty()))
		lookups.Network = labelled(tag.NetworkPartitionStorage)
		Expect(resolve()).To(HaveField("Classes.Duros", HaveLen(1)))
		config.Storage.Duros.Enabled = false
		Expect(resolve()).To(HaveField("Classes.Duros", BeEmpty()))
	})

	It("are not guessed while metal-api is down", func() {
		down := errors.New("down")
		lookups.Network = func(string) (metal.Network, error) { return metal.Network{}, down }
		Expect(failure()).To(MatchError(down))
	})

	It("have the storage's addresses checked only if the firewall is known to reach it", func() {
		config.Storage.Duros.PartitionConfig[fixture.Partition].Endpoints[0] = "203.0.113.1:4420"
		Expect(resolve()).To(HaveField("Classes.Duros", HaveLen(1)))
		lookups.ReachesStorage = new(true)
		Expect(failure()).To(fixture.BeAConfigurationProblem("allow-to-storage needs 203.0.113.1"))
	})

	DescribeTable("keep a disabled Duros", func(hasVolumes, hasSuccessor bool, classes int) {
		s.ControlPlane.FeatureGates.DisableDuros, lookups.HasDurosSuccessor = new(true), hasSuccessor
		lookups.HasDurosVolumes = func(bool) (bool, error) { return hasVolumes, nil }
		Expect(resolve()).To(And(HaveField("Classes.Duros", HaveLen(classes)), HaveField("Classes.Default", "csi-lvm")))
	},
		Entry("while it has volumes", true, false, 1),
		Entry("not without volumes", false, false, 0),
		Entry("not if its successor serves the volumes", true, true, 0),
	)
})
