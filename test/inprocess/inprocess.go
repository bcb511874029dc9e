// Package inprocess runs the jump host or the audit forwarder inside a test, where the race detector sees it.
package inprocess

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/spf13/pflag"
)

// Command is a server as its subcommand runs it.
type Command interface {
	AddFlags(*pflag.FlagSet)
	Complete() error
	Run(context.Context) error
}

// Server is a running Command.
type Server struct {
	// The addresses are those in the first line of its log.
	Address        string `json:"address"`
	MetricsAddress string `json:"metricsAddress"`

	output *gbytes.Buffer
	cancel context.CancelFunc
	ended  chan struct{}
	err    error
}

// Start runs a command on a free port of loopback until the spec ends. It fails if the command refuses its arguments.
func Start(newCommand func(output io.Writer) Command, args ...string) (*Server, error) {
	GinkgoHelper()
	server, flags := &Server{output: gbytes.NewBuffer(), ended: make(chan struct{})}, pflag.NewFlagSet("", pflag.ContinueOnError)
	command := newCommand(server.output)
	command.AddFlags(flags)
	if err := errors.Join(flags.Parse(args), flags.Set("bind-address", "127.0.0.1:0"), command.Complete()); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	server.cancel = cancel
	go func() {
		defer close(server.ended)
		server.err = command.Run(ctx)
	}()
	DeferCleanup(server.Stop)

	Eventually(server.Output).WithPolling(time.Millisecond).Should(ContainSubstring(`"Listening"`))
	Expect(json.NewDecoder(strings.NewReader(server.Output())).Decode(server)).To(Succeed())
	return server, nil
}

// Output returns all that the server has written, to either stream.
func (s *Server) Output() string { return string(s.output.Contents()) }

// Stop does what a signal does, and returns the result of Run.
func (s *Server) Stop() error {
	s.cancel()
	select {
	case <-s.ended:
		return s.err
	case <-time.After(time.Minute):
		return errors.New("the server has not stopped")
	}
}
