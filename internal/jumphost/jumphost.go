// Package jumphost is the SSH server behind a Bastion. It forwards to the nodes' SSH port, and does nothing else.
package jumphost

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"golang.org/x/crypto/ssh"
)

const (
	// CommandName is the subcommand that runs it.
	CommandName = "bastion"
	// User is the only account. gardenctl logs in as it.
	User = "gardener"
	// Port is the default port to listen on, which needs no privilege.
	Port = 2222
	// NodeSSHPort is the nodes' SSH port.
	NodeSSHPort = 22
)

// Role is the bastion role. Call AddFlags, Complete and Run, in that order.
type Role struct {
	address, hostKeyFile, authorizedKeyFile, nodeNetwork string

	server server
}

// New returns a Role that logs JSON to standard error.
func New() *Role {
	return &Role{server: server{log: logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))}}
}

// AddFlags adds the role's flags.
func (r *Role) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&r.address, "bind-address", fmt.Sprintf(":%d", Port), "Where to listen.")
	flags.StringVar(&r.hostKeyFile, "host-key-file", "", "Path of the private host key (required).")
	flags.StringVar(&r.authorizedKeyFile, "authorized-key-file", "", "Path of the one public key that may log in (required).")
	flags.StringVar(&r.nodeNetwork, "node-network", "", "The CIDR into which to forward (required).")
	flags.Uint16Var(&r.server.nodes.port, "node-port", NodeSSHPort, "The one port to which to forward.")
	limits := &r.server.limits
	flags.DurationVar(&limits.handshake, "handshake-timeout", 2*time.Minute, "How long a client may take to log in, its user's answers included.")
	flags.DurationVar(&limits.idle, "idle-timeout", 30*time.Minute, "How long a connection may carry nothing.")
	flags.IntVar(&limits.connections, "max-connections", 64, "How many connections may be open at once.")
	flags.IntVar(&limits.forwards, "max-forwards", 16, "How many forwards one connection may have open at once.")
}

// Complete checks the flags and reads the keys.
func (r *Role) Complete() (err error) {
	if r.hostKeyFile == "" || r.authorizedKeyFile == "" || r.nodeNetwork == "" {
		return errors.New("--host-key-file, --authorized-key-file and --node-network are required")
	}
	if limits := r.server.limits; min(limits.handshake, limits.idle) <= 0 || min(limits.connections, limits.forwards) <= 0 {
		return errors.New("--handshake-timeout, --idle-timeout, --max-connections and --max-forwards must be positive")
	}
	if r.server.nodes.network, err = netip.ParsePrefix(r.nodeNetwork); err != nil {
		return fmt.Errorf("--node-network: %q is not a CIDR", r.nodeNetwork)
	}
	if r.server.hostKey, err = readKey(r.hostKeyFile, ssh.ParsePrivateKey); err != nil {
		return fmt.Errorf("--host-key-file: %w", err)
	}
	if r.server.authorizedKey, err = readKey(r.authorizedKeyFile, ParseAuthorizedKey); err != nil {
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

// Logger returns the role's logger.
func (r *Role) Logger() logr.Logger {
	return r.server.log
}

// Run serves until the context ends, which also ends every connection.
func (r *Role) Run(ctx context.Context) error {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", r.address)
	if err != nil {
		return err
	}
	r.server.log.Info("Listening", "address", listener.Addr().String(), "hostKey", ssh.FingerprintSHA256(r.server.hostKey.PublicKey()))
	return r.server.serve(ctx, listener)
}
