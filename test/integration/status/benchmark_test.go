package status_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/status"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/ratelimit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

// BenchmarkSeed reads a seed of 250 shoots with five nodes each from a real API server. Each shoot has a project of its own,
// which needs the most calls to metal-api.
func BenchmarkSeed(b *testing.B) {
	const shoots, nodes = 250, 5
	RegisterTestingT(b)
	seed, sim := apiserver.StartSeedFor(b), runningshoot.StartMetal(shoots*(nodes+1))
	b.Cleanup(sim.Close)
	for i := range shoots {
		create(b.Context(), seed, runningshoot.New(b.Context(), sim, fmt.Sprint("project-", i), fmt.Sprint("s", i), nodes))
	}
	sim.FinishJobs()
	config := rest.CopyConfig(seed.Environment.Config)
	config.QPS, config.Burst = 0, 0

	for _, latency := range []time.Duration{0, 200 * time.Millisecond} {
		b.Run(fmt.Sprint("latency=", latency), func(b *testing.B) {
			g := NewWithT(b)
			defer sim.Inject(metalsim.Fault{Effect: metalsim.Before(func() { time.Sleep(latency) })})()
			for b.Loop() {
				reader, err := remote.NewReader(ratelimit.WithDefaults(config))
				g.Expect(err).NotTo(HaveOccurred())
				result, err := status.Read(b.Context(), reader, status.Options{})
				g.Expect(result.Shoots, err).To(And(HaveLen(shoots), HaveEach(HaveField("State", status.OK))))
				g.Expect(result.WriteText(io.Discard)).To(Succeed())
			}
		})
	}
}
