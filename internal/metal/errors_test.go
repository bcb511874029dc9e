package metal_test

import (
	"errors"
	"net/http"
	"strings"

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

		closed  = "rethinkdb: the connection is closed"
		noChild = "cannot allocate free child prefix in ipam: error creating new prefix from:10.0.0.0/14 in ipam: "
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
		Expect(metal.CodesOf(errors.New(err.Error()))).To(ConsistOf(code), "the code must survive as text")
	}

	DescribeTable("of the credentials is classified:", func(ctx SpecContext, key, value string, kind metal.Kind, code gardencorev1beta1.ErrorCode, message string) {
		sim.AddToken("viewer", metalsim.RoleView)
		sim.AddForeignToken("foreigner", "other-tenant")
		_, err := connect(sim.URL(), map[string][]byte{key: []byte(value)}).AllocateNodeNetwork(ctx, testOwner(), "web")
		expect(err, kind, code, "HTTP 403", message)
	},
		Entry("a wrong key", "metalAPIHMac", "guess", metal.WrongCredentials, unauthenticated, "Wrong HMAC"),
		Entry("a key saved with a line break", "metalAPIHMac", fixture.HMAC+"\n", metal.WrongCredentials, unauthenticated, "line break"),
		Entry("an unknown token", "metalAPIKey", "guess", metal.WrongCredentials, unauthenticated, ""),
		Entry("a missing role", "metalAPIKey", "viewer", metal.MissingRole, unauthorized, "not member"),
		Entry("another tenant's token", "metalAPIKey", "foreigner", metal.MissingRole, unauthorized, "other-tenant"),
	)

	DescribeTable("of an allocation is classified:", func(ctx SpecContext, edit func(*metal.WorkerRequest), kind metal.Kind, code gardencorev1beta1.ErrorCode) {
		sim.AddSize(metalsim.Size{ID: "sold-out"})
		sim.AddSize(metalsim.Size{ID: "picky", UnsupportedImages: []string{fixture.Image}})
		sim.AddSize(metalsim.Size{ID: "diskless", NoDefaultLayout: true})
		sim.AddSize(metalsim.Size{ID: "nvme", LayoutDisk: metalsim.Disk{Device: "/dev/nvme0n1"}})
		Expect(sim.AddMachines(fixture.Partition, "nvme", 1)).To(Succeed())
		Expect(sim.AddImage(metalsim.Image{ID: "debian-13.0"})).To(Succeed())
		Expect(sim.AddNetwork(metalsim.Network{ID: "foreign", Private: true, ProjectID: fixture.OtherProject, PartitionID: fixture.Partition})).To(Succeed())
		request := workerRequest("node")
		edit(&request)
		expect(errorOf(api.AllocateWorker(ctx, testOwner(), request)), kind, code)
	},
		Entry("no free machine", func(r *metal.WorkerRequest) { r.Size = "sold-out" }, metal.NoFreeMachine, depleted),
		Entry("an unknown size", func(r *metal.WorkerRequest) { r.Size = "unknown" }, metal.InvalidRequest, configuration),
		Entry("an unknown image", func(r *metal.WorkerRequest) { r.Image = "unknown-1.0" }, metal.InvalidRequest, configuration),
		Entry("an image that does not fit the size", func(r *metal.WorkerRequest) { r.Size = "picky" }, metal.InvalidRequest, configuration),
		Entry("a constrained image without a patch level", func(r *metal.WorkerRequest) { r.Size, r.Image = "picky", "debian-13.0" }, metal.InvalidRequest, configuration),
		Entry("an unknown size whose name sounds like an outage", func(r *metal.WorkerRequest) { r.Size = "database" }, metal.InvalidRequest, configuration),
		Entry("a layout for another disk", func(r *metal.WorkerRequest) { r.Size = "nvme" }, metal.InvalidRequest, configuration),
		Entry("no private network", func(r *metal.WorkerRequest) { r.Network = fixture.Internet }, metal.InvalidRequest, configuration),
		Entry("another project's network", func(r *metal.WorkerRequest) { r.Network = "foreign" }, metal.InvalidRequest, configuration),
		Entry("no filesystem layout", func(r *metal.WorkerRequest) { r.Size = "diskless" }, metal.InvalidRequest, configuration),
		Entry("a bad SSH key", func(r *metal.WorkerRequest) { r.SSHKeys = []string{"x"} }, metal.InvalidRequest, configuration),
		Entry("an unknown network", func(r *metal.WorkerRequest) { r.Network = "unknown" }, metal.NotFound, configuration),
	)

	It("is classified in the words of another program that uses metal-go", func() {
		sim.Inject(metalsim.Fault{Effect: metalsim.Error(422, "no machine available")})
		_, err := sim.Client().Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams(), nil)
		Expect(metal.CodesOf(errors.New("could not create: " + err.Error()))).To(ConsistOf(depleted))
		Expect(metal.CodesOf(errors.New("no machine available for the quota"))).To(BeEmpty())
	})

	It("is classified by its own words where another program lists several", func() {
		var messages []string
		for _, message := range []string{"no machine available", "cannot list images from database: " + closed} {
			sim.Inject(metalsim.Fault{Times: 1, Effect: metalsim.Error(422, message)})
			_, err := sim.Client().Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams(), nil)
			messages = append(messages, err.Error())
		}
		Expect(metal.CodesOf(errors.New(strings.Join(messages, ", ")))).To(ConsistOf(depleted, retryable))
	})

	It("is classified in the words of a program with an older metal-go", func() {
		const prefix = "[POST /v1/machine/allocate][400] allocateMachine default  "
		Expect(metal.Mentions(prefix+"cannot list images from database: "+closed+" (400)", metal.Unavailable)).To(BeTrue())
		Expect(metal.Mentions(prefix+`size:c1 not found err:NotFound no size with id "c1" found (400)`, metal.InvalidRequest)).To(BeTrue())
	})

	// The messages are those of metal-api v0.44 and the services behind it.
	DescribeTableSubtree("that metal-api words as", func(status int, message string, kind metal.Kind, code gardencorev1beta1.ErrorCode) {
		BeforeEach(func() { sim.Inject(metalsim.Fault{Effect: metalsim.Error(status, message)}) })

		It("is classified", func(ctx SpecContext) {
			expect(errorOf(api.AllocateWorker(ctx, testOwner(), workerRequest("node"))), kind, code)
		})

		It("is classified when firewall-controller-manager passes it on", func() {
			_, err := sim.Client().Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams(), nil)
			Expect(metal.CodesOf(errors.New("could not create: " + err.Error()))).To(ConsistOf(code))
		})
	},
		Entry("a broken image constraint", 422, "versionconstraint >>1 is invalid improper constraint: >>1", metal.InvalidRequest, configuration),
		Entry("a broken image version", 422, "version of image is invalid Invalid Semantic Version", metal.InvalidRequest, configuration),
		Entry("a token without an email address", 422, "creator should be specified", metal.InvalidRequest, configuration),
		Entry("two underlays", 422, "unable to gather networks:more than one underlay network in partition a in the database, which should not be the case",
			metal.InvalidRequest, configuration),
		Entry("two super networks", 422, "more than one network exists", metal.InvalidRequest, configuration),
		Entry("a network without prefixes", 422, "unable to make networks:given network internet does not have prefixes configured", metal.InvalidRequest, configuration),
		Entry("a super network without a child length", 500, "supernetwork super has no defaultchildprefixlength specified", metal.InvalidRequest, configuration),
		Entry("a child length that cannot be cut", 422, noChild+"invalid_argument: given length:14 must be greater than prefix length:14", metal.InvalidRequest, configuration),
		Entry("a super network with IPs", 422, noChild+"invalid_argument: prefix 10.0.0.0/14 has ips, acquire child prefix not possible", metal.InvalidRequest, configuration),
		Entry("a super network without a usable prefix", 422, "cannot allocate free child prefix in one of the given parent prefixes in ipam: [2001:db8::/48]",
			metal.NoFreePrefix, depleted),
		Entry("one full and one unfit prefix of the super network", 422,
			noChild+"invalid_argument: given length:22 must be greater than prefix length:24\n"+
				"error creating new prefix from:10.4.0.0/14 in ipam: invalid_argument: no prefix found in 10.4.0.0/14 with length:22", metal.NoFreePrefix, depleted),
		Entry("no VRF left", 500, "could not acquire a vrf: Internal acquisition of a value failed for exhausted pool", metal.NoFreePrefix, depleted),
		Entry("an IP that a machine still has", 400, "ip with machine scope can not be deleted", metal.InUse, retryable),

		Entry("an outage while it lists the images", 400, "cannot list images from database: "+closed, metal.Unavailable, retryable),
		Entry("an outage while it reads the images", 400, "cannot fetch all entities: EOF", metal.Unavailable, retryable),
		Entry("an outage while it looks up the size", 400, `size:c1 not found err:cannot find size with id "c1" in database: `+closed, metal.Unavailable, retryable),
		Entry("an outage while it reads the size", 400, "size:c1 not found err:more than one size with same id exists: EOF", metal.Unavailable, retryable),
		Entry("an outage behind a long ID", 400, "size:"+strings.Repeat("x", 600)+" not found err:cannot find size in database: "+closed, metal.Unavailable, retryable),
		Entry("a request that broke off", 400, "unexpected EOF", metal.Unavailable, retryable),
		Entry("an outage while it gathers the networks", 422, "unable to gather networks:partition has no private super network: cannot search networks in database: "+closed,
			metal.Unavailable, retryable),
		Entry("an outage at an ID that sounds like a refusal", 422, `cannot find network with id "ssh-quota" in database: `+closed, metal.Unavailable, retryable),
		Entry("an unreachable IPAM", 422, noChild+"unavailable: dial tcp 192.0.2.1:9090: connect: connection refused", metal.Unavailable, retryable),
		Entry("an outage behind IPAM", 422, noChild+"invalid_argument: NotFound: unable to find prefix for cidr:10.0.0.0/14 error:driver: bad connection",
			metal.Unavailable, retryable),
		Entry("an overloaded masterdata-api", 422, "rpc error: code = ResourceExhausted desc = quota of streams", metal.Unavailable, retryable),
		Entry("an outage at one prefix of the super network, beside an unfit one", 422,
			noChild+"invalid_argument: given length:22 must be greater than prefix length:24\n"+
				"error creating new prefix from:10.4.0.0/14 in ipam: deadline_exceeded: no reply", metal.Unavailable, retryable),
		Entry("an issuer of tokens that gives no keys", 403, "failed to verify signature: fetching keys oidc: get keys failed: 503", metal.Unavailable, retryable),
		Entry("an unreachable issuer of tokens", 403, "cannot fetch dex keys from https://dex.example.com/keys: status 503", metal.Unavailable, retryable),
	)

	It("is classified by its whole message, of which it keeps the start", func(ctx SpecContext) {
		sim.Inject(metalsim.Fault{Effect: metalsim.Error(422, "given size:"+strings.Repeat("x", 600)+" does violate image constraint:debian >=13")})
		err := errorOf(api.AllocateWorker(ctx, testOwner(), workerRequest("node")))
		expect(err, metal.InvalidRequest, configuration, "given size:")
		Expect(err).To(HaveField("Message", HaveLen(500)))
	})

	It("says what counts against a quota", func(ctx SpecContext) {
		sim.Inject(metalsim.Fault{Effect: metalsim.Error(422, "project quota for machines reached max:3")})
		expect(errorOf(api.AllocateWorker(ctx, testOwner(), workerRequest("node"))), metal.QuotaExceeded, gardencorev1beta1.ErrorInfraQuotaExceeded,
			"max:3", "counts only the project's firewalls")

		_, err := sim.Client().Firewall().AllocateFirewall(firewall.NewAllocateFirewallParams(), nil)
		Expect(metal.WithAdvice(err.Error())).To(ContainSubstring("counts only the project's firewalls"))
		Expect(metal.WithAdvice("no quota in this.")).To(Equal("no quota in this."))
	})

	It("reports a full partition", func(ctx SpecContext) {
		Expect(sim.AddPartition(metalsim.Partition{ID: "tiny", IPv4Prefix: "10.200.0.0/22", IPv4ChildLength: 23})).To(Succeed())
		owner := testOwner()
		owner.PartitionID = "tiny"
		for range 2 {
			Expect(errorOf(api.AllocateNodeNetwork(ctx, owner, "web"))).To(Succeed())
		}
		expect(errorOf(api.AllocateNodeNetwork(ctx, owner, "web")), metal.NoFreePrefix, depleted)
	})

	DescribeTable("is read from the reply:", func(ctx SpecContext, effect metalsim.Effect, kind metal.Kind, code gardencorev1beta1.ErrorCode, message string) {
		sim.Inject(metalsim.Fault{Effect: effect})
		expect(errorOf(api.AllocateWorker(ctx, testOwner(), workerRequest("node"))), kind, code, message)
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
		Entry("a gateway's 404 that resembles metal-api's", metalsim.RawReply(http.StatusNotFound, "application/json", `{"statusCode": 404, "message": "no route"}`),
			metal.NotMetalAPI, gardencorev1beta1.ErrorRetryableConfigurationProblem, "HTTP 404"),
		Entry("a refusal as a plain object", metalsim.RawReply(http.StatusUnprocessableEntity, "application/json", `{"statuscode": 422, "message": "no machine available"}`),
			metal.NoFreeMachine, depleted, "no machine available"),
		Entry("a 404 as a plain object", metalsim.RawReply(http.StatusNotFound, "application/json", `{"statuscode": 404, "message": "no network with id"}`),
			metal.NotFound, configuration, "no network with id"),
		Entry("a gateway's 404 with only a message", metalsim.RawReply(http.StatusNotFound, "application/json", `{"message": "no route"}`),
			metal.NotMetalAPI, gardencorev1beta1.ErrorRetryableConfigurationProblem, "HTTP 404"),
		Entry("an entity without an ID", metalsim.RawReply(http.StatusOK, "application/json", "{}"), metal.Unavailable, retryable, "incomplete"),
		Entry("a lost reply", metalsim.LoseReply(), metal.Unavailable, retryable, "allocateMachine"),
	)
})
