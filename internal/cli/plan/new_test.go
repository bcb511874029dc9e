package plan_test

import (
	"bytes"
	"encoding/base64"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A new shoot", func() {
	const secret = "s31337"
	withSecrets := config.With("/imagePullSecret/encodedDockerConfigJSON = "+base64.StdEncoding.EncodeToString([]byte(`{"auths":{"a":{"auth":"`+secret+`"}}}`)),
		"/storage/duros = {enabled: true, partitionConfig: {partition-a: {endpoints: ['198.51.100.10:4420'], apiEndpoint: 'storage.example.com:443', "+
			"adminKey: "+secret+", adminToken: "+secret+", storageClasses: [{name: gold, replicaCount: 3}]}}}")

	It("adds up its servers by size, and names its networks", func() {
		result := planOf("", profile, shoot.With(firewall+"/size = c1-large-x86", firewall+"/replicas = 2", "/spec/networking/nodes = 10.0.0.0/22",
			"/spec/provider/workers/- = {name: large, minimum: 0, maximum: 4, machine: {type: c1-large-x86}}"))
		Expect(printed(result.WriteText)).To(ContainSubstring(`Shoot garden-dev/demo is new in partition partition-a
  servers
    c1-medium-x86: 2 to 3 (pool default)
    c1-large-x86: 2 to 6 (pool large, firewall)
  networks
    nodes: 10.0.0.0/22
    firewall: internet
`))
		Expect(result.Wipes).To(BeFalse())
	})

	It("gets the components of its network and its storage", func() {
		components := func(manifests ...fixture.Manifest) []plan.Component {
			return planOf("", manifests...).Shoots[0].Components
		}
		Expect(components(profile, shoot)).To(ContainElements(HaveField("Name", "metallb-system/speaker"), HaveField("Name", "csi-lvm/csi-lvm-reviver")))
		Expect(components(profile, withSecrets, shoot.With("/spec/networking/type = cilium", fixture.ControlPlane+"/featureGates/disableCsiLvm = true"))).To(ConsistOf(
			plan.Component{Cluster: "seed", Name: "cloud-controller-manager"}, plan.Component{Cluster: "seed", Name: "firewall-controller-manager"},
			And(HaveField("Name", "duros-controller"), HaveField("Condition", ContainSubstring("storage network"))), plan.Component{Cluster: "shoot", Name: "firewall/droptailer"},
			plan.Component{Cluster: "shoot", Name: "firewall/firewall-metrics"},
		))
	})

	It("prints its objects with placeholders, the same each time and whatever the secrets are", func() {
		text := printed(planOf("", profile, withSecrets, fixture.Example("credentials.yaml", "InternalSecret"), shoot).WriteYAML)
		Expect(text).To(And(
			ContainSubstring("network: <node network ID>"), ContainSubstring("node-cidr: <node CIDR>"), ContainSubstring("cidr: <API server address>/32"),
			ContainSubstring("admin-key: <secret>"), ContainSubstring(".dockerconfigjson: <secret>"), Not(ContainSubstring("240.0.0.0/22")), Not(ContainSubstring("240.0.4.1")),
		))
		others := withSecrets.With("/storage/duros/partitionConfig/partition-a/adminKey = other", "/imagePullSecret/encodedDockerConfigJSON = e30=")
		Expect(printed(planOf("", profile, others, shoot).WriteYAML)).To(Equal(text))
		Expect(text).NotTo(ContainSubstring(secret))
		Expect(manifest.Scan("plan", strings.NewReader(text))).To(HaveEach(And(HaveField("Problems", BeEmpty()), HaveField("GroupVersionKind.Kind", Not(BeEmpty())))))
	})

	It("has nothing without workers, and needs no profile then", func() {
		result := planOf("", shoot.With("/spec/provider = {type: metal}", "/spec/networking", "/spec/credentialsBindingName", "/spec/kubernetes/kubelet"))
		Expect(printed(result.WriteText)).To(ContainSubstring("has no workers"))
		Expect(printed(result.WriteYAML)).To(BeEmpty())
	})

	It("keeps a user's text from starting a line of the plan", func() {
		text := printed(planOf("", profile, shoot.With(firewall+`/networks = ["a\nShoot b"]`)).WriteText)
		Expect(text).NotTo(ContainSubstring("\nShoot b"))
	})

	It("is refused if the ControlPlane would refuse it", func() {
		// The Shoot goes to Make unvalidated, as a stored one may.
		inputs, _ := load("", profile, shoot.With(fixture.ControlPlane+"/networkAccessType = forbidden"))
		stored := inputs.Shoots[0].Profile.Spec.ProviderConfig
		stored.Raw = bytes.ReplaceAll(stored.Raw, []byte("198.51.100.123"), []byte("203.0.113.1"))
		Expect(errorOf(inputs)).To(MatchError(ContainSubstring("policy allow-to-ntp needs 203.0.113.1")))
	})

	It("is not refused for storage that it may not even be attached to", func() {
		outside := withSecrets.With("/storage/duros/partitionConfig/partition-a/endpoints = ['203.0.113.1:4420']")
		Expect(planOf("", profile, outside, shoot.With(fixture.ControlPlane+"/networkAccessType = forbidden")).Shoots[0].Components).To(
			ContainElement(HaveField("Name", "duros-controller")))
	})

	DescribeTable("cannot be planned", func(message string, manifests ...fixture.Manifest) {
		inputs, _ := load("", manifests...)
		Expect(errorOf(inputs)).To(MatchError(ContainSubstring(message)))
	},
		Entry("without its profile", "Shoot garden-dev/demo: its profile is not among the inputs", shoot),
		Entry("without a Shoot", "nothing to plan", profile),
	)
})
