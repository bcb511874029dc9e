package environments_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var _ = Describe("An environment's quota", func() {
	It("is its own or the default, and its admins cannot lift it", func(ctx SpecContext) {
		apply(ctx)
		quota, operator := kube.Read[corev1.ResourceQuota](ctx, s, prod, "environment-quota"), as("operator", "shop-operators")
		Expect(quota.Spec.Hard).To(Equal(config.Environments[0].Quota))
		Expect(kube.Read[corev1.ResourceQuota](ctx, s, preview, "environment-quota").Spec.Hard).To(Equal(config.DefaultQuota))
		Eventually(ctx, deploy).WithArguments(operator, prod).Should(Succeed())
		Expect(operator.Delete(ctx, quota)).To(beForbidden())

		config.Environments[0].Quota = corev1.ResourceList{}
		apply(ctx)
		Expect(s.Has(ctx, quota)).To(BeFalse())
	})

	It("does not fail the shoot when it leaves no room for an alias", func(ctx SpecContext) {
		config.Environments[0].Quota = corev1.ResourceList{"services": resource.MustParse("1")}
		apply(ctx)
		// kube-controller-manager would count the first alias.
		s.SetStatus(ctx, &corev1.ResourceQuota{ObjectMeta: named(prod, "environment-quota")}, `{"hard": {"services": "1"}, "used": {"services": "1"}}`)
		// A dry run that succeeds fills in a cluster IP, so each attempt needs a new Service.
		Eventually(ctx, func() error { return s.Create(ctx, newService(""), client.DryRunAll) }).Should(beRefused("exceeded quota"))
		config.Environments[0].Aliases = append(config.Environments[0].Aliases, metalv1alpha1.DNSAlias{Name: "cache", Host: "cache.example.com"})

		Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, prod+"/cache does not fit")))
	})
})

func newService(exposure metalv1alpha1.Exposure) *corev1.Service {
	service := &corev1.Service{ObjectMeta: named(prod, "web"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	if exposure == metalv1alpha1.ExposureExternalIP {
		service.Spec.ExternalIPs = []string{"192.0.2.1"}
	} else {
		service.Spec.Type = corev1.ServiceType(exposure)
	}
	return service
}

var _ = DescribeTable("A confined environment opens a Service only as its entry allows, and keeps an open one:",
	func(ctx SpecContext, exposure, another metalv1alpha1.Exposure, opening, widening string) {
		operator, lacks := as("operator", "shop-operators"), "allowedExposure in the Shoot lacks "
		try := func(ctx context.Context, exposure metalv1alpha1.Exposure) error {
			service := newService(exposure)
			service.Name = "probe"
			return operator.Create(ctx, service, client.DryRunAll)
		}
		config.Environments[0].AllowedExposure = []metalv1alpha1.Exposure{exposure}
		apply(ctx)
		Eventually(ctx, try).WithArguments(another).Should(beRefused(lacks + string(another)))
		open, closed, unconfined := newService(exposure), newService(""), newService(exposure)
		closed.Name, unconfined.Namespace = "closed", preview
		Expect(operator.Create(ctx, open)).To(Succeed())
		Expect(operator.Create(ctx, closed)).To(Succeed())
		Eventually(ctx, as("developer", "shop-developers").Create).WithArguments(unconfined).Should(Succeed())
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))

		config.Environments[0].AllowedExposure = nil
		Expect(apply(ctx)).To(HaveExactElements(ready(preview), failing(prod, prod+"/web is open to the outside, and allowedExposure lacks "+string(exposure))))

		Eventually(ctx, try).WithArguments(exposure).Should(beRefused(lacks + string(exposure)))
		Expect(operator.Patch(ctx, closed, kube.MergePatch(`{"spec": `+opening+`}`))).To(beRefused(lacks + string(exposure)))
		Expect(operator.Patch(ctx, open, kube.MergePatch(`{"spec": `+widening+`}`))).To(beRefused(lacks))
		Expect(operator.Patch(ctx, open, kube.MergePatch(`{"spec": {"selector": {"app": "next"}}}`))).To(Succeed())
		Expect(operator.Delete(ctx, open)).To(Succeed())
		Expect(apply(ctx)).To(HaveEach(HaveField("Ready", true)))
	},
	Entry("LoadBalancer", metalv1alpha1.ExposureLoadBalancer, metalv1alpha1.ExposureNodePort, `{"type": "LoadBalancer"}`, `{"externalIPs": ["192.0.2.1"]}`),
	Entry("NodePort", metalv1alpha1.ExposureNodePort, metalv1alpha1.ExposureExternalIP, `{"type": "NodePort"}`, `{"type": "LoadBalancer"}`),
	Entry("ExternalIP", metalv1alpha1.ExposureExternalIP, metalv1alpha1.ExposureLoadBalancer, `{"externalIPs": ["192.0.2.1"]}`, `{"externalIPs": ["192.0.2.1", "192.0.2.2"]}`),
)
