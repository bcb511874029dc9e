package cloudcontroller_test

import (
	"context"

	"github.com/metal-stack/metal-lib/pkg/tag"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("metal-ccm", func() {
	var values cloudcontroller.Values
	BeforeEach(func() {
		values = cloudcontroller.Values{
			Shoot: fixture.Shoot("baseline"), DefaultExternalNetwork: "internet", SSHPublicKey: "ssh-rsa key",
			ServerChecksum: "server", CredentialsChecksum: "credentials",
		}
	})
	deployment := func() *appsv1.Deployment {
		GinkgoHelper()
		objects, err := cloudcontroller.SeedObjects(values)
		Expect(err).NotTo(HaveOccurred())
		return fixture.Named[*appsv1.Deployment](objects, "cloud-controller-manager")
	}
	container := func() corev1.Container { return deployment().Spec.Template.Spec.Containers[0] }

	It("keeps the immutable fields of existing objects", func() {
		objects, err := cloudcontroller.SeedObjects(values)
		Expect(err).NotTo(HaveOccurred())
		Expect(deployment().Spec.Selector.MatchLabels).To(Equal(map[string]string{"app": "kubernetes", "role": "cloud-controller-manager"}))
		Expect(fixture.Named[*corev1.Service](objects, "cloud-controller-manager").Spec.ClusterIP).To(Equal("None"))
	})

	It("gets the settings of its shoot", func() {
		values.Shoot.Firewall.Networks = []string{"internet", "storage"}
		Expect(container().Env).To(ContainElements(
			corev1.EnvVar{Name: "METAL_API_URL", Value: "https://metal-api.example.com/metal"},
			corev1.EnvVar{Name: "METAL_PROJECT_ID", Value: fixture.Project},
			corev1.EnvVar{Name: "METAL_PARTITION_ID", Value: fixture.Partition},
			corev1.EnvVar{Name: "METAL_CLUSTER_ID", Value: fixture.ClusterID},
			corev1.EnvVar{Name: "METAL_DEFAULT_EXTERNAL_NETWORK_ID", Value: "internet"},
			corev1.EnvVar{Name: "METAL_ADDITIONAL_NETWORKS", Value: "internet,storage"},
			corev1.EnvVar{Name: "METAL_SSH_PUBLICKEY", Value: "ssh-rsa key"},
			corev1.EnvVar{Name: "LOADBALANCER", Value: "metallb"},
		))
	})

	It("starts with either kind of credentials, and rolls when they change", func() {
		for name, key := range map[string]string{"METAL_AUTH_HMAC": "metalAPIHMac", "METAL_AUTH_TOKEN": "metalAPIKey"} {
			Expect(container().Env).To(ContainElement(And(HaveField("Name", name), HaveField("ValueFrom.SecretKeyRef", And(
				HaveField("Name", "cloudprovider"), HaveField("Key", key), HaveField("Optional", HaveValue(BeTrue())))))))
		}
		Expect(deployment().Spec.Template.Annotations).To(Equal(map[string]string{
			"checksum/secret-cloudprovider": "credentials", "checksum/secret-cloud-controller-manager-server": "server",
		}))
	})

	It("asks metal-api once a minute for its probes, and outlasts a quarter of an hour without it", func() {
		liveness := container().LivenessProbe
		Expect(liveness.PeriodSeconds).To(BeEquivalentTo(60))
		Expect((liveness.FailureThreshold - 1) * liveness.PeriodSeconds).To(BeNumerically(">", 15*60))
		Expect(container().ReadinessProbe).To(BeNil())
	})

	It("has all its metrics scraped, with the labels of its Service", func() {
		objects, err := cloudcontroller.SeedObjects(values)
		Expect(err).NotTo(HaveOccurred())
		Expect(fixture.Named[*monitoringv1.ServiceMonitor](objects, "shoot-cloud-controller-manager").Spec.Endpoints).To(ConsistOf(And(
			HaveField("MetricRelabelConfigs", BeEmpty()), HaveField("RelabelConfigs", ConsistOf(HaveField("Action", "labelmap"))))))
	})

	It("gets feature gates in order, and no flag without any", func() {
		Expect(container().Args).NotTo(ContainElement(HavePrefix("--feature-gates")))
		values.Shoot.ControlPlane.CloudControllerManager = &metalv1alpha1.CloudControllerManagerConfig{FeatureGates: map[string]bool{"B": false, "A": true}}
		Expect(container().Args).To(ContainElement("--feature-gates=A=true,B=false"))
	})

	It("does not let the user's text expand to a credential", func() {
		const text = "$(METAL_AUTH_HMAC)"
		values.Shoot.Owner.ProjectID, values.Shoot.Firewall.Networks = text, []string{text}
		values.Shoot.ControlPlane.CloudControllerManager = &metalv1alpha1.CloudControllerManagerConfig{FeatureGates: map[string]bool{text: true}}
		Expect(string(fixture.Raw(container()).Raw)).To(And(ContainSubstring("$"+text), Not(MatchRegexp(`[^$]\$\(`))))
	})

	It("serves Cilium's load balancers in a Cilium shoot only", func() {
		rules := func() []rbacv1.PolicyRule {
			return fixture.Named[*rbacv1.ClusterRole](cloudcontroller.ShootObjects(values.Shoot), "cloud-controller-manager").Rules
		}
		onCilium := ContainElement(HaveField("APIGroups", ConsistOf("cilium.io")))
		Expect(rules()).NotTo(onCilium)
		values.Shoot.Networking.Type = new("cilium")
		Expect(rules()).To(onCilium)
		Expect(container().Env).To(ContainElement(corev1.EnvVar{Name: "LOADBALANCER", Value: "cilium"}))
	})

	It("has no cluster-wide right on Secrets, ConfigMaps or tokens", func() {
		role := fixture.Named[*rbacv1.ClusterRole](cloudcontroller.ShootObjects(values.Shoot), "cloud-controller-manager")
		Expect(role.Rules).To(HaveEach(HaveField("Resources", Not(ContainElement(BeElementOf("secrets", "configmaps", "serviceaccounts/token", "*"))))))
	})
})

var _ = Describe("The default external network", func() {
	var (
		sim *metalsim.Simulator
		s   *shoot.Shoot
	)
	BeforeEach(func() {
		sim, s = fixture.StartMetal(), fixture.Shoot("baseline")
		candidate := map[string]string{tag.NetworkDefaultExternal: ""}
		for _, network := range []metalsim.Network{
			{ID: "first", Labels: candidate},
			{ID: "second", Labels: candidate},
			{ID: "marked", Labels: map[string]string{tag.NetworkDefaultExternal: "", tag.NetworkDefault: ""}},
			{ID: "only-marked", Labels: map[string]string{tag.NetworkDefault: ""}},
			{ID: "dmz", Labels: candidate, Shared: true, ProjectID: fixture.Project, PartitionID: fixture.Partition},
		} {
			Expect(sim.AddNetwork(network)).To(Succeed())
		}
	})
	choose := func(ctx context.Context, networks ...string) (string, error) {
		api, err := metal.NewConnector(metal.DefaultTimeout).Connect(sim.URL(), fixture.Credentials())
		Expect(err).NotTo(HaveOccurred())
		s.Firewall.Networks = networks
		return cloudcontroller.DefaultExternalNetwork(s, func(id string) (metal.Network, error) { return api.Network(ctx, id) })
	}

	DescribeTable("is", func(ctx SpecContext, expected string, networks []string) {
		Expect(choose(ctx, networks...)).To(Equal(expected))
		Expect(sim.Calls()).To(HaveEach(HaveField("Operation", metalsim.FindNetwork)))
	},
		Entry("the first candidate", "second", []string{"only-marked", "second", "first"}),
		Entry("the candidate marked as default", "marked", []string{"first", "marked"}),
		Entry("an external network before a DMZ", "first", []string{"dmz", "first"}),
		Entry("a DMZ without one", "dmz", []string{"internet", "dmz"}),
		Entry("none without a candidate", "", []string{"internet", "only-marked"}),
	)

	It("is none in a forbidden shoot, unless the user names one", func(ctx SpecContext) {
		s = fixture.Shoot("forbidden")
		Expect(choose(ctx, "marked", "internet")).To(BeEmpty())
		s.ControlPlane.CloudControllerManager = &metalv1alpha1.CloudControllerManagerConfig{DefaultExternalNetwork: new("internet")}
		Expect(choose(ctx, "marked", "internet")).To(Equal("internet"))
		Expect(sim.Calls()).To(BeEmpty())
	})

	It("is not guessed around an unknown network", func(ctx SpecContext) {
		Expect(choose(ctx, "first", "unknown")).Error().To(fixture.BeAConfigurationProblem("firewall.networks[1]"))
	})
})
