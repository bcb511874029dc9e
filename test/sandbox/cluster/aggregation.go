package cluster

import (
	"errors"
	"net"
	"os"
	"slices"
	"strconv"

	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

const (
	frontProxyName            = "front-proxy"
	frontProxyCertificateFile = frontProxyName + ".crt"
	frontProxyKeyFile         = frontProxyName + ".key"
)

// StartAggregatedServer starts an API server of the k8s.io/apiserver kind on the cluster's etcd, and returns its
// address without waiting for it. It serves the cluster's own certificate, so DNSNames must hold its Service's name.
func (c *Cluster) StartAggregatedServer(program programs.Program, args ...string) (address string, err error) {
	port, err := c.reservePort()
	if err != nil {
		return "", err
	}
	// Such a server ignores egress selectors, but calls its webhooks through the proxy in its environment.
	proxy, err := net.Listen("tcp", net.JoinHostPort(process.Loopback, "0"))
	if err != nil {
		return "", err
	}
	c.serveProxy(proxy, c.options.ResolveURL)

	return port.Address(), c.runWithEnv(program, []string{"HTTPS_PROXY=http://" + proxy.Addr().String()}, slices.Concat([]string{
		"--etcd-servers=" + c.etcdURL,
		"--bind-address=" + process.Loopback,
		"--secure-port=" + strconv.Itoa(port.Number),
		"--tls-cert-file=" + c.path(certificateFile),
		"--tls-private-key-file=" + c.path(keyFile),
		"--kubeconfig=" + c.Kubeconfig,
		"--authentication-kubeconfig=" + c.Kubeconfig,
		"--authorization-kubeconfig=" + c.Kubeconfig,
		"--authentication-skip-lookup",
		"--profiling=false",
	}, c.requestHeaderFlags(), args))
}

// frontProxyFlags writes the certificate with which the API server passes requests on, if it does, and returns its flags.
func (c *Cluster) frontProxyFlags() ([]string, error) {
	if !c.options.Aggregates {
		return nil, nil
	}
	proxy, err := (&secretsutils.CertificateSecretConfig{
		Name: frontProxyName, CommonName: frontProxyName, CertType: secretsutils.ClientCert, SigningCA: c.options.CA,
	}).GenerateCertificate()
	if err != nil {
		return nil, err
	}
	certificate, key := c.path(frontProxyCertificateFile), c.path(frontProxyKeyFile)
	return append(c.requestHeaderFlags(), "--proxy-client-cert-file="+certificate, "--proxy-client-key-file="+key),
		errors.Join(os.WriteFile(certificate, proxy.CertificatePEM, 0o600), os.WriteFile(key, proxy.PrivateKeyPEM, 0o600))
}

// requestHeaderFlags make a server trust the user name and groups that the front proxy sends.
func (c *Cluster) requestHeaderFlags() []string {
	return []string{
		"--requestheader-client-ca-file=" + c.path(caFile),
		"--requestheader-allowed-names=" + frontProxyName,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}
