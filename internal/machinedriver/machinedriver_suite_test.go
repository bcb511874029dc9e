package machinedriver_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// cluster is both the seed and the shoot.
var cluster apiserver.Server

func TestMachineDriver(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Machine driver")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	paths, err := programs.Ensure(ctx, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	crds, err := apiserver.GardenerCRDs(ctx, "machine.sapcloud.io_*")
	Expect(err).NotTo(HaveOccurred())
	cluster, err = apiserver.Start(paths, crds)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(cluster.Environment.Stop)
})
