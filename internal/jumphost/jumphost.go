// Package jumphost is the SSH server behind a Bastion. It forwards to the nodes' SSH port, and does nothing else.
package jumphost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

const (
	// CommandName is the subcommand that runs the jump host.
	CommandName = "bastion"
	// User is the only account, and the one that gardenctl uses.
	User = "gardener"
	// Port is the default port to listen on, which needs no privilege.
	Port = 2222
	// NodeSSHPort is the nodes' SSH port.
	NodeSSHPort = 22
)

// Server is the jump host. Call AddFlags, Complete and Run, in that order.
type Server struct {
	address, hostKeyFile, authorizedKeyFile, nodeCIDR string
	handshakeTimeout, idleTimeout                     time.Duration
	maxConnections, maxForwards                       int

	log           logr.Logger
	hostKey       ssh.Signer
	authorizedKey ssh.PublicKey
	nodeNetwork   netip.Prefix
	nodePort      uint16
}

// New returns a Server that logs JSON to the writer.
func New(log io.Writer) *Server {
	return &Server{log: logr.FromSlogHandler(slog.NewJSONHandler(log, nil))}
}

// AddFlags adds the server's flags.
func (s *Server) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.address, "bind-address", fmt.Sprintf(":%d", Port), "Where to listen.")
	flags.StringVar(&s.hostKeyFile, "host-key-file", "", "Path of the private host key (required).")
	flags.StringVar(&s.authorizedKeyFile, "authorized-key-file", "", "Path of the one public key that may log in (required).")
	flags.StringVar(&s.nodeCIDR, "node-network", "", "The CIDR into which to forward (required).")
	flags.Uint16Var(&s.nodePort, "node-port", NodeSSHPort, "The one port to which to forward.")
	flags.DurationVar(&s.handshakeTimeout, "handshake-timeout", 2*time.Minute, "How long a client may take to log in, its user's answers included.")
	flags.DurationVar(&s.idleTimeout, "idle-timeout", 30*time.Minute, "How long a connection may carry nothing.")
	flags.IntVar(&s.maxConnections, "max-connections", 64, "How many connections may be open at once.")
	flags.IntVar(&s.maxForwards, "max-forwards", 16, "How many forwards one connection may have open at once.")
}

// Complete checks the flags and reads the keys.
func (s *Server) Complete() (err error) {
	if s.hostKeyFile == "" || s.authorizedKeyFile == "" || s.nodeCIDR == "" {
		return errors.New("--host-key-file, --authorized-key-file and --node-network are required")
	}
	if min(s.handshakeTimeout, s.idleTimeout) <= 0 || min(s.maxConnections, s.maxForwards) <= 0 {
		return errors.New("--handshake-timeout, --idle-timeout, --max-connections and --max-forwards must be positive")
	}
	if s.nodeNetwork, err = netip.ParsePrefix(s.nodeCIDR); err != nil {
		return fmt.Errorf("--node-network: %q is not a CIDR", s.nodeCIDR)
	}
	if s.hostKey, err = readKey(s.hostKeyFile, ssh.ParsePrivateKey); err != nil {
		return fmt.Errorf("--host-key-file: %w", err)
	}
	if s.authorizedKey, err = readKey(s.authorizedKeyFile, ParseAuthorizedKey); err != nil {
		return fmt.Errorf("--authorized-key-file: %w", err)
	}
	return nil
}

func readKey[Key any](path string, parse func([]byte) (Key, error)) (key Key, err error) {
	content, err := os.ReadFile(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return key, err
	}
	return parse(content)
}

// Logger returns the server's logger.
func (s *Server) Logger() logr.Logger {
	return s.log
}

// Run serves until the context ends, which also ends every connection.
func (s *Server) Run(ctx context.Context) error {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", s.address)
	if err != nil {
		return err
	}
	s.log.Info("Listening", "address", listener.Addr().String(), "hostKey", ssh.FingerprintSHA256(s.hostKey.PublicKey()))

	var running sync.WaitGroup
	defer running.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(serving, func() { _ = listener.Close() })

	slots := semaphore.NewWeighted(int64(s.maxConnections))
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			return err
		}
		c := &connection{Server: s, log: s.log.WithValues("client", socket.RemoteAddr().String())}
		if !slots.TryAcquire(1) {
			c.logOutcome("Refused", "reason", "too many connections")
			_ = socket.Close()
			continue
		}
		running.Go(func() {
			defer slots.Release(1)
			c.serve(serving, socket)
		})
	}
}
