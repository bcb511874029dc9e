package metal_test

import (
	"context"
	"net"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A metal-api that hangs", func() {
	const notAsked = "not asked"
	var (
		sim       *metalsim.Simulator
		connector *metal.Connector
	)
	connect := func(endpoint, shoot string) *metal.Client {
		GinkgoHelper()
		api, err := connector.For(shoot).Connect(endpoint, fixture.Credentials())
		Expect(err).NotTo(HaveOccurred())
		return api
	}
	call := func(ctx context.Context, shoot string) error {
		return connect(sim.URL(), shoot).CheckProject(ctx, fixture.Project)
	}
	// timeOut makes calls whose time is up at once. One that was sent might arrive late, and use up a later fault.
	timeOut := func(ctx context.Context, shoots ...string) {
		GinkgoHelper()
		expired, cancel := context.WithTimeout(ctx, 0)
		defer cancel()
		for _, shoot := range shoots {
			Expect(call(expired, shoot)).To(MatchError(context.DeadlineExceeded))
		}
	}
	// wait leaves a call hanging until it is given up. Later calls are answered.
	wait := func(ctx context.Context, shoot string) (giveUp func()) {
		GinkgoHelper()
		api, hangs, ended := connect(sim.URL(), shoot), make(chan struct{}), make(chan struct{})
		waiting, cancel := context.WithCancel(ctx)
		sim.Inject(metalsim.Fault{Times: 1, Effect: metalsim.Hang(), OnStrike: func() { close(hangs) }})
		go func() {
			defer close(ended)
			_ = api.CheckProject(waiting, fixture.Project)
		}()
		giveUp = func() { cancel(); <-ended }
		DeferCleanup(giveUp)
		Eventually(ctx, hangs).WithTimeout(time.Minute).Should(BeClosed())
		return giveUp
	}
	BeforeEach(func() { sim, connector = fixture.StartMetal(), metal.NewConnector(metal.DefaultTimeout) })

	It("gets two calls at a time after two shoots' timeouts, and the others must retry", func(ctx SpecContext) {
		timeOut(ctx, "a", "b")
		wait(ctx, "a")
		wait(ctx, "c")
		for _, shoot := range []string{"b", "d"} {
			err := call(ctx, shoot)
			Expect(err).To(MatchError(ContainSubstring(notAsked)))
			Expect(metal.Is(err, metal.Unavailable)).To(BeTrue())
		}
	})

	It("is asked as before while a single shoot has timeouts", func(ctx SpecContext) {
		timeOut(ctx, "a", "a", "a")
		wait(ctx, "a")
		wait(ctx, "b")
		Expect(call(ctx, "c")).To(Succeed())
	})

	It("for some shoots only does not lock the others out", func(ctx SpecContext) {
		timeOut(ctx, "a", "b")
		wait(ctx, "a")
		Expect(call(ctx, "c")).To(Succeed())
	})

	It("holds up neither other kinds of call nor another metal-api", func(ctx SpecContext) {
		timeOut(ctx, "a", "b")
		wait(ctx, "a")
		Expect(connect(sim.URL(), "b").CheckPartition(ctx, fixture.Partition)).To(Succeed())
		Expect(connect(fixture.StartMetal().URL(), "b").CheckProject(ctx, fixture.Project)).To(Succeed())
	})

	It("is not taken for recovered when we give up the call", func(ctx SpecContext) {
		timeOut(ctx, "a", "b")
		wait(ctx, "a")()
		wait(ctx, "a")
		Expect(call(ctx, "b")).To(MatchError(ContainSubstring(notAsked)))
	})

	DescribeTable("gets all calls again after any answer", func(ctx SpecContext, answer metalsim.Effect) {
		timeOut(ctx, "a", "b")
		sim.Inject(metalsim.Fault{Times: 1, Effect: answer})
		_ = call(ctx, "a")
		wait(ctx, "a")
		Expect(call(ctx, "b")).To(Succeed())
	},
		Entry("a success", metalsim.Effect{}),
		Entry("an error", metalsim.Error(http.StatusInternalServerError, "broken")),
	)

	It("is noticed if it hangs in the TLS handshake", func(ctx SpecContext) {
		silent, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)
		connector = metal.NewConnector(600 * time.Millisecond)
		ask := func(shoot string) error {
			return connect("https://"+silent.Addr().String(), shoot).CheckProject(ctx, fixture.Project)
		}
		Expect([]error{ask("a"), ask("b")}).To(HaveEach(HaveOccurred()))

		Eventually(ctx, func() []error {
			other := make(chan error)
			go func() { other <- ask("a") }()
			return []error{ask("b"), <-other}
		}).WithTimeout(time.Minute).Should(ContainElement(MatchError(ContainSubstring(notAsked))))
	})
})
