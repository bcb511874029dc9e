package cluster

import (
	"context"
	"net"
	"os"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

func (c *Cluster) startEtcd(ctx context.Context) (url string, err error) {
	clients, err := c.reservePort()
	if err != nil {
		return "", err
	}
	peers, err := c.reservePort()
	if err != nil {
		return "", err
	}
	clientURL, peerURL := "http://"+clients.Address(), "http://"+peers.Address()

	// The data is useless without the processes, and etcd sets aside over 100 MB for it.
	data := c.path("etcd")
	c.cleanup.Add(func() { _ = os.RemoveAll(data) })

	if err := c.run(programs.Etcd,
		"--data-dir="+data,
		"--listen-client-urls="+clientURL,
		"--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
		"--log-level=warn",
	); err != nil {
		return "", err
	}

	// An API server that finds the port closed backs off for longer than etcd takes to open it.
	return clientURL, c.WaitFor(ctx, "etcd", func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", clients.Address())
		if err != nil {
			return err
		}
		return connection.Close()
	})
}
