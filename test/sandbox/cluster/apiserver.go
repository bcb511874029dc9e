package cluster

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

const (
	caFile                = "ca.crt"
	certificateFile       = "tls.crt"
	keyFile               = "tls.key"
	serviceAccountKeyFile = "service-account.key"
	tokensFile            = "tokens.csv"
)

// apiServerCollections replaces process.RareCollections. An API server has a live heap of about 200 MB, far more than
// any other program here, so its memory limits how many tests can run side by side.
const apiServerCollections = "GOGC=120"

func (c *Cluster) startAPIServer() error {
	if err := c.writeCertificates(); err != nil {
		return err
	}
	if err := c.writeKubeconfig(); err != nil {
		return err
	}
	egressFile, err := c.startEgress()
	if err != nil {
		return err
	}
	auditFlags, err := c.auditFlags()
	if err != nil {
		return err
	}
	podSecurityFlags, err := c.podSecurityFlags()
	if err != nil {
		return err
	}
	frontProxyFlags, err := c.frontProxyFlags()
	if err != nil {
		return err
	}

	return c.runWithEnv(programs.KubeAPIServer, append([]string{apiServerCollections}, c.options.Env...), append(slices.Concat(auditFlags, podSecurityFlags, frontProxyFlags, c.options.Flags),
		"--etcd-servers="+c.etcdURL,
		"--bind-address="+process.Loopback,
		"--secure-port="+strconv.Itoa(c.port.Number),
		"--advertise-address="+process.Loopback,
		// Endpoints may not name a loopback address.
		"--endpoint-reconciler-type=none",
		"--tls-cert-file="+c.path(certificateFile),
		"--tls-private-key-file="+c.path(keyFile),
		"--token-auth-file="+c.path(tokensFile),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+c.path(serviceAccountKeyFile),
		"--service-account-signing-key-file="+c.path(serviceAccountKeyFile),
		"--api-audiences=kubernetes,"+v1beta1constants.GardenerAudience,
		"--service-cluster-ip-range="+c.options.ServiceCIDR,
		"--egress-selector-config-file="+egressFile,
		"--allow-privileged",
		// No node lifecycle controller runs that would lift the taint from a new Node.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--watch-cache="+strconv.FormatBool(!c.options.NoWatchCache),
		"--profiling=false",
		"--enable-priority-and-fairness=false",
	))
}

func (c *Cluster) writeCertificates() error {
	server, err := (&secretsutils.CertificateSecretConfig{
		Name:        "kube-apiserver",
		CommonName:  "kube-apiserver",
		CertType:    secretsutils.ServerCert,
		DNSNames:    c.options.DNSNames,
		IPAddresses: []net.IP{net.ParseIP(process.Loopback)},
		SigningCA:   c.options.CA,
	}).GenerateCertificate()
	if err != nil {
		return err
	}
	return c.writeFiles(map[string][]byte{caFile: c.caBundle(), certificateFile: server.CertificatePEM, keyFile: server.PrivateKeyPEM})
}

func (c *Cluster) caBundle() []byte {
	if c.options.CABundle != nil {
		return c.options.CABundle
	}
	return c.options.CA.CertificatePEM
}

func (c *Cluster) writeKeys() error {
	serviceAccountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	return c.writeFiles(map[string][]byte{
		serviceAccountKeyFile: serviceAccountKey,
		tokensFile:            fmt.Appendf(nil, "%s,admin,admin,%s\n", c.adminToken, user.SystemPrivilegedGroup),
	})
}

func (c *Cluster) writeFiles(files map[string][]byte) error {
	for name, content := range files {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) writeKubeconfig() error {
	name, server, ca := c.options.Name, "https://"+c.Address, c.caBundle()
	c.Config = &rest.Config{
		Host:            server,
		BearerToken:     c.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: ca},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	c.Kubeconfig = c.path("kubeconfig")
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: c.adminToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, c.Kubeconfig)
}
