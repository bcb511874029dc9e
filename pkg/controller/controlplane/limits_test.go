package controlplane_test

import (
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var _ = Describe("The limits of a ControlPlane's credentials", func() {
	It("leave a shoot its networks, but keep it from dropping its isolation", func(ctx SpecContext) {
		s := newShoot(ctx)
		s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
			config.NetworkAccessType = new(metalv1alpha1.NetworkAccessRestricted)
		})
		deployment := &firewallv2.FirewallDeployment{ObjectMeta: named("shoot-firewall")}
		deployment.Spec.Template.Spec = firewallv2.FirewallSpec{Networks: []string{fixture.Internet, "partition-storage"}, DNSServerAddress: "198.51.100.53"}
		Expect(s.Client.Create(ctx, deployment)).To(Succeed())
		secret := kube.Read[corev1.Secret](ctx, s.Client, s.Namespace, "cloudprovider")
		secret.StringData = map[string]string{"allowedNetworkIDs": "other", "minimumNetworkAccessType": "forbidden"}
		Expect(s.Client.Update(ctx, secret)).To(Succeed())
		s.reconcile(ctx)

		By("leaving out a network that was added, also as the default external one")
		Expect(s.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.Networks = append(config.Firewall.Networks, "mpls")
		})).To(Succeed())
		ccm := func() corev1.PodSpec {
			return kube.Read[appsv1.Deployment](ctx, s.Client, s.Namespace, cloudcontroller.Name).Spec.Template.Spec
		}
		before := ccm()
		s.reconfigure(ctx, func(config *metalv1alpha1.ControlPlaneConfig) {
			config.CloudControllerManager = &metalv1alpha1.CloudControllerManagerConfig{DefaultExternalNetwork: new("mpls")}
		})
		Expect(ccm()).To(Equal(before))

		s.edit(func(config *metalv1alpha1.ControlPlaneConfig) { config.NetworkAccessType = nil })
		Expect(s.try(ctx)).To(fixture.BeAConfigurationProblem("controlPlaneConfig.networkAccessType: Forbidden"))
	})
})
