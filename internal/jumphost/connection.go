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
	*Server

	log logr.Logger
	// logged records that the log has a line about this connection.
	logged atomic.Bool
}

func (c *connection) logOutcome(outcome string, details ...any) {
	c.logged.Store(true)
	c.log.Info(outcome, details...)
}

func (c *connection) serve(ctx context.Context, socket net.Conn) {
	var forwards sync.WaitGroup
	defer forwards.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = socket.Close() })

	idle := time.AfterFunc(c.idleTimeout, hangUp)
	defer idle.Stop()
	slow := time.AfterFunc(c.handshakeTimeout, hangUp)
	channels, loggedIn := c.logIn(watchedSocket{Conn: socket, onTraffic: func() { idle.Reset(c.idleTimeout) }})
	slow.Stop()
	if !loggedIn {
		return
	}

	slots := semaphore.NewWeighted(int64(c.maxForwards))
	for request := range channels {
		switch {
		case request.ChannelType() != "direct-tcpip":
			c.refuse(request, ssh.Prohibited, errors.New("this jump host only forwards; use ssh -J or -W"))
		case !slots.TryAcquire(1):
			c.refuse(request, ssh.ResourceShortage, fmt.Errorf("a connection may have %d forwards", c.maxForwards))
		default:
			c.logged.Store(true)
			forwards.Go(func() {
				defer slots.Release(1)
				c.forward(ctx, request)
			})
		}
	}
	if !c.logged.Load() {
		c.logOutcome("Logged in without forwarding")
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
		//nolint:gosec // The key and the reason that the callback records are only logged.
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
			c.logOutcome("Refused", "key", ssh.FingerprintSHA256(offered), "reason", reason)
		}
		return nil, false
	}
	c.log = c.log.WithValues("key", ssh.FingerprintSHA256(c.authorizedKey))
	// Discarding the global requests also refuses reverse forwarding.
	go ssh.DiscardRequests(requests)
	return channels, true
}

func (c *connection) refuse(request ssh.NewChannel, code ssh.RejectionReason, reason error, details ...any) {
	c.logOutcome("Refused", append(details, "reason", reason.Error())...)
	_ = request.Reject(code, reason.Error()) // The client may be gone.
}

// watchedSocket calls onTraffic after each read and write.
type watchedSocket struct {
	net.Conn

	onTraffic func()
}

func (w watchedSocket) Read(buffer []byte) (int, error) {
	defer w.onTraffic()
	return w.Conn.Read(buffer)
}

func (w watchedSocket) Write(buffer []byte) (int, error) {
	defer w.onTraffic()
	return w.Conn.Write(buffer)
}
