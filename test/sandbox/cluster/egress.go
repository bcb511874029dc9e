package cluster

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiserverv1beta1 "k8s.io/apiserver/pkg/apis/apiserver/v1beta1"
	"sigs.k8s.io/yaml"
)

// Resolver translates the host:port that an API server wants to reach into the loopback address that serves it.
type Resolver func(ctx context.Context, hostPort string) (string, error)

// startEgress routes the API server's webhook calls through proxies of ours, and returns the file that tells it so.
// Only the connection is redirected: the webhook configurations stay as they were written, and TLS checks their names.
func (c *Cluster) startEgress() (string, error) {
	// A socket's path may have about 100 characters, which the cluster's own folder can exceed.
	sockets, err := os.MkdirTemp("", "egress")
	if err != nil {
		return "", err
	}
	c.cleanup.Add(func() { _ = os.RemoveAll(sockets) })

	config := apiserverv1beta1.EgressSelectorConfiguration{
		TypeMeta: metav1.TypeMeta{APIVersion: "apiserver.k8s.io/v1beta1", Kind: "EgressSelectorConfiguration"},
	}
	for name, resolve := range map[string]Resolver{"cluster": c.options.ResolveService, "controlplane": c.options.ResolveURL} {
		socket := filepath.Join(sockets, name)
		listener, err := net.Listen("unix", socket)
		if err != nil {
			return "", err
		}
		c.serveProxy(listener, resolve)

		config.EgressSelections = append(config.EgressSelections, apiserverv1beta1.EgressSelection{
			Name: name,
			Connection: apiserverv1beta1.Connection{
				ProxyProtocol: apiserverv1beta1.ProtocolHTTPConnect,
				Transport:     &apiserverv1beta1.Transport{UDS: &apiserverv1beta1.UDSTransport{UDSName: socket}},
			},
		})
	}

	content, err := yaml.Marshal(config)
	if err != nil {
		return "", err
	}
	file := c.path("egress.yaml")
	return file, os.WriteFile(file, content, 0o600)
}

func (c *Cluster) serveProxy(listener net.Listener, resolve Resolver) {
	server := &http.Server{Handler: connectProxy{resolve}, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It returns when it is closed.
	c.cleanup.Add(func() { _ = server.Close() })
}

// connectProxy serves HTTP CONNECT to the addresses that its Resolver knows, and to no others.
type connectProxy struct {
	resolve Resolver
}

func (p connectProxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	backend, dialErr := p.dial(request.Context(), request.RequestURI)
	if dialErr == nil {
		defer func() { _ = backend.Close() }()
	}
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = caller.Close() }()

	if dialErr != nil {
		// The API server shows only the status line, so the reason goes there.
		_, _ = io.WriteString(caller, "HTTP/1.1 503 "+dialErr.Error()+"\r\n\r\n")
		return
	}
	if _, err := io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	// Whichever side hangs up first ends the tunnel; there is nobody to tell why.
	go func() {
		_, _ = io.Copy(backend, caller)
		_ = backend.Close()
	}()
	_, _ = io.Copy(caller, backend)
}

func (p connectProxy) dial(ctx context.Context, hostPort string) (net.Conn, error) {
	address, err := p.resolve(ctx, hostPort)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
