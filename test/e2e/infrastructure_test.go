package e2e_test

import (
	"context"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/metal-stack/metal-go/api/client/ip"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// newInfrastructureShoot is newShoot for specs that need only the Infrastructure. That is deleted at the end, so that
// a failing one does not go on calling the shared simulator.
func newInfrastructureShoot(ctx context.Context, m *sandbox.Manifests) *testShoot {
	GinkgoHelper()
	s := newShoot(ctx, landscape, m)
	DeferCleanup(func(ctx SpecContext) { Eventually(ctx, s.DeleteInfrastructure).Should(Succeed()) })
	landscape.Metal.ResetCalls()
	return s
}

func (s *testShoot) infrastructure(ctx context.Context) *extensionsv1alpha1.Infrastructure {
	GinkgoHelper()
	return inSeed[extensionsv1alpha1.Infrastructure](ctx, s, s.Name)
}

func freeIP(address string) {
	GinkgoHelper()
	Expect(landscape.Metal.Client().IP().FreeIP(ip.NewFreeIPParams().WithID(address), nil)).Error().NotTo(HaveOccurred())
}

func (s *testShoot) setEgressIPs(addresses ...string) {
	s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
		config.Firewall.EgressRules = nil
		if len(addresses) > 0 {
			config.Firewall.EgressRules = []metalv1alpha1.EgressRule{{NetworkID: internet, IPs: addresses}}
		}
	})
}

var _ = Describe("The provider's Infrastructure controller", func() {
	It("allocates and frees the node network, with events and metrics", func(ctx SpecContext) {
		s := newInfrastructureShoot(ctx, example())
		Expect(s.ReconcileInfrastructure(ctx)).To(Succeed())
		Expect(s.networks()).To(HaveLen(1))
		id, cidr := *s.networks()[0].ID, s.networks()[0].Prefixes[0]
		Expect(s.infrastructure(ctx).Status.NodesCIDR).To(HaveValue(Equal(cidr)))

		Expect(s.DeleteInfrastructure(ctx)).To(Succeed())
		s.expectEvents(ctx, "Infrastructure", event("NodeNetworkAllocated", id, cidr), event("NodeNetworkFreed", id))
		Expect(get(ctx, landscape.Provider.MetricsAddress, "/metrics")).To(MatchRegexp(`provider_metal_api_requests_total\{installation=".+",operation="allocateNetwork",status="ok"}`))
		s.expectNothingLeft()
	})
})
