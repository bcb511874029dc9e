package integration_test

import (
	"context"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

var _ = Describe("A shoot that never comes up", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newShoot(ctx, landscape, example("forbidden")) })
	expectCleanDeletion := func(ctx context.Context) {
		GinkgoHelper()
		Expect(s.Delete(ctx)).To(Succeed())
		s.expectNothingLeft()
	}

	expectDepleted := func(ctx context.Context, message string) {
		GinkgoHelper()
		stalled, cancel := context.WithCancel(ctx)
		reconciled := inBackground(stalled, s.Reconcile)
		Eventually(ctx, lastError[extensionsv1alpha1.Worker](s)).Should(report(gardencorev1beta1.ErrorInfraResourcesDepleted, message))
		cancel()
		Expect(reconciled()).NotTo(Succeed())
	}

	It("allocates no worker while there is no machine for its firewall, and can be deleted", func(ctx SpecContext) {
		inject(metalsim.AllocateFirewall, 0, metalsim.Error(http.StatusUnprocessableEntity, "no machine available"))
		expectDepleted(ctx, "size n1-medium-x86 for the firewall")
		Expect(s.machines("machine")).To(BeEmpty())
		expectCleanDeletion(ctx)
	})

	It("names a mistake in its ControlPlane, and can be deleted with it", func(ctx SpecContext) {
		s.editControlPlane(func(config *metalv1alpha1.ControlPlaneConfig) {
			config.CloudControllerManager = &metalv1alpha1.CloudControllerManagerConfig{DefaultExternalNetwork: new("unattached")}
		})
		Expect(s.Reconcile(ctx)).To(fixture.BeAConfigurationProblem("cloudControllerManager.defaultExternalNetwork"))
		expectCleanDeletion(ctx)
	})

	It("allocates no machine with a token, which the firewall's manager cannot use, and can be deleted", func(ctx SpecContext) {
		landscape.Metal.AddToken("admin-token", metalsim.RoleAdmin)
		s.UpdateManifests(func(m *sandbox.Manifests) { m.Secret.Data = map[string][]byte{"metalAPIKey": []byte("admin-token")} })
		Expect(s.Reconcile(ctx)).To(fixture.BeAConfigurationProblem("cannot use a token", "metalAPIHMac"))
		Expect(s.machines("machine")).To(BeEmpty())
		expectCleanDeletion(ctx)
	})

	It("reports that no machine is free, and can be deleted", func(ctx SpecContext) {
		landscape.Metal.AddSize(metalsim.Size{ID: "sold-out"})
		s.UpdateManifests(func(m *sandbox.Manifests) {
			soldOut := m.CloudProfile.Spec.MachineTypes[0].DeepCopy()
			soldOut.Name, m.Shoot.Spec.Provider.Workers[0].Machine.Type = "sold-out", "sold-out"
			m.CloudProfile.Spec.MachineTypes = append(m.CloudProfile.Spec.MachineTypes, *soldOut)
		})
		expectDepleted(ctx, "size sold-out in partition partition-a")
		expectCleanDeletion(ctx)
	})
})
