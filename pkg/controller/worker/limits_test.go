package worker_test

import (
	"context"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

// limit replaces the limits of the shoot's credentials in the seed.
func (s testShoot) limit(ctx context.Context, limits map[string]string) {
	GinkgoHelper()
	secret := kube.Read[corev1.Secret](ctx, s.Seed, s.Namespace, "cloudprovider")
	secret.Data, secret.StringData = map[string][]byte{metalv1alpha1.SecretKeyHMAC: secret.Data[metalv1alpha1.SecretKeyHMAC]}, limits
	Expect(s.Seed.Update(ctx, secret)).To(Succeed())
}

func (s testShoot) limitsCondition(ctx context.Context) *gardencorev1beta1.Condition {
	GinkgoHelper()
	return v1beta1helper.GetCondition(kube.Read[extensionsv1alpha1.Worker](ctx, s.Seed, s.Namespace, s.Shoot.Name).Status.Conditions, "WithinCredentialLimits")
}

// startMachineControllerManager plays gardenlet, since a hibernation ends by stopping it.
func (s testShoot) startMachineControllerManager(ctx context.Context) {
	GinkgoHelper()
	Expect(kubernetesutils.ScaleDeployment(ctx, s.Seed, client.ObjectKey{Namespace: s.Namespace, Name: v1beta1constants.DeploymentNameMachineControllerManager}, 1)).To(Succeed())
}

var _ = Describe("The limits of a Worker's credentials", func() {
	tighter := map[string]string{"allowedProjectIDs": "other", "allowedNetworkIDs": "other", "minimumNetworkAccessType": "forbidden"}

	It("are checked before the first firewall, and reported only while there are any", func(ctx SpecContext) {
		s := newShoot(ctx)
		s.limit(ctx, tighter)
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("firewall.networks[0]: Forbidden"))
		Expect(s.Changes()).To(BeEmpty())

		s.limit(ctx, map[string]string{"allowedNetworkIDs": fixture.Internet})
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.limitsCondition(ctx)).To(HaveField("Status", gardencorev1beta1.ConditionTrue))

		s.limit(ctx, nil)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.limitsCondition(ctx)).To(BeNil())
	})

	DescribeTable("take nothing from a running shoot through its life, once they are", func(ctx SpecContext, limits map[string]string, report, event string) {
		s := newRunningShoot(ctx)
		s.limit(ctx, limits)
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.Changes()).To(BeEmpty())
		Expect(s.limitsCondition(ctx)).To(And(HaveField("Status", gardencorev1beta1.ConditionFalse), HaveField("Message", ContainSubstring(report))))
		Expect(s.Events()).To(ContainElement(shootenv.Event("Warning", "LimitsExceeded", event)))
		Expect(s.Events()).NotTo(ContainElement(shootenv.Event("Warning", "LimitsExceeded", "allowedProjects")))

		By("leaving out another network, and keeping the one that it replaces")
		before := s.FirewallDeployment(ctx).Spec
		s.EditFirewall(func(config *metalv1alpha1.Firewall) { config.Networks = []string{"mpls"} })
		Expect(s.reconcile(ctx)).To(Succeed())
		Expect(s.FirewallDeployment(ctx).Spec).To(Equal(before))
		Expect(s.limitsCondition(ctx).Message).To(ContainSubstring("firewall.networks[0] is left out"))

		By("rolling the firewall")
		s.EditFirewall(func(config *metalv1alpha1.Firewall) { config.Size = fixture.Size })
		Expect(s.reconcile(ctx)).To(Succeed())
		s.Settle(ctx)
		Expect(s.Changes()).To(HaveExactElements(metalsim.AllocateFirewall, metalsim.FreeMachine))

		By("moving to another seed")
		s.becomeNode(ctx, "default", protection.Unprotected)
		s.Metal.ResetCalls()
		s.move(ctx)
		Expect(s.restore(ctx)).To(Succeed())
		Expect(s.FirewallDeployment(ctx).Spec.Template.Spec.Networks).To(Equal(before.Template.Spec.Networks))

		By("being deleted")
		Expect(s.delete(ctx)).To(Succeed())
		Expect(s.Metal.Machines()).To(BeEmpty())
	},
		Entry("tighter", tighter, "is not among the credentials' allowedProjectIDs", "allowedProjectIDs"),
		Entry("faulty", map[string]string{"allowedProjects": "other"}, "key allowedProjects is no limit", "the credentials' limits are faulty"),
	)

	It("let a shoot wake up without what was added while it slept", func(ctx SpecContext) {
		s := newRunningShoot(ctx)
		before := s.FirewallDeployment(ctx).Spec
		s.Hibernate(true)
		Expect(s.reconcile(ctx)).To(Succeed())
		s.EditFirewall(func(config *metalv1alpha1.Firewall) {
			config.Networks = append(config.Networks, "mpls")
			config.RateLimits = append(config.RateLimits, metalv1alpha1.RateLimit{NetworkID: "mpls", RateLimit: 10})
			config.EgressRules = append(config.EgressRules, metalv1alpha1.EgressRule{NetworkID: fixture.Internet, IPs: []string{"192.0.2.1"}})
		})
		s.limit(ctx, tighter)
		for _, enabled := range []bool{true, false} {
			s.Hibernate(enabled)
			s.startMachineControllerManager(ctx)
			Expect(s.reconcile(ctx)).To(Succeed())
		}
		Expect(s.Changes()).To(And(ContainElement(metalsim.AllocateMachine), Not(ContainElement(metalsim.AllocateFirewall))))
		Expect(s.FirewallDeployment(ctx).Spec).To(Equal(before))
		Expect(s.Events()).To(ContainElement(shootenv.Event("Warning", "LimitsExceeded", "networks[1] is left out")))
	})

	It("give no server to a shoot that was created hibernated, once its project is withdrawn", func(ctx SpecContext) {
		s := newShoot(ctx)
		s.Hibernate(true)
		Expect(s.reconcile(ctx)).To(Succeed())
		s.limit(ctx, map[string]string{"allowedProjectIDs": "other"})
		s.Hibernate(false)
		s.startMachineControllerManager(ctx)
		Expect(s.reconcile(ctx)).To(fixture.BeAConfigurationProblem("projectID: Forbidden"))
		Expect(s.delete(ctx)).To(Succeed())
		Expect(s.Changes()).To(BeEmpty())
	})
})
