package metal_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("The metrics", func() {
	var (
		sim      *metalsim.Simulator
		registry *prometheus.Registry
	)
	BeforeEach(func() { sim, registry = fixture.StartMetal(), prometheus.NewRegistry() })
	measured := func(timeout time.Duration) *metal.Client {
		GinkgoHelper()
		connector := metal.NewConnector(timeout)
		Expect(connector.RegisterMetrics(registry)).To(Succeed())
		api, err := connector.Connect(sim.URL(), fixture.Credentials())
		Expect(err).NotTo(HaveOccurred())
		return api
	}
	installation := func() string { return strings.TrimPrefix(sim.URL(), "http://") }
	expectOnly := func(status string) {
		GinkgoHelper()
		Expect(fixture.Scrape(registry, "provider_metal_api_requests_total")).To(Equal(map[string]float64{
			`provider_metal_api_requests_total{installation="` + installation() + `",operation="findProject",status="` + status + `"}`: 1,
		}))
	}

	DescribeTable("give a call the status", func(ctx SpecContext, status string, effect metalsim.Effect) {
		sim.Inject(metalsim.Fault{Effect: effect})
		_ = measured(metal.DefaultTimeout).CheckProject(ctx, fixture.Project)
		expectOnly(status)
	},
		Entry(nil, "ok", metalsim.Effect{}),
		Entry(nil, "not_found", metalsim.Error(http.StatusNotFound, "no such project")),
		Entry(nil, "denied", metalsim.Error(http.StatusUnauthorized, "wrong key")),
		Entry(nil, "refused", metalsim.Error(http.StatusUnprocessableEntity, "no machine available")),
		Entry(nil, "error", metalsim.Error(http.StatusUnprocessableEntity, "the database is down")),
		Entry(nil, "error", metalsim.RawReply(http.StatusNotFound, "text/html", "<h1>Not Found</h1>")),
		Entry(nil, "error", metalsim.RawReply(http.StatusOK, "application/json", "")),
		Entry(nil, "no_reply", metalsim.LoseReply()),
	)

	It("time a call that runs into the timeout", func(ctx SpecContext) {
		sim.Inject(metalsim.Fault{Effect: metalsim.Hang()})
		Expect(measured(50*time.Millisecond).CheckProject(ctx, fixture.Project)).NotTo(Succeed())
		expectOnly("no_reply")
		Expect(fixture.Scrape(registry, "provider_metal_api_request_duration_seconds")).To(
			HaveKeyWithValue(`provider_metal_api_request_duration_seconds_sum{installation="`+installation()+`",operation="findProject"}`, BeNumerically(">=", 0.05)))
	})

	It("do not blame metal-api for a call that we gave up", func(ctx SpecContext) {
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		Expect(measured(metal.DefaultTimeout).CheckProject(cancelled, fixture.Project)).NotTo(Succeed())
		expectOnly("canceled")
	})

	DescribeTable("name an installation", func(endpoint, label string) {
		Expect(metal.InstallationLabel(endpoint)).To(Equal(label))
	},
		Entry("without credentials", "https://user:secret@metal.example.com:8443/metal?token=secret#secret", "metal.example.com:8443/metal"),
		Entry("alike with a slash or a line break at its end", "https://metal.example.com/metal/\n", "metal.example.com/metal"),
		Entry("in UTF-8, since the library panics at anything else", "https://metal%ff.example.com/a", "metal.example.com/a"),
		Entry("with its path escaped", "https://metal.example.com/a%ff", "metal.example.com/a%ff"),
		Entry("not at all if it has no URL", "user:secret@metal", ""),
	)

	It("tell only so many installations apart", func(ctx SpecContext) {
		connector := metal.NewConnector(metal.DefaultTimeout)
		Expect(connector.RegisterMetrics(registry)).To(Succeed())
		for i := range 41 {
			api, err := connector.Connect(fmt.Sprintf("%s/%d", sim.URL(), i%40), fixture.Credentials())
			Expect(err).NotTo(HaveOccurred())
			Expect(api.CheckProject(ctx, fixture.Project)).NotTo(Succeed())
		}
		Expect(fixture.Scrape(registry, "provider_metal_api_requests_total")).To(And(HaveLen(33),
			HaveKeyWithValue(ContainSubstring(`/0"`), 2.0), HaveKeyWithValue(ContainSubstring(`installation="other"`), 8.0)))
	})

	DescribeTable("name nothing but the installation, the operation and the status for", func(ctx SpecContext, do call) {
		_ = do(ctx, measured(metal.DefaultTimeout))
		series := fixture.Scrape(registry, "provider_metal_api_requests_total")
		Expect(series).NotTo(BeEmpty())
		for name := range series {
			Expect(name).To(MatchRegexp(`\{installation="` + installation() + `",operation="(issues|sizeReservationsUsage|(find|list|partition|allocate|free|update)[A-Z][A-Za-z]+)",status="[a-z_]+"\}$`))
		}
	}, everyCall())
})
