package pods

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
)

var _ = Describe("A probed container", func() {
	var (
		c       *container
		now     time.Time
		healthy atomic.Bool
		asked   atomic.Int32
	)
	probe := func(period, threshold int32) *corev1.Probe {
		action := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt32(443), Path: "/healthz"}
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: action}, PeriodSeconds: period, FailureThreshold: threshold}
	}
	after := func(ctx context.Context, pause time.Duration) error {
		now = now.Add(pause)
		return c.runProbes(ctx, now)
	}

	BeforeEach(func() {
		healthy.Store(true)
		asked.Store(0)
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if asked.Add(1); !healthy.Load() {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}))
		DeferCleanup(server.Close)
		c, now = &container{ports: map[int32]*process.Port{443: {Number: server.Listener.Addr().(*net.TCPAddr).Port}}}, time.Now()
	})

	It("may show any certificate", func(ctx SpecContext) {
		Expect(c.probe(ctx, probe(10, 3))).To(Succeed())
	})

	It("is ready as soon as its startup probe answers, and dead only after its liveness probe's failures in a row", func(ctx SpecContext) {
		c.spec.StartupProbe, c.spec.LivenessProbe = probe(10, 30), probe(60, 15)
		healthy.Store(false)
		Expect(after(ctx, 0)).To(MatchError(ContainSubstring("500")))
		healthy.Store(true)
		Expect(after(ctx, time.Millisecond)).To(Succeed())
		Expect(after(ctx, 59*time.Second)).To(Succeed())
		Expect(asked.Load()).To(BeEquivalentTo(2))

		for _, answers := range []bool{false, true} {
			healthy.Store(answers)
			Expect(after(ctx, time.Minute)).To(Succeed())
		}
		healthy.Store(false)
		for range 14 {
			Expect(after(ctx, time.Minute)).To(Succeed())
		}
		Expect(after(ctx, time.Minute)).To(MatchError(errDead))
	})

	It("follows its readiness probe, and lives on", func(ctx SpecContext) {
		c.spec.ReadinessProbe = probe(10, 3)
		Expect(after(ctx, 0)).To(Succeed())
		healthy.Store(false)
		Expect(after(ctx, refreshInterval)).To(Succeed())
		Expect(after(ctx, refreshInterval)).To(Succeed())
		Expect(after(ctx, refreshInterval)).To(And(HaveOccurred(), Not(MatchError(errDead))))
		healthy.Store(true)
		Expect(after(ctx, time.Millisecond)).To(Succeed())
	})
})
