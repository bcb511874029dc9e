// Package auditforwarder is an API server's audit webhook. It hands each batch of events to its outputs, and keeps none.
package auditforwarder

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/cert"
)

const (
	// CommandName is the subcommand that runs the forwarder.
	CommandName = "audit-forwarder"
	// Port is the default port for the API server.
	Port = 8443
	// MetricsPort is the default port for /metrics and /healthz.
	MetricsPort = 8080
	// MemoryLimit is the soft limit that the process should give to the Go runtime.
	MemoryLimit = 48 << 20

	maxConnections = 256
)

// Forwarder is the audit webhook. Call AddFlags, Complete and Run, in that order.
type Forwarder struct {
	address, metricsAddress                            string
	configFile, certificateFile, keyFile, clientCAFile string
	timeout, ackTimeout                                time.Duration

	stdout  io.Writer
	log     slog.Handler
	tls     *tls.Config
	handler *handler
	pollers []*ackPoller
}

// New returns a Forwarder that logs JSON to stderr. An output of the type stdout writes its events to stdout.
func New(stdout, stderr io.Writer) *Forwarder {
	return &Forwarder{stdout: stdout, log: slog.NewJSONHandler(stderr, nil)}
}

// AddFlags adds the forwarder's flags.
func (f *Forwarder) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "bind-address", fmt.Sprintf(":%d", Port), "Where to take events.")
	flags.StringVar(&f.metricsAddress, "metrics-bind-address", fmt.Sprintf(":%d", MetricsPort), "Where to serve /metrics and /healthz.")
	flags.StringVar(&f.configFile, "config-file", "", "Path of the list of outputs that the provider writes (required).")
	flags.StringVar(&f.certificateFile, "tls-cert-file", "", "Path of the server certificate (required).")
	flags.StringVar(&f.keyFile, "tls-private-key-file", "", "Path of its key (required).")
	flags.StringVar(&f.clientCAFile, "client-ca-file", "", "Path of the CAs whose clients may send events (required).")
	flags.DurationVar(&f.timeout, "delivery-timeout", 20*time.Second, "How long a batch may take. The API server waits for 30s.")
	flags.DurationVar(&f.ackTimeout, "splunk-ack-timeout", 5*time.Minute, "How long Splunk may take to confirm a request before it is sent again.")
}

// Complete checks the flags and reads the files.
func (f *Forwarder) Complete() error {
	if f.configFile == "" || f.certificateFile == "" || f.keyFile == "" || f.clientCAFile == "" {
		return errors.New("--config-file, --tls-cert-file, --tls-private-key-file and --client-ca-file are required")
	}
	if f.timeout <= 0 || f.ackTimeout <= 0 {
		return errors.New("--delivery-timeout and --splunk-ack-timeout must be positive")
	}
	certificate, err := tls.LoadX509KeyPair(f.certificateFile, f.keyFile)
	if err != nil {
		return fmt.Errorf("--tls-cert-file and --tls-private-key-file: %w", err)
	}
	clientCAs, err := cert.NewPool(f.clientCAFile)
	if err != nil {
		return fmt.Errorf("--client-ca-file: %w", err)
	}
	f.tls = &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clientCAs}

	outputs, err := loadOutputs(f.configFile, f.stdout)
	if err != nil {
		return fmt.Errorf("--config-file: %w", err)
	}
	f.handler = newHandler(f.Logger(), outputs, f.timeout)
	for name, output := range outputs {
		if collector, ok := output.(*splunk); ok {
			f.pollers = append(f.pollers, newAckPoller(f.Logger(), name, collector, f.handler.metrics, f.ackTimeout))
		}
	}
	return nil
}

// Logger returns the forwarder's logger.
func (f *Forwarder) Logger() logr.Logger {
	return logr.FromSlogHandler(f.log)
}

// Run serves until the context ends, and then finishes the batches that it has.
func (f *Forwarder) Run(ctx context.Context) error {
	events, err := (&net.ListenConfig{}).Listen(ctx, "tcp", f.address)
	if err != nil {
		return err
	}
	metrics, err := (&net.ListenConfig{}).Listen(ctx, "tcp", f.metricsAddress)
	if err != nil {
		return errors.Join(err, events.Close())
	}
	f.Logger().Info("Listening", "address", events.Addr().String(), "metricsAddress", metrics.Addr().String())

	group, ctx := errgroup.WithContext(ctx)
	// The pollers stop only after the last batch, whose acknowledgment they still have to fetch.
	polling, stopPolling := context.WithCancel(context.WithoutCancel(ctx))
	defer stopPolling()
	for _, poller := range f.pollers {
		group.Go(func() error { poller.run(polling); return nil })
	}
	// This listener offers no HTTP/2, whose streams would buffer bodies before the handler has made room for them.
	group.Go(func() error {
		defer stopPolling()
		return f.serve(ctx, tls.NewListener(netutil.LimitListener(events, maxConnections), f.tls), f.handler)
	})
	group.Go(func() error { return f.serve(ctx, metrics, f.handler.metrics.handler()) })
	return group.Wait()
}

func (f *Forwarder) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       f.timeout,
		IdleTimeout:       30 * time.Second,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(f.log, slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.timeout+5*time.Second)
		defer cancel()
		return server.Shutdown(ctx)
	}
}
