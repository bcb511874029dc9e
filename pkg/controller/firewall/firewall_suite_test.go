package firewall

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/shootenv"
)

func TestController(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Firewall controller")
}

var seed *shootenv.Seed

var _ = BeforeSuite(func(ctx SpecContext) { seed = shootenv.StartSeed(ctx) })
