package jumphost

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

type limits struct {
	handshake, idle       time.Duration
	connections, forwards int
}

type server struct {
	log           logr.Logger
	hostKey       ssh.Signer
	authorizedKey ssh.PublicKey
	nodes         nodes
	limits        limits
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	var running sync.WaitGroup
	defer running.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(serving, func() { _ = listener.Close() })

	slots := semaphore.NewWeighted(int64(s.limits.connections))
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			return err
		}
		c := &connection{server: s, log: s.log.WithValues("client", socket.RemoteAddr().String())}
		if !slots.TryAcquire(1) {
			c.tell("Refused", "reason", "too many connections")
			_ = socket.Close()
			continue
		}
		running.Go(func() {
			defer slots.Release(1)
			c.serve(serving, socket)
		})
	}
}

// watchedSocket tells of every byte that passes.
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
