package machinedriver_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
)

// cluster is both the seed and the shoot.
var cluster apiserver.Server

func TestMachineDriver(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Machine driver")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	cluster = apiserver.Start(ctx, apiserver.Gardener(ctx, "machine.sapcloud.io_*"))
})
