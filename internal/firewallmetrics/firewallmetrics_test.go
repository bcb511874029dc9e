package firewallmetrics_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/firewallmetrics"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/exporters"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestFirewallMetrics(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Firewall metrics")
}

func firewallsAt(ips ...string) *firewallmetrics.Firewalls {
	firewalls := firewallmetrics.NewFirewalls(netip.MustParsePrefix("10.0.0.0/22"))
	for _, ip := range ips {
		firewalls.Observe(ip)
	}
	return firewalls
}

// scrape lets the loopback server that serverFor returns answer for each firewall.
func scrape(firewalls *firewallmetrics.Firewalls, serverFor func(ip string) *httptest.Server) map[string]float64 {
	transport := &http.Transport{Proxy: func(request *http.Request) (*url.URL, error) { return url.Parse(serverFor(request.URL.Hostname()).URL) }}
	defer transport.CloseIdleConnections()
	registry := prometheus.NewRegistry()
	registry.MustRegister(firewallmetrics.Collector{Log: GinkgoLogr, Transport: transport, Firewalls: firewalls})
	return fixture.Scrape(registry, "metal_firewall_")
}

var _ = Describe("The relay", func() {
	var healthy *httptest.Server
	allHealthy := func(string) *httptest.Server { return healthy }
	BeforeEach(func() { healthy = exporters.Firewalls() })

	It("serves the sums of a firewall's series under names of its own, and nothing else", func() {
		Expect(scrape(firewallsAt("10.0.0.1"), allHealthy)).To(Equal(map[string]float64{
			`metal_firewall_addresses`: 1,
			`metal_firewall_exporter_up{exporter="node-exporter",firewall="10.0.0.1"}`:         1,
			`metal_firewall_exporter_up{exporter="nftables-exporter",firewall="10.0.0.1"}`:     1,
			`metal_firewall_cpu_seconds_total{firewall="10.0.0.1",mode="idle"}`:                90,
			`metal_firewall_cpu_seconds_total{firewall="10.0.0.1",mode="softirq"}`:             22,
			`metal_firewall_cpu_seconds_total{firewall="10.0.0.1",mode="system"}`:              8,
			`metal_firewall_load1{firewall="10.0.0.1"}`:                                        0.5,
			`metal_firewall_memory_bytes{firewall="10.0.0.1"}`:                                 32e9,
			`metal_firewall_memory_available_bytes{firewall="10.0.0.1"}`:                       24e9,
			`metal_firewall_connections{firewall="10.0.0.1"}`:                                  1200,
			`metal_firewall_connections_limit{firewall="10.0.0.1"}`:                            262144,
			`metal_firewall_receive_bytes_total{device="lan0",firewall="10.0.0.1"}`:            9000,
			`metal_firewall_receive_bytes_total{device="lan1",firewall="10.0.0.1"}`:            8000,
			`metal_firewall_transmit_bytes_total{device="lan0",firewall="10.0.0.1"}`:           7000,
			`metal_firewall_transmit_bytes_total{device="lan1",firewall="10.0.0.1"}`:           6000,
			`metal_firewall_traffic_bytes_total{direction="external_in",firewall="10.0.0.1"}`:  5000,
			`metal_firewall_traffic_bytes_total{direction="external_out",firewall="10.0.0.1"}`: 4000,
			`metal_firewall_traffic_bytes_total{direction="internal_in",firewall="10.0.0.1"}`:  300,
			`metal_firewall_traffic_bytes_total{direction="internal_out",firewall="10.0.0.1"}`: 200,
			`metal_firewall_dropped_packets_total{firewall="10.0.0.1",reason="no_policy"}`:     700,
			`metal_firewall_dropped_packets_total{firewall="10.0.0.1",reason="invalid_state"}`: 5,
			`metal_firewall_dropped_packets_total{firewall="10.0.0.1",reason="ping_flood"}`:    2,
			`metal_firewall_limited_packets_total{firewall="10.0.0.1",reason="rate_limit"}`:    3,
		}))
	})

	It("asks no address outside the node network, and still has a sample", func() {
		Expect(scrape(firewallsAt("10.0.4.1", "firewall", ""), allHealthy)).To(Equal(map[string]float64{"metal_firewall_addresses": 0}))
	})

	DescribeTable("serves one firewall while the other", func(status int, body func() string) {
		broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "http://10.0.0.1:9100/metrics")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body())
		}))
		DeferCleanup(broken.Close)
		servers := map[string]*httptest.Server{"10.0.0.1": healthy, "10.0.0.2": broken}

		Expect(scrape(firewallsAt("10.0.0.1", "10.0.0.2"), func(ip string) *httptest.Server { return servers[ip] })).To(And(
			HaveKeyWithValue(`metal_firewall_load1{firewall="10.0.0.1"}`, 0.5),
			HaveKeyWithValue(`metal_firewall_exporter_up{exporter="nftables-exporter",firewall="10.0.0.2"}`, 0.0),
			Not(HaveKey(`metal_firewall_load1{firewall="10.0.0.2"}`)),
		))
	},
		Entry("fails", http.StatusInternalServerError, func() string { return "node_load1 1\n" }),
		Entry("redirects", http.StatusFound, func() string { return "" }),
		Entry("serves no metrics", http.StatusOK, func() string { return "node_load1 1\n<html>" }),
		Entry("cannot read its rules", http.StatusOK, func() string { return "# TYPE nftables_up gauge\nnftables_up 0\n" }),
		Entry("serves too much", http.StatusOK, func() string { return "node_load1 1\n#" + strings.Repeat("x", 9<<20) + "\n" }),
	)

	It("refuses a node network that is no CIDR", func() {
		server, flags := firewallmetrics.New(io.Discard), &pflag.FlagSet{}
		server.AddFlags(flags)
		Expect(flags.Set("node-network", "10.0.0.1")).To(Succeed())
		Expect(server.Complete()).To(MatchError(`--node-network: "10.0.0.1" is not a CIDR`))
	})
})

// This is no spec, because only a plain test can have synctest's clock.
func TestFirewallsAreRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, first, second := NewWithT(t), netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2")
		firewalls := firewallsAt()
		for range 10 {
			firewalls.Observe(first.String())
			firewalls.Observe(second.String())
			time.Sleep(3 * time.Minute)
			g.Expect(firewalls.Addresses()).To(ConsistOf(first, second), "two replicas overwrite each other")
		}

		time.Sleep(8 * time.Minute)
		g.Expect(firewalls.Addresses()).To(ConsistOf(second), "the only firewall does not write again")

		for i := range 100 {
			time.Sleep(time.Second)
			firewalls.Observe(fmt.Sprint("10.0.1.", i))
		}
		g.Expect(firewalls.Addresses()).To(And(HaveLen(firewallmetrics.MaxFirewalls), ContainElement(netip.MustParseAddr("10.0.1.92"))))
	})
}
