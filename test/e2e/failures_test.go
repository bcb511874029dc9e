package e2e_test

import (
	"context"
	"net/http"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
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
