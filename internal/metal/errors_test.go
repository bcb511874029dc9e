package metal_test

import (
	"errors"
	"net/http"

	"github.com/gardener/gardener/extensions/pkg/util"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/metal-stack/metal-go/api/client/firewall"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A failure", func() {
	const (
		unauthenticated = gardencorev1beta1.ErrorInfraUnauthenticated
		unauthorized    = gardencorev1beta1.ErrorInfraUnauthorized
		depleted        = gardencorev1beta1.ErrorInfraResourcesDepleted
		configuration   = gardencorev1beta1.ErrorConfigurationProblem
		retryable       = gardencorev1beta1.ErrorRetryableInfraDependencies
	)
	var (
		sim *metalsim.Simulator
		api *metal.Client
	)
	BeforeEach(func() {
		sim = fixture.StartMetal()
		api = connect(sim.URL(), fixture.Credentials())
	})

	expect := func(err error, kind metal.Kind, code gardencorev1beta1.ErrorCode, fragments ...string) {
		GinkgoHelper()
		Expect(err).To(fixture.FailWith(code, fragments...))
		Expect(err).To(HaveField("Kind", kind))
		Expect(util.DetermineErrorCodes(errors.New(err.Error()), metal.KnownCodes())).To(ConsistOf(code), "the code must survive as text")
	}

	DescribeTable("of the credentials is told apart:", func(ctx SpecContext, key, value string, kind metal.Kind, code gardencorev1beta1.ErrorCode, message string) {
		sim.AddToken("viewer", metalsim.RoleView)
		sim.AddForeignToken("foreigner", "other-tenant")
		_, err := connect(sim.URL(), map[string][]byte{key: []byte(value)}).AllocateNodeNetwork(ctx, testCluster(), "web")
		expect(err, kind, code, "HTTP 403", message)
	},
		Entry("a wrong key", "metalAPIHMac", "guess", metal.WrongCredentials, unauthenticated, "Wrong HMAC"),
		Entry("a key saved with a line break", "metalAPIHMac", fixture.HMAC+"\n", metal.WrongCredentials, unauthenticated, "line break"),
		Entry("an unknown token", "metalAPIKey", "guess", metal.WrongCredentials, unauthenticated, ""),
		Entry("a missing role", "metalAPIKey", "viewer", metal.MissingRole, unauthorized, "not member"),
		Entry("another tenant's token", "metalAPIKey", "foreigner", metal.MissingRole, unauthorized, "other-tenant"),
	)

	DescribeTable("of an allocation is told apart:", func(ctx SpecContext, spoil func(*metal.WorkerRequest), kind metal.Kind, code gardencorev1beta1.ErrorCode) {
		sim.AddSize(metalsim.Size{ID: "sold-out"})
		sim.AddSize(metalsim.Size{ID: "picky", UnsupportedImages: []string{fixture.Image}})
		sim.AddSize(metalsim.Size{ID: "diskless", NoDefaultLayout: true})
		request := workerRequest("node")
		spoil(&request)
		expect(errorOf(api.AllocateWorker(ctx, testCluster(), request)), kind, code)
	},
		Entry("no free machine", func(r *metal.WorkerRequest) { r.Size = "sold-out" }, metal.NoFreeMachine, depleted),
		Entry("an unknown size", func(r *metal.WorkerRequest) { r.Size = "unknown" }, metal.InvalidRequest, configuration),
		Entry("an unknown image", func(r *metal.WorkerRequest) { r.Image = "unknown-1.0" }, metal.InvalidRequest, configuration),
		Entry("an image that does not fit the size", func(r *metal.WorkerRequest) { r.Size = "picky" }, metal.InvalidRequest, configuration),
		Entry("no filesystem layout", func(r *metal.WorkerRequest) { r.Size = "diskless" }, metal.InvalidRequest, configuration),
		Entry("a bad SSH key", func(r *metal.WorkerRequest) { r.SSHKeys = []string{"x"} }, metal.InvalidRequest, configuration),
		Entry("an unknown network", func(r *metal.WorkerRequest) { r.NetworkID = "unknown" }, metal.NotFound, configuration),
	)

	It("is told apart in the words of another program that uses metal-go", func() {
		sim.Inject(metalsim.Fault{Effect: metalsim.Error(422, "no machine available")})
		_, err := sim.Client().Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams(), nil)
		Expect(util.DetermineErrorCodes(errors.New("could not create: "+err.Error()), metal.KnownCodes())).To(ConsistOf(depleted))
		Expect(util.DetermineErrorCodes(errors.New("no machine available for the quota"), metal.KnownCodes())).To(BeEmpty())
	})

	It("tells a full partition", func(ctx SpecContext) {
		Expect(sim.AddPartition(metalsim.Partition{ID: "tiny", IPv4Prefix: "10.200.0.0/22", IPv4ChildLength: 23})).To(Succeed())
		cluster := testCluster()
		cluster.PartitionID = "tiny"
		for range 2 {
			Expect(errorOf(api.AllocateNodeNetwork(ctx, cluster, "web"))).To(Succeed())
		}
		expect(errorOf(api.AllocateNodeNetwork(ctx, cluster, "web")), metal.NoFreePrefix, depleted)
	})

	DescribeTable("is read from the reply:", func(ctx SpecContext, effect metalsim.Effect, kind metal.Kind, code gardencorev1beta1.ErrorCode, message string) {
		sim.Inject(metalsim.Fault{Effect: effect})
		expect(errorOf(api.AllocateWorker(ctx, testCluster(), workerRequest("node"))), kind, code, message)
	},
		Entry("quota", metalsim.Error(422, "project quota for machines reached max:3"), metal.QuotaExceeded, gardencorev1beta1.ErrorInfraQuotaExceeded, "max:3"),
		Entry("no IP", metalsim.Error(500, "no ips left in network"), metal.NoFreeIP, depleted, "HTTP 500"),
		Entry("a database outage", metalsim.Error(422, "rethinkdb: connection refused"), metal.Unavailable, retryable, "rethinkdb"),
		Entry("a busy partition", metalsim.Error(422, "too many parallel machine allocations"), metal.Unavailable, retryable, "parallel"),
		Entry("colliding writes", metalsim.Error(409, "changed from another, please retry"), metal.Unavailable, retryable, "HTTP 409"),
		Entry("a clock that is off", metalsim.Error(403, "the timestamp is too old"), metal.Unavailable, retryable, "too old"),
		Entry("an HTML 502", metalsim.RawReply(http.StatusBadGateway, "text/html", "<h1>Bad</h1>"), metal.Unavailable, retryable, "HTTP 502"),
		Entry("an unknown content type", metalsim.RawReply(http.StatusServiceUnavailable, "image/png", "x"), metal.Unavailable, retryable, "HTTP 503"),
		Entry("an empty error", metalsim.RawReply(http.StatusGatewayTimeout, "", ""), metal.Unavailable, retryable, "HTTP 504"),
		Entry("throttling", metalsim.RawReply(http.StatusTooManyRequests, "text/plain", "slow down"), metal.Unavailable, retryable, "HTTP 429"),
		Entry("an entity without an ID", metalsim.RawReply(http.StatusOK, "application/json", "{}"), metal.Unavailable, retryable, "incomplete"),
		Entry("a lost reply", metalsim.LoseReply(), metal.Unavailable, retryable, "allocateMachine"),
	)
})
