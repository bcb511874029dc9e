package process

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Loopback is the address on which the sandbox's programs listen.
const Loopback = "127.0.0.1"

// Ports are taken from below the ephemeral range, where no outgoing connection can snatch one before the child binds it.
const (
	firstPort    = 20000
	portCount    = 10000
	portAttempts = 200
)

// Port is a TCP port set aside for a child process.
//
// The reservation is the UDP port of the same number. It keeps out every other sandbox on this host, also while the
// child restarts, and the kernel drops it when we die.
type Port struct {
	Number      int
	reservation net.PacketConn
}

// ReservePort sets aside a free loopback port.
func ReservePort() (*Port, error) {
	var err error
	for range portAttempts {
		var port *Port
		if port, err = reserve(firstPort+rand.IntN(portCount), Loopback); err == nil {
			return port, nil
		}
	}
	return nil, fmt.Errorf("finding a free port: %w", err)
}

// ReserveFixedPort sets aside the given port, for a program that insists on it and binds it on every interface.
func ReserveFixedPort(number int) (*Port, error) {
	// macOS lets a wildcard listener share a port with a loopback one, so try both.
	return reserve(number, Loopback, "")
}

func reserve(number int, hosts ...string) (*Port, error) {
	reservation, err := net.ListenPacket("udp", net.JoinHostPort(Loopback, strconv.Itoa(number)))
	if err != nil {
		return nil, err
	}
	for _, host := range hosts {
		if err := tryListening(host, number); err != nil {
			return nil, errors.Join(err, reservation.Close())
		}
	}
	return &Port{Number: number, reservation: reservation}, nil
}

func tryListening(host string, number int) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(number)))
	if err != nil {
		return err
	}
	return listener.Close()
}

// Address returns the port as host:port on loopback.
func (p *Port) Address() string {
	return net.JoinHostPort(Loopback, strconv.Itoa(p.Number))
}

// Release gives the port up.
func (p *Port) Release() {
	_ = p.reservation.Close() // Nothing was ever written.
}
