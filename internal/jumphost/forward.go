package jumphost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	dialTimeout = 10 * time.Second
	// maxHostLength is the limit of a name in DNS.
	maxHostLength = 253
)

// target is the request of a forward, as in RFC 4254, section 7.2.
type target struct {
	Host       string
	Port       uint32
	OriginHost string
	OriginPort uint32
}

func (t target) String() string {
	return net.JoinHostPort(t.Host, strconv.FormatUint(uint64(t.Port), 10))
}

// findNode returns the address to dial. Dialling the name would look it up again, perhaps with another answer.
func (s *Server) findNode(ctx context.Context, wanted target) (netip.AddrPort, error) {
	if wanted.Port != uint32(s.nodePort) {
		return netip.AddrPort{}, fmt.Errorf("only port %d is open", s.nodePort)
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", wanted.Host)
	if err != nil {
		return netip.AddrPort{}, errors.New("the name does not resolve in the cluster; use the node's address")
	}
	for _, address := range addresses {
		if s.nodeNetwork.Contains(address.Unmap()) {
			return netip.AddrPortFrom(address.Unmap(), s.nodePort), nil
		}
	}
	return netip.AddrPort{}, fmt.Errorf("the address is outside the node network %s", s.nodeNetwork)
}

func (c *connection) forward(ctx context.Context, request ssh.NewChannel) {
	var wanted target
	if err := ssh.Unmarshal(request.ExtraData(), &wanted); err != nil || len(wanted.Host) > maxHostLength {
		c.refuse(request, ssh.ConnectionFailed, errors.New("the request is malformed"))
		return
	}
	dialling, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	address, err := c.findNode(dialling, wanted)
	if err != nil {
		c.refuse(request, ssh.Prohibited, err, "target", wanted.String())
		return
	}
	node, err := (&net.Dialer{}).DialTCP(dialling, "tcp", netip.AddrPort{}, address)
	if err != nil {
		c.refuse(request, ssh.ConnectionFailed, err, "target", wanted.String())
		return
	}
	defer func() { _ = node.Close() }()

	c.logOutcome("Forwarding", "target", wanted.String(), "address", address.String())
	if channel, requests, err := request.Accept(); err == nil {
		relay(channel, requests, node)
	}
}

// relay copies both ways until the node has ended its side, or the client has closed the channel.
func relay(channel ssh.Channel, requests <-chan *ssh.Request, node *net.TCPConn) {
	go func() {
		// The requests end with the channel.
		ssh.DiscardRequests(requests)
		_ = node.Close()
	}()
	go func() {
		_, _ = io.Copy(node, channel)
		_ = node.CloseWrite()
	}()
	_, _ = io.Copy(channel, node)
	_ = channel.CloseWrite()
	_ = channel.Close()
}
