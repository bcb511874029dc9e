// Package firewallmetrics relays the metrics of a shoot's firewalls. The shoot's Prometheus cannot scrape them itself:
// it reaches the shoot through the API server's proxy, which connects only to pods and nodes.
package firewallmetrics

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

const (
	// CommandName is the subcommand that runs the relay.
	CommandName = "firewall-metrics"
	// Port is the default port to listen on.
	Port = 8080

	// maxScrapes bounds the load that the relay's callers can put on a firewall.
	maxScrapes = 2
)

// Server is the relay. Call AddFlags, Complete and Run, in that order.
type Server struct {
	address, nodeCIDR string

	log         logr.Logger
	nodeNetwork netip.Prefix
	shoot       *corev1client.CoreV1Client
}

// New returns a Server that logs JSON to the writer.
func New(log io.Writer) *Server {
	return &Server{log: logr.FromSlogHandler(slog.NewJSONHandler(log, nil))}
}

// AddFlags adds the server's flags.
func (s *Server) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.address, "bind-address", fmt.Sprintf(":%d", Port), "Where to listen.")
	flags.StringVar(&s.nodeCIDR, "node-network", "", "The CIDR in which the firewalls have their addresses (required).")
}

// Complete checks the flags, and finds the shoot by KUBECONFIG or else by the pod's ServiceAccount.
func (s *Server) Complete() (err error) {
	if s.nodeNetwork, err = netip.ParsePrefix(s.nodeCIDR); err != nil {
		return fmt.Errorf("--node-network: %q is not a CIDR", s.nodeCIDR)
	}
	shoot, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the shoot's API server: %w", err)
	}
	// Endpoints are deprecated, but firewall-controller writes nothing else.
	shoot.WarningHandler = rest.NoWarnings{}
	s.shoot, err = corev1client.NewForConfig(shoot)
	return err
}

// Logger returns the server's logger.
func (s *Server) Logger() logr.Logger {
	return s.log
}

// Run serves until the context ends.
func (s *Server) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	firewalls := NewFirewalls(s.nodeNetwork)
	go firewalls.watch(ctx, s.shoot)

	registry := prometheus.NewRegistry()
	registry.MustRegister(Collector{Log: s.log, Transport: http.DefaultTransport, Firewalls: firewalls})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	server := &http.Server{Addr: s.address, Handler: mux, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
