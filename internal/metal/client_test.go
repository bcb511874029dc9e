package metal_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

func testOwner() metal.Owner {
	return metal.Owner{ID: fixture.ClusterID, ProjectID: fixture.Project, PartitionID: fixture.Partition}
}

func connect(endpoint string, secretData map[string][]byte) *metal.Client {
	GinkgoHelper()
	api, err := metal.NewConnector(metal.DefaultTimeout).Connect(endpoint, secretData)
	Expect(err).NotTo(HaveOccurred())
	return api
}

func workerRequest(name string) metal.WorkerRequest {
	return metal.WorkerRequest{Name: name, ProviderSpec: machineclass.ProviderSpec{
		Size: fixture.Size, Image: fixture.Image, Network: fixture.NodeNetwork, Tags: []string{testOwner().Tag()},
	}}
}

func serve(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	DeferCleanup(server.Close)
	return server
}

type call func(context.Context, *metal.Client) error

func errorOf[T any](_ T, err error) error { return err }

// everyCall has an entry for each method of the client.
func everyCall() []TableEntry {
	owner, address := testOwner(), netip.MustParseAddr("192.0.2.1")
	calls := map[string]call{
		"Network":       func(ctx context.Context, c *metal.Client) error { return errorOf(c.Network(ctx, "n")) },
		"OwnedNetworks": func(ctx context.Context, c *metal.Client) error { return errorOf(c.OwnedNetworks(ctx, owner)) },
		"NodeNetwork": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.NodeNetwork(ctx, owner, netip.MustParsePrefix("10.0.0.0/22")))
		},
		"AllocateNodeNetwork": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.AllocateNodeNetwork(ctx, owner, "n"))
		},
		"FreeNetwork": func(ctx context.Context, c *metal.Client) error { return errorOf(c.FreeNetwork(ctx, "n")) },
		"IP":          func(ctx context.Context, c *metal.Client) error { return errorOf(c.IP(ctx, address)) },
		"OwnedIPs":    func(ctx context.Context, c *metal.Client) error { return errorOf(c.OwnedIPs(ctx, owner)) },
		"TaggedIPs":   func(ctx context.Context, c *metal.Client) error { return errorOf(c.TaggedIPs(ctx, owner, "t")) },
		"SetIPTags": func(ctx context.Context, c *metal.Client) error {
			return c.SetIPTags(ctx, metal.IP{Address: address}, nil)
		},
		"FreeIP": func(ctx context.Context, c *metal.Client) error { return c.FreeIP(ctx, address) },
		"Capacity": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.Capacity(ctx, owner.PartitionID, "s", owner.ProjectID))
		},
		"UnusedReservations": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.UnusedReservations(ctx, owner.PartitionID, "s"))
		},
		"Workers":    func(ctx context.Context, c *metal.Client) error { return errorOf(c.Workers(ctx, owner)) },
		"Firewalls":  func(ctx context.Context, c *metal.Client) error { return errorOf(c.Firewalls(ctx, owner)) },
		"Issues":     func(ctx context.Context, c *metal.Client) error { return errorOf(c.Issues(ctx, owner)) },
		"ProjectIPs": func(ctx context.Context, c *metal.Client) error { return errorOf(c.ProjectIPs(ctx, "p")) },
		"ProjectMachines": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.ProjectMachines(ctx, "p"))
		},
		"FirewallsOfNetwork": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.FirewallsOfNetwork(ctx, owner, "n"))
		},
		"WorkersNamed": func(ctx context.Context, c *metal.Client) error { return errorOf(c.WorkersNamed(ctx, owner, "w")) },
		"AllocateWorker": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.AllocateWorker(ctx, owner, workerRequest("w")))
		},
		"TryWorker": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.TryWorker(ctx, owner.PartitionID, "s", "i-1.0", ""))
		},
		"CheckInstallation": func(ctx context.Context, c *metal.Client) error { return c.CheckInstallation(ctx, owner) },
		"Worker": func(ctx context.Context, c *metal.Client) error {
			_, _, err := c.Worker(ctx, owner, "id", "w")
			return err
		},
		"PowerCycleWorker": func(ctx context.Context, c *metal.Client) error {
			return c.PowerCycleWorker(ctx, owner, "id", "w", 0, func() error { return nil })
		},
		"RelabelWorker": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.RelabelWorker(ctx, owner, "id", "w", metal.LabelEdit{}))
		},
		"FreeFirewall": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.FreeFirewall(ctx, owner, "id", "f"))
		},
		"FreeWorker": func(ctx context.Context, c *metal.Client) error {
			return errorOf(c.FreeWorker(ctx, owner, "id", "w"))
		},
		"Holdings":        func(ctx context.Context, c *metal.Client) error { return errorOf(c.Holdings(ctx)) },
		"Images":          func(ctx context.Context, c *metal.Client) error { return errorOf(c.Images(ctx)) },
		"Inventory":       func(ctx context.Context, c *metal.Client) error { return errorOf(c.Inventory(ctx)) },
		"CheckProject":    func(ctx context.Context, c *metal.Client) error { return c.CheckProject(ctx, "p") },
		"CheckPartition":  func(ctx context.Context, c *metal.Client) error { return c.CheckPartition(ctx, "p") },
		"CheckSize":       func(ctx context.Context, c *metal.Client) error { return c.CheckSize(ctx, "s") },
		"IsFirewallImage": func(ctx context.Context, c *metal.Client) error { return errorOf(c.IsFirewallImage(ctx, "i-1.0")) },
	}
	var entries []TableEntry
	for method := range reflect.TypeFor[*metal.Client]().Methods() {
		if method.Name != "LockIP" { // It makes no call.
			entries = append(entries, Entry(method.Name, calls[method.Name]))
		}
	}
	return entries
}

var _ = Describe("The client", func() {
	var (
		sim *metalsim.Simulator
		api *metal.Client
	)
	BeforeEach(func() {
		sim = fixture.StartMetal()
		api = connect(sim.URL(), fixture.Credentials())
	})

	DescribeTableSubtree("on every call", func(do call) {
		It("gives up after its timeout", func(ctx SpecContext) {
			sim.Inject(metalsim.Fault{Effect: metalsim.Hang()})
			impatient, err := metal.NewConnector(20*time.Millisecond).Connect(sim.URL(), fixture.Credentials())
			Expect(err).NotTo(HaveOccurred())
			Expect(do(ctx, impatient)).To(And(fixture.FailWith(gardencorev1beta1.ErrorRetryableInfraDependencies), MatchError(context.DeadlineExceeded)))
		})

		It("stops with its context", func(ctx SpecContext) {
			cancelled, cancel := context.WithCancel(ctx)
			cancel()
			Expect(do(cancelled, api)).To(MatchError(context.Canceled))
		})

		It("never takes a wrong base path for a missing resource", func(ctx SpecContext) {
			err := do(ctx, connect(sim.URL()+"/wrong", fixture.Credentials()))
			Expect(err).To(fixture.BeAConfigurationProblem("wrong base path"))
			Expect(metal.Is(err, metal.NotFound)).To(BeFalse())
		})

		It("never takes a proxy's 404 for a missing resource", func(ctx SpecContext) {
			sim.Inject(metalsim.Fault{Effect: metalsim.RawReply(http.StatusNotFound, "text/html", "<h1>404 Not Found</h1>")})
			Expect(do(ctx, api)).To(fixture.FailWith(gardencorev1beta1.ErrorRetryableConfigurationProblem, "HTTP 404"))
		})

		DescribeTable("takes no success from", func(ctx SpecContext, contentType, body string) {
			sim.Inject(metalsim.Fault{Effect: metalsim.RawReply(http.StatusOK, contentType, body)})
			Expect(do(ctx, api)).To(fixture.FailWith(gardencorev1beta1.ErrorRetryableInfraDependencies, "HTTP 200"))
		},
			Entry("an empty body", "application/json", ""),
			Entry("a login page", "text/html", "<h1>Sign in</h1>"),
		)
	}, everyCall())

	It("counts what is left of each reservation, in the partition that was asked for", func(ctx SpecContext) {
		sim.Inject(metalsim.Fault{Effect: metalsim.RawReply(http.StatusOK, "application/json", `[
			{"projectid": "p", "partitionid": "here", "amount": 5, "usedamount": 3},
			{"projectid": "p", "partitionid": "elsewhere", "amount": 5, "usedamount": 0},
			{"projectid": "p", "partitionid": "here", "amount": 4, "usedamount": 3}]`)})
		Expect(api.UnusedReservations(ctx, "here", "s")).To(Equal(map[string][]int{"p": {2, 1}}))
	})

	It("signs in with a token", func(ctx SpecContext) {
		sim.AddToken("a-token", metalsim.RoleEdit)
		Expect(connect(sim.URL(), map[string][]byte{"metalAPIKey": []byte("a-token\n"), "metalAPIHMac": nil}).CheckProject(ctx, fixture.Project)).To(Succeed())
	})

	It("accepts an endpoint with a trailing slash", func(ctx SpecContext) {
		Expect(connect(sim.URL()+"/", fixture.Credentials()).CheckProject(ctx, fixture.Project)).To(Succeed())
	})

	DescribeTable("refuses to connect with", func(endpoint string, secretData map[string][]byte, message string) {
		_, err := metal.NewConnector(time.Second).Connect(endpoint, secretData)
		Expect(err).To(fixture.BeAConfigurationProblem(message))
	},
		Entry("no credentials", "https://example.com", nil, "exactly one of metalAPIHMac and metalAPIKey"),
		Entry("both credentials", "https://example.com", map[string][]byte{"metalAPIHMac": []byte("a"), "metalAPIKey": []byte("b")}, "exactly one"),
		Entry("no endpoint", "", fixture.Credentials(), "must have the form"),
		Entry("no scheme", "example.com/metal", fixture.Credentials(), "must have the form"),
	)

	It("does not quote a malformed endpoint that may hold a password", func() {
		Expect(metal.NewConnector(time.Second).Connect("user:s3cret@example.com/metal", fixture.Credentials())).Error().To(
			And(fixture.BeAConfigurationProblem("must have the form"), Not(MatchError(ContainSubstring("s3cret")))))
	})

	It("shares its connections among the clients of a connector", func(ctx SpecContext) {
		var connections atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, "[]")
		}))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.Start()
		DeferCleanup(server.Close)

		connector := metal.NewConnector(metal.DefaultTimeout)
		for range 10 {
			api, err := connector.Connect(server.URL, fixture.Credentials())
			Expect(err).NotTo(HaveOccurred())
			Expect(api.Workers(ctx, testOwner())).To(BeEmpty())
		}
		// net/http drops a connection if the goroutine that wrote the request takes over 50 ms to say so.
		Expect(connections.Load()).To(BeNumerically("<=", 5))
	})

	It("does not follow a redirect that turns a free into a read", func(ctx SpecContext) {
		server := serve(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, sim.URL()+"/v1/health", http.StatusMovedPermanently)
		})
		Expect(connect(server.URL, fixture.Credentials()).FreeIP(ctx, netip.MustParseAddr("192.0.2.1"))).To(MatchError(ContainSubstring("HTTP 301")))
		Expect(sim.Count(metalsim.CheckHealth)).To(BeZero())
	})

	It("follows a redirect that keeps the request", func(ctx SpecContext) {
		server := serve(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, sim.URL()+"/v1/machine/find", http.StatusPermanentRedirect)
		})
		Expect(connect(server.URL, fixture.Credentials()).Workers(ctx, testOwner())).To(BeEmpty())
	})

	It("keeps the credentials out of errors, also when a proxy echoes them", func(ctx SpecContext) {
		server := serve(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "bad header "+r.Header.Get("Authorization"), http.StatusBadGateway)
		})
		err := connect(server.URL, map[string][]byte{"metalAPIKey": []byte("s3cret")}).CheckSize(ctx, fixture.Size)
		Expect(err).To(MatchError(And(ContainSubstring("HTTP 502"), Not(ContainSubstring("s3cret")))))
	})

	It("dumps no request when DEBUG is set", func(ctx SpecContext) {
		GinkgoT().Setenv("DEBUG", "1")
		captured, err := os.Create(filepath.Join(GinkgoT().TempDir(), "stderr"))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(captured.Close)
		DeferCleanup(func(original *os.File) { os.Stderr = original }, os.Stderr)
		os.Stderr = captured

		Expect(connect(sim.URL(), fixture.Credentials()).CheckSize(ctx, fixture.Size)).To(Succeed())
		Expect(os.ReadFile(captured.Name())).To(BeEmpty())
	})

	DescribeTable("never searches with an empty", func(ctx SpecContext, owner metal.Owner) {
		Expect([]error{
			errorOf(api.OwnedNetworks(ctx, owner)),
			errorOf(api.NodeNetwork(ctx, owner, netip.MustParsePrefix("10.0.0.0/22"))),
			errorOf(api.TaggedIPs(ctx, owner, owner.EgressTag())),
			errorOf(api.OwnedIPs(ctx, owner)),
			errorOf(api.Workers(ctx, owner)),
			errorOf(api.WorkersNamed(ctx, testOwner(), "")),
			errorOf(api.FreeNetwork(ctx, "")),
			errorOf(api.Network(ctx, "")),
		}).To(HaveEach(fixture.BeAConfigurationProblem("empty")))
		Expect(sim.Calls()).To(BeEmpty())
	},
		Entry("cluster ID", metal.Owner{ProjectID: fixture.Project, PartitionID: fixture.Partition}),
		Entry("project", metal.Owner{ID: fixture.ClusterID, PartitionID: fixture.Partition}),
		Entry("partition", metal.Owner{ID: fixture.ClusterID, ProjectID: fixture.Project}),
	)
})
