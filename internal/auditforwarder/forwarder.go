// Package auditforwarder is an API server's audit webhook. It hands each batch of events to its outputs, and keeps none.
package auditforwarder

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/cert"
)

const (
	// CommandName is the subcommand that runs it.
	CommandName = "audit-forwarder"
	// Port is the default port for the API server.
	Port = 8443
	// MetricsPort is the default port for /metrics and /healthz.
	MetricsPort = 8080

	maxConnections = 256
	memoryLimit    = 48 << 20
)

// Role is the audit-forwarder role. Call AddFlags, Complete and Run, in that order.
type Role struct {
	address, metricsAddress                            string
	configFile, certificateFile, keyFile, clientCAFile string
	timeout, ackTimeout                                time.Duration

	log     slog.Handler
	tls     *tls.Config
	handler *handler
	pollers []*ackPoller
}

// New returns a Role that logs JSON to standard error, as standard output is for events.
func New() *Role {
	return &Role{log: slog.NewJSONHandler(os.Stderr, nil)}
}

// AddFlags adds the role's flags.
func (r *Role) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.address, "bind-address", fmt.Sprintf(":%d", Port), "Where to take events.")
	flags.StringVar(&r.metricsAddress, "metrics-bind-address", fmt.Sprintf(":%d", MetricsPort), "Where to serve /metrics and /healthz.")
	flags.StringVar(&r.configFile, "config-file", "", "Path of the list of outputs that the provider writes (required).")
	flags.StringVar(&r.certificateFile, "tls-cert-file", "", "Path of the server certificate (required).")
	flags.StringVar(&r.keyFile, "tls-private-key-file", "", "Path of its key (required).")
	flags.StringVar(&r.clientCAFile, "client-ca-file", "", "Path of the CAs whose clients may send events (required).")
	flags.DurationVar(&r.timeout, "delivery-timeout", 20*time.Second, "How long a batch may take. The API server waits for 30s.")
	flags.DurationVar(&r.ackTimeout, "splunk-ack-timeout", 5*time.Minute, "How long Splunk may take to confirm a request before it is sent again.")
}

// Complete checks the flags and reads the files.
func (r *Role) Complete() error {
	if r.configFile == "" || r.certificateFile == "" || r.keyFile == "" || r.clientCAFile == "" {
		return errors.New("--config-file, --tls-cert-file, --tls-private-key-file and --client-ca-file are required")
	}
	if r.timeout <= 0 || r.ackTimeout <= 0 {
		return errors.New("--delivery-timeout and --splunk-ack-timeout must be positive")
	}
	certificate, err := tls.LoadX509KeyPair(r.certificateFile, r.keyFile)
	if err != nil {
		return fmt.Errorf("--tls-cert-file and --tls-private-key-file: %w", err)
	}
	clientCAs, err := cert.NewPool(r.clientCAFile)
	if err != nil {
		return fmt.Errorf("--client-ca-file: %w", err)
	}
	r.tls = &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clientCAs}

	outputs, err := loadOutputs(r.configFile)
	if err != nil {
		return fmt.Errorf("--config-file: %w", err)
	}
	r.handler = newHandler(r.Logger(), outputs, r.timeout)
	for name, output := range outputs {
		if collector, ok := output.(*splunk); ok {
			results := r.handler.metrics.acknowledgments.MustCurryWith(prometheus.Labels{"output": name})
			r.pollers = append(r.pollers, newAckPoller(r.Logger().WithValues("output", name), collector, results, r.ackTimeout))
		}
	}
	return nil
}

// Logger returns the role's logger.
func (r *Role) Logger() logr.Logger {
	return logr.FromSlogHandler(r.log)
}

// Run serves until the context ends, and then finishes the batches that it has.
func (r *Role) Run(ctx context.Context) error {
	debug.SetMemoryLimit(memoryLimit)
	events, err := (&net.ListenConfig{}).Listen(ctx, "tcp", r.address)
	if err != nil {
		return err
	}
	metrics, err := (&net.ListenConfig{}).Listen(ctx, "tcp", r.metricsAddress)
	if err != nil {
		return errors.Join(err, events.Close())
	}
	r.Logger().Info("Listening", "address", events.Addr().String())

	group, ctx := errgroup.WithContext(ctx)
	// The pollers outlast the last batch.
	polling, stopPolling := context.WithCancel(context.WithoutCancel(ctx))
	defer stopPolling()
	for _, poller := range r.pollers {
		group.Go(func() error { poller.run(polling); return nil })
	}
	// This listener offers no HTTP/2, whose streams would buffer bodies before the handler has made room for them.
	group.Go(func() error {
		defer stopPolling()
		return r.serve(ctx, tls.NewListener(netutil.LimitListener(events, maxConnections), r.tls), r.handler)
	})
	group.Go(func() error { return r.serve(ctx, metrics, r.handler.metrics.handler()) })
	return group.Wait()
}

func (r *Role) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       r.timeout,
		IdleTimeout:       30 * time.Second,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(r.log, slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.timeout+5*time.Second)
		defer cancel()
		return server.Shutdown(ctx)
	}
}
