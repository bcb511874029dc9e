package infrastructure_test

import (
	"testing"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var (
	seed apiserver.Server

	// Each spec has its own simulator, connector and shoot.
	sim       *metalsim.Simulator
	connector *metal.Connector
	s         *testShoot
)

func TestInfrastructure(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	RunSpecs(t, "Infrastructure controller")
}

var _ = BeforeSuite(func(ctx SpecContext) { seed = apiserver.StartSeed(ctx) })

var _ = BeforeEach(func(ctx SpecContext) {
	sim, connector = fixture.StartMetal(), metal.NewConnector(metal.DefaultTimeout)
	s = newShoot(ctx)
})
