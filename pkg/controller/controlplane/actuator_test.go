package controlplane_test

import (
	"context"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A ControlPlane", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newShoot(ctx) })
	resources := func(ctx context.Context) []resourcesv1alpha1.ManagedResource {
		GinkgoHelper()
		list := &resourcesv1alpha1.ManagedResourceList{}
		Expect(s.Client.List(ctx, list)).To(Succeed())
		return list.Items
	}
	replicas := func(ctx context.Context, name string) int {
		return int(*kube.Read[appsv1.Deployment](ctx, s.Client, s.Namespace, name).Spec.Replicas)
	}
	apiServerRules := func(ctx context.Context) []firewallv1.EgressRule {
		return fixture.Named[*firewallv1.ClusterwideNetworkPolicy](s.deployed(ctx, shootResource), "allow-to-apiserver").Spec.Egress
	}

	// Gardener's generic actuator must pass our context on, must never use the nil renderer, and must take the name
	// that our chart returns as the secret's key. A new release could change each of these and still compile.
	Describe("in Gardener's generic actuator", func() {
		It("gets its objects into the ManagedResources, under the key of compressed data", func(ctx SpecContext) {
			s.edit(func(config *metalv1alpha1.ControlPlaneConfig) {
				config.CsiLvm = &metalv1alpha1.CsiLvmConfig{DevicePattern: "/dev/sd[b-d]"}
			})
			s.reconcile(ctx)
			Expect(resources(ctx)).To(ConsistOf(HaveField("Name", seedResource), HaveField("Name", shootResource), HaveField("Name", storageResource)))
			for _, resource := range resources(ctx) {
				Expect(kube.Read[corev1.Secret](ctx, s.Client, s.Namespace, resource.Spec.SecretRefs[0].Name).Data).To(And(HaveLen(1), HaveKey(resourcesv1alpha1.CompressedDataKey)))
			}
			Expect(s.cloudControllerEnv(ctx)).To(ContainElement(corev1.EnvVar{Name: "METAL_DEFAULT_EXTERNAL_NETWORK_ID", Value: "internet"}))
			Expect(fixture.Named[*corev1.ConfigMap](s.deployed(ctx, shootResource), "shoot-info-node-cidr").Data).To(HaveKeyWithValue("node-cidr", "10.0.0.0/22"))
			Expect(fixture.Named[*appsv1.Deployment](s.deployed(ctx, storageResource), "csi-lvm-controller").Spec.Template.Spec.Containers[0].Env).To(
				ContainElement(corev1.EnvVar{Name: "CSI_LVM_DEVICE_PATTERN", Value: "/dev/sd[b-d]"}))
		})

		It("is deleted, force-deleted and migrated without its values, csi-lvm's ManagedResource included", func(ctx SpecContext) {
			for _, remove := range []func() error{
				func() error { return s.actuator.Delete(s.arguments(ctx)) },
				func() error { return s.actuator.ForceDelete(s.arguments(ctx)) },
				func() error { return s.actuator.Migrate(s.arguments(ctx)) },
			} {
				Expect(s.actuator.Restore(s.arguments(ctx))).To(BeFalse())
				Expect(resources(ctx)).To(HaveLen(3))
				Expect(remove()).To(Succeed())
				Expect(resources(ctx)).To(BeEmpty())
			}
		})
	})

	It("changes nothing on a second reconcile, which reads each of the firewall's networks once", func(ctx SpecContext) {
		s.reconcile(ctx)
		before := resources(ctx)
		s.metal.ResetCalls()
		s.reconcile(ctx)
		Expect(resources(ctx)).To(Equal(before))
		Expect(s.metal.Calls()).To(And(HaveLen(2), HaveEach(HaveField("Operation", metalsim.FindNetwork))))
	})

	It("gives metal-ccm the newest SSH key, and none once SSH access is off", func(ctx SpecContext) {
		for name, issued := range map[string]string{"a": "9", "b": "10", "c": "8"} {
			secret := &corev1.Secret{ObjectMeta: named("ssh-keypair-" + name), StringData: map[string]string{"id_rsa.pub": name}}
			secret.Labels = map[string]string{"name": "ssh-keypair", "managed-by": "secrets-manager", "manager-identity": "gardenlet", "issued-at-time": issued}
			Expect(s.Client.Create(ctx, secret)).To(Succeed())
		}
		s.reconcile(ctx)
		Expect(s.cloudControllerEnv(ctx)).To(ContainElement(corev1.EnvVar{Name: "METAL_SSH_PUBLICKEY", Value: "b"}))
		s.Shoot.Spec.Provider.WorkersSettings = &gardencorev1beta1.WorkersSettings{SSHAccess: &gardencorev1beta1.SSHAccess{}}
		s.reconcile(ctx)
		Expect(s.cloudControllerEnv(ctx)).To(ContainElement(corev1.EnvVar{Name: "METAL_SSH_PUBLICKEY"}))
	})

	It("waits for a missing DNSRecord, and follows a host name in it", func(ctx SpecContext) {
		record := s.DNSRecord()
		Expect(s.Client.Delete(ctx, record)).To(Succeed())
		Expect(s.try(ctx)).To(And(MatchError(ContainSubstring("DNSRecord "+record.Name)), Not(Satisfy(errorcode.IsConfiguration))))
		Expect(resources(ctx)).To(BeEmpty())

		record = s.DNSRecord()
		record.Spec.RecordType, record.Spec.Values = extensionsv1alpha1.DNSRecordTypeCNAME, []string{"balancer.example.com"}
		Expect(s.Client.Create(ctx, record)).To(Succeed())
		s.reconcile(ctx)
		Expect(apiServerRules(ctx)).To(ConsistOf(And(HaveField("To", BeEmpty()), HaveField("ToFQDNs", ConsistOf(HaveField("MatchName", record.Spec.Name))))))
	})

	It("needs no DNSRecord if its DNS is unmanaged", func(ctx SpecContext) {
		Expect(s.Client.Delete(ctx, s.DNSRecord())).To(Succeed())
		//nolint:staticcheck // Gardener has no other way to say "unmanaged".
		s.Shoot.Spec.DNS = &gardencorev1beta1.DNS{Domain: new("own.example.com"), Providers: []gardencorev1beta1.DNSProvider{{Type: new("unmanaged")}}}
		s.reconcile(ctx)
		Expect(apiServerRules(ctx)).To(ConsistOf(HaveField("ToFQDNs", ConsistOf(HaveField("MatchName", "api.own.example.com")))))
	})

	It("of a forbidden shoot changes nothing when a policy would be ignored, and names the address", func(ctx SpecContext) {
		s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
			config.NetworkAccessType = new(metalv1alpha1.NetworkAccessForbidden)
		})
		before, record := resources(ctx), s.DNSRecord()
		record.Name, record.Spec.Values = s.Shoot.Name+"-internal", []string{"203.0.113.7"}
		Expect(s.Client.Create(ctx, record)).To(Succeed())
		Expect(s.try(ctx)).To(fixture.BeAConfigurationProblem("allow-to-apiserver needs 203.0.113.7", "allowedNetworks.egress"))
		Expect(resources(ctx)).To(Equal(before))
	})

	DescribeTable("is refused, and can still be deleted, with", func(ctx SpecContext, config, message string) {
		s.Shoot.Spec.Provider.ControlPlaneConfig = &runtime.RawExtension{Raw: fixture.FromYAML(config)}
		Expect(s.try(ctx)).To(fixture.BeAConfigurationProblem(message))
		Expect(resources(ctx)).To(BeEmpty())

		Expect(s.BeginDeletion(ctx)).To(Succeed())
		Expect(s.try(ctx)).To(Succeed())
		Expect(s.actuator.Delete(s.arguments(ctx))).To(Succeed())
		Expect(resources(ctx)).To(BeEmpty())
	},
		Entry("an unattached default external network", "{cloudControllerManager: {defaultExternalNetwork: other}}", "cloudControllerManager.defaultExternalNetwork"),
		Entry("a configuration that does not decode", `{featureGates: {disableCsiLvm: "true"}}`, "featureGates.disableCsiLvm"),
	)

	It("is scaled down for hibernation after the API server, without metal-api or a DNSRecord, and keeps its choices", func(ctx SpecContext) {
		s.reconcile(ctx)
		Expect(fakeseed.CreateReadyDeployment(ctx, seed, s.Namespace, "kube-apiserver", 1)).To(Succeed())
		Expect(s.Client.Delete(ctx, s.DNSRecord())).To(Succeed())
		s.metal.Inject(metalsim.Fault{Effect: metalsim.Error(http.StatusBadGateway, "down")})
		s.hibernate()

		Expect(s.actuator.Reconcile(s.arguments(ctx))).To(BeTrue(), "it asks for a requeue")
		s.applyResources(ctx)
		Expect(replicas(ctx, "duros-controller")).To(BeZero())
		Expect(replicas(ctx, "firewall-controller-manager")).To(Equal(1))

		kube.Merge(ctx, s.Client, &appsv1.Deployment{ObjectMeta: named("kube-apiserver")}, `{"spec": {"replicas": 0}}`)
		s.reconcile(ctx)
		Expect(replicas(ctx, "firewall-controller-manager")).To(BeZero())
		Expect(replicas(ctx, "cloud-controller-manager")).To(BeZero())
		Expect(s.cloudControllerEnv(ctx)).To(ContainElement(corev1.EnvVar{Name: "METAL_DEFAULT_EXTERNAL_NETWORK_ID", Value: "internet"}))
	})

	It("is woken for its deletion as it was deployed, if its configuration is broken by then", func(ctx SpecContext) {
		s.hibernate()
		s.reconcile(ctx)
		before := s.cloudControllerEnv(ctx)
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) { config.PartitionID = "elsewhere" })
		Expect(s.BeginDeletion(ctx)).To(Succeed())

		s.reconcile(ctx)
		Expect(replicas(ctx, "firewall-controller-manager")).To(Equal(1))
		Expect(replicas(ctx, "cloud-controller-manager")).To(Equal(1))
		Expect(s.cloudControllerEnv(ctx)).To(Equal(before))
		Expect(kube.Read[resourcesv1alpha1.ManagedResource](ctx, s.Client, s.Namespace, seedResource).Annotations).To(HaveKeyWithValue(resourcesv1alpha1.Ignore, "true"))
	})
})
