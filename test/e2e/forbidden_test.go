package e2e_test

import (
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A forbidden shoot without SSH access", Ordered, func() {
	var s *testShoot
	BeforeAll(func(ctx SpecContext) {
		m := example("forbidden")
		Expect(m.EditInfrastructureConfig(attachStorage)).To(Succeed())
		m.Shoot.Spec.Provider.WorkersSettings = &gardencorev1beta1.WorkersSettings{SSHAccess: &gardencorev1beta1.SSHAccess{Enabled: false}}
		s = newShoot(ctx, landscape, m)
	})

	It("comes up confined", func(ctx SpecContext) {
		Expect(s.Reconcile(ctx)).To(Succeed())
		s.expectReadyNodes(ctx, 1)

		Expect(s.machines("machine")[0].Allocation).To(And(
			HaveField("SSHPubKeys", BeEmpty()),
			HaveField("DNSServers", ContainElement(HaveField("IP", HaveValue(Equal("198.51.100.53"))))),
			HaveField("NtpServers", ConsistOf(HaveField("Address", HaveValue(Equal("198.51.100.123"))))),
		))
		Expect(s.firewallSpec(ctx)).To(And(
			HaveField("DNSServerAddress", "198.51.100.53"),
			HaveField("AllowedNetworks.Egress", ConsistOf("192.0.2.0/24", "198.51.100.0/24")),
			HaveField("SSHPublicKeys", ConsistOf(HaveSuffix("ssh-access-disabled"))),
		))
		Expect(s.operatingSystemConfigs(ctx)).To(And(HaveLen(2), HaveEach(HaveField("Spec.ProviderConfig.Raw", ContainSubstring("registry.example.com")))))
	})

	It("has only the partition's services opened, with both kinds of storage, and is healthy", func(ctx SpecContext) {
		s.expectInventory(ctx, everyShoot, withMetalLB, withLocalVolumes, withDuros)
		s.expectChecklist(ctx)
		Expect(s.policies(ctx)).To(ConsistOf(isolatedPolicies))
		Expect(s.WaitForConditions(ctx)).To(Succeed())
		Expect(s.defaultClasses(ctx)).To(ConsistOf("csi-lvm"))
	})

	It("changes nothing when a policy would be ignored, and names the address", func(ctx SpecContext) {
		before, record := s.revisions(ctx), inSeed[extensionsv1alpha1.DNSRecord](ctx, s, s.Name+"-external")
		record.ObjectMeta = metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name + "-internal", Annotations: map[string]string{"confirmation.gardener.cloud/deletion": "true"}}
		record.Spec.Values = []string{"203.0.113.7"}
		Expect(landscape.Seed.Create(ctx, record)).To(Succeed())

		Expect(s.Reconcile(ctx)).To(fixture.BeAConfigurationProblem("allow-to-apiserver needs 203.0.113.7", "allowedNetworks.egress"))
		Expect(s.revisions(ctx)).To(Equal(before))
		Expect(landscape.Seed.Delete(ctx, record)).To(Succeed())
		Eventually(ctx, s.Reconcile).Should(Succeed())
	})

	It("changes nothing on a second reconcile", func(ctx SpecContext) {
		s.expectQuietReconcile(ctx)
	})

	It("is opened without a roll when it leaves forbidden", func(ctx SpecContext) {
		landscape.Metal.ResetCalls()
		s.editControlPlane(func(config *metalv1alpha1.ControlPlaneConfig) {
			config.NetworkAccessType = new(metalv1alpha1.NetworkAccessRestricted)
		})
		Expect(s.Reconcile(ctx)).To(Succeed())
		Expect(s.firewallSpec(ctx).AllowedNetworks).To(BeZero())
		Expect(s.policies(ctx)).To(ConsistOf(isolatedPolicies))
		Expect(changes(landscape.Metal)).To(BeEmpty())
	})

	It("leaves nothing, although its configuration is broken and a firewall has no owner", func(ctx SpecContext) {
		stray := &list(ctx, landscape.Seed, &firewallv2.FirewallList{}, client.InNamespace(s.Namespace)).Items[0]
		stray.ObjectMeta, stray.Status = metav1.ObjectMeta{Namespace: s.Namespace, Name: "ownerless"}, firewallv2.FirewallStatus{}
		Expect(landscape.Seed.Create(ctx, stray)).To(Succeed())
		Eventually(s.machines).WithArguments("firewall").Should(HaveLen(2))

		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = "elsewhere" })
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			shoot.Spec.Provider.ControlPlaneConfig = &runtime.RawExtension{Raw: []byte(`{"featureGates": {"disableCsiLvm": "true"}}`)}
		})
		Expect(s.Delete(ctx)).To(Succeed())
		s.expectNothingLeft()
	})
})
