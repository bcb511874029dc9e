package shoot_test

import (
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func raw(json string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(json)} }

var _ = Describe("A shoot", func() {
	var (
		cluster  *extensionscontroller.Cluster
		provider *gardencorev1beta1.Provider
	)
	BeforeEach(func() {
		cluster = &extensionscontroller.Cluster{
			ObjectMeta: metav1.ObjectMeta{Name: fixture.Namespace},
			Shoot:      &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: fixture.ClusterID}},
			CloudProfile: &gardencorev1beta1.CloudProfile{Spec: gardencorev1beta1.CloudProfileSpec{ProviderConfig: raw(`{"metalControlPlanes": {
				"east": {"endpoint": "https://east.example.com", "partitions": {"plain": {}}},
				"west": {"endpoint": "https://west.example.com", "nftablesExporter": {"version": "v1", "url": "u"}, "firewallImages": ["i"],
					"firewallControllerVersions": [{"version": "v2", "url": "u", "classification": null}],
					"partitions": {"isolated": {"firewallTypes": ["s"], "networkIsolation": {
						"allowedNetworks": {"ingress": ["in"], "egress": ["out"]}, "dnsServers": ["dns"], "ntpServers": ["ntp"],
						"registryMirrors": [{"name": "n", "endpoint": "e", "ip": "ip", "port": 443, "mirrorOf": ["of"]}]}}}}}}`)}},
		}
		provider = &cluster.Shoot.Spec.Provider
		provider.InfrastructureConfig = raw(`{"projectID": "p", "partitionID": "isolated"}`)
	})

	It("is read with every field under its established name", func() {
		provider.InfrastructureConfig = raw(`{"projectID": "p", "partitionID": "isolated", "firewall": {
			"size": "s", "image": "i", "networks": ["n"], "rateLimits": [{"networkID": "n", "rateLimit": 4294967295}],
			"egressRules": [{"networkID": "n", "ips": ["ip"]}], "logAcceptedConnections": true, "controllerVersion": "v2",
			"autoUpdateMachineImage": true, "firewallHealthTimeout": "20m", "firewallCreateTimeout": "1h"}}`)
		provider.ControlPlaneConfig = raw(`{"cloudControllerManager": {"featureGates": {"G": true}, "defaultExternalNetwork": "n"},
			"customDefaultStorageClass": {"className": "c"}, "networkAccessType": "forbidden", "featureGates": {"disableCsiLvm": true,
			"durosStorageEncryption": false, "machineControllerManagerOOT": true, "clusterAudit": true, "auditToSplunk": false}}`)

		s, err := shoot.FromCluster(cluster)
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Owner).To(Equal(metal.Owner{ID: fixture.ClusterID, ProjectID: "p", PartitionID: "isolated"}))
		Expect(s.Firewall).To(Equal(metalv1alpha1.Firewall{
			Size: "s", Image: "i", Networks: []string{"n"}, LogAcceptedConnections: true, ControllerVersion: "v2", AutoUpdateMachineImage: true,
			RateLimits:            []metalv1alpha1.RateLimit{{NetworkID: "n", RateLimit: 4294967295}},
			EgressRules:           []metalv1alpha1.EgressRule{{NetworkID: "n", IPs: []string{"ip"}}},
			FirewallHealthTimeout: &metav1.Duration{Duration: 20 * time.Minute},
			FirewallCreateTimeout: &metav1.Duration{Duration: time.Hour},
		}))
		Expect(fixture.Raw(s.ControlPlane).Raw).To(MatchJSON(provider.ControlPlaneConfig.Raw))
		Expect(s.Installation).To(And(
			HaveField("Endpoint", "https://west.example.com"),
			HaveField("NftablesExporter", metalv1alpha1.NftablesExporter{Version: "v1", URL: "u"}),
			HaveField("FirewallImages", ConsistOf("i")),
			HaveField("FirewallControllerVersions", ConsistOf(metalv1alpha1.FirewallControllerVersion{Version: "v2", URL: "u"})),
			HaveField("Partitions", HaveKeyWithValue("isolated", HaveField("FirewallTypes", ConsistOf("s")))),
		))
		Expect(s.Isolation()).To(Equal(&metalv1alpha1.NetworkIsolation{
			AllowedNetworks: metalv1alpha1.AllowedNetworks{Ingress: []string{"in"}, Egress: []string{"out"}},
			DNSServers:      []string{"dns"},
			NTPServers:      []string{"ntp"},
			RegistryMirrors: []metalv1alpha1.RegistryMirror{{Name: "n", Endpoint: "e", IP: "ip", Port: 443, MirrorOf: []string{"of"}}},
		}))
	})

	It("is read as it is stored, with nulls and removed fields", func() {
		provider.InfrastructureConfig = raw(`{"projectID": "p", "partitionID": "plain", "tenant": "t",
			"firewall": {"rateLimits": null, "egressRules": null, "controllerVersion": "", "firewallHealthTimeout": null}}`)
		provider.ControlPlaneConfig = raw(`{"iamconfig": {"issuer": "x"}, "cloudControllerManager": null, "networkAccessType": null}`)
		Expect(shoot.FromCluster(cluster)).To(HaveField("Installation.Endpoint", "https://east.example.com"))
	})

	DescribeTable("is refused, with the field's path, for", func(infrastructure, message string) {
		provider.InfrastructureConfig = raw(infrastructure)
		Expect(shoot.FromCluster(cluster)).Error().To(fixture.BeAConfigurationProblem("spec.provider.infrastructureConfig", message))
	},
		Entry("no configuration", ``, "projectID is required"),
		Entry("no partition", `{"projectID": "p"}`, "partitionID is required"),
		Entry("a partition that the profile lacks", `{"projectID": "p", "partitionID": "mars"}`, `holds partition "mars"`),
		Entry("a bad duration", `{"firewall": {"firewallHealthTimeout": "soon"}}`, "firewall.firewallHealthTimeout"),
		Entry("a negative rate", `{"firewall": {"rateLimits": [{"rateLimit": -1}]}}`, "firewall.rateLimits[0].rateLimit"),
		Entry("a list", `[]`, "must be an object"),
	)

	It("is refused if two installations claim its partition", func() {
		cluster.CloudProfile.Spec.ProviderConfig = raw(`{"metalControlPlanes": {
			"a": {"endpoint": "https://a.example.com", "partitions": {"isolated": {}}},
			"b": {"endpoint": "https://b.example.com", "partitions": {"isolated": {}}}}}`)
		Expect(shoot.FromCluster(cluster)).Error().To(fixture.BeAConfigurationProblem(`"a" and "b" both hold`))
	})

	It("is resolved for its Infrastructure despite a broken controlPlaneConfig", func() {
		provider.ControlPlaneConfig = raw(`{"networkAccessType": 1}`)
		Expect(shoot.ForInfrastructure(cluster, &extensionsv1alpha1.Infrastructure{})).To(HaveField("Owner.ProjectID", "p"))
	})

	DescribeTable("is isolated", func(controlPlane string, isolated bool) {
		provider.ControlPlaneConfig = raw(controlPlane)
		s, err := shoot.FromCluster(cluster)
		Expect(err).NotTo(HaveOccurred())
		Expect(s.Isolation() != nil).To(Equal(isolated))
		Expect(shoot.AsksForIsolation(cluster.Shoot)).To(Equal(isolated))
	},
		Entry("not without a configuration", ``, false),
		Entry("not with an empty type", `{"networkAccessType": ""}`, false),
		Entry("not as baseline", `{"networkAccessType": "baseline"}`, false),
		Entry("as restricted", `{"networkAccessType": "restricted"}`, true),
		Entry("as forbidden", `{"networkAccessType": "forbidden"}`, true),
		Entry("with a misspelt type", `{"networkAccessType": "Forbidden"}`, true),
	)

	It("does not come up open where the partition has no isolation", func() {
		provider.InfrastructureConfig, provider.ControlPlaneConfig = raw(`{"projectID": "p", "partitionID": "plain"}`), raw(`{"networkAccessType": "restricted"}`)
		s, err := shoot.FromCluster(cluster)
		Expect(err).NotTo(HaveOccurred())
		Expect(s.CheckIsolation()).To(fixture.BeAConfigurationProblem("no networkIsolation"))
	})
})
