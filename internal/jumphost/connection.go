package jumphost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

// connection is one client.
type connection struct {
	*server

	log logr.Logger
	// told is whether the connection has its log line.
	told atomic.Bool
}

func (c *connection) tell(outcome string, details ...any) {
	c.told.Store(true)
	c.log.Info(outcome, details...)
}

func (c *connection) serve(ctx context.Context, socket net.Conn) {
	var forwards sync.WaitGroup
	defer forwards.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = socket.Close() })

	idle := time.AfterFunc(c.limits.idle, hangUp)
	defer idle.Stop()
	slow := time.AfterFunc(c.limits.handshake, hangUp)
	channels, loggedIn := c.logIn(watchedSocket{Conn: socket, onTraffic: func() { idle.Reset(c.limits.idle) }})
	slow.Stop()
	if !loggedIn {
		return
	}

	slots := semaphore.NewWeighted(int64(c.limits.forwards))
	for request := range channels {
		switch {
		case request.ChannelType() != "direct-tcpip":
			c.refuse(request, ssh.Prohibited, errors.New("this jump host only forwards; use ssh -J or -W"))
		case !slots.TryAcquire(1):
			c.refuse(request, ssh.ResourceShortage, fmt.Errorf("a connection may have %d forwards", c.limits.forwards))
		default:
			c.told.Store(true)
			forwards.Go(func() {
				defer slots.Release(1)
				c.forward(ctx, request)
			})
		}
	}
	if !c.told.Load() {
		c.tell("Logged in without forwarding")
	}
}

func (c *connection) logIn(socket net.Conn) (channels <-chan ssh.NewChannel, loggedIn bool) {
	var offered ssh.PublicKey
	reason := "wrong user or key"
	algorithms := ssh.SupportedAlgorithms()
	config := &ssh.ServerConfig{
		Config:                  ssh.Config{KeyExchanges: algorithms.KeyExchanges, Ciphers: algorithms.Ciphers, MACs: algorithms.MACs},
		PublicKeyAuthAlgorithms: algorithms.PublicKeyAuths,
		// An agent offers all of its keys in turn.
		MaxAuthTries: 20,
		//nolint:gosec // What it notes goes to the log, and decides nothing.
		PublicKeyCallback: func(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			offered = key
			if client.User() != User || !bytes.Equal(key.Marshal(), c.authorizedKey.Marshal()) {
				return nil, errors.New("not authorized")
			}
			reason = "the login was not completed"
			return &ssh.Permissions{}, nil
		},
	}
	config.AddHostKey(c.hostKey)

	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		// Probes and port scans offer no key, and would drown the log.
		if offered != nil {
			c.tell("Refused", "key", ssh.FingerprintSHA256(offered), "reason", reason)
		}
		return nil, false
	}
	c.log = c.log.WithValues("key", ssh.FingerprintSHA256(c.authorizedKey))
	// This also refuses reverse forwarding.
	go ssh.DiscardRequests(requests)
	return channels, true
}

func (c *connection) refuse(request ssh.NewChannel, code ssh.RejectionReason, reason error, details ...any) {
	c.tell("Refused", append(details, "reason", reason.Error())...)
	_ = request.Reject(code, reason.Error()) // The client may be gone.
}
