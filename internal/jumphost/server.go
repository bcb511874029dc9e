package jumphost

import (
	"context"
	"errors"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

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
