package e2e_test

import (
	"context"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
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

	It("allocates no worker while there is no machine for its firewall, and can be deleted", func(ctx SpecContext) {
		inject(metalsim.AllocateFirewall, 0, metalsim.Error(http.StatusUnprocessableEntity, "no machine available"))
		inject(metalsim.PartitionCapacity, 0, metalsim.Error(http.StatusUnprocessableEntity, "the database is down"))
		s.expectDepleted(ctx, "size n1-medium-x86 in partition partition-a: 1 more wanted (1 for the firewall), and metal-api does not say how many are free")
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

	It("says how many servers a pool lacks, and can be deleted", func(ctx SpecContext) {
		size := s.addSize(2)
		landscape.Metal.AddSizeReservation(metalsim.SizeReservation{PartitionID: partition, SizeID: size, ProjectID: "another", Amount: 1})
		s.Update(func(shoot *gardencorev1beta1.Shoot) {
			pool := &shoot.Spec.Provider.Workers[0]
			pool.Machine.Type, pool.Minimum, pool.Maximum = size, 3, 3
		})
		s.expectDepleted(ctx, "not enough servers of size "+size+" in partition partition-a: 2 more wanted (2 for pool default), 0 free (1 more reserved for other projects)")
		Expect(s.machines("machine")).To(HaveLen(1))
		expectCleanDeletion(ctx)
	})
})
