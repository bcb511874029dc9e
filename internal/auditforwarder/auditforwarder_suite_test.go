package auditforwarder_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
)

func TestAuditForwarder(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Audit forwarder")
}

var executable string

var _ = BeforeSuite(func(ctx SpecContext) { executable = binary.Path(ctx) })

const token = "the-collectors-token"

func must[T any](value T, err error) T {
	utilruntime.Must(err)
	return value
}

// pki is a CA with a certificate for each side.
type pki struct{ ca, server, client *secretsutils.Certificate }

func newPKI() (p pki) {
	generate := func(certType secretsutils.CertType) *secretsutils.Certificate {
		return must((&secretsutils.CertificateSecretConfig{
			Name: string(certType), CommonName: string(certType), CertType: certType, SigningCA: p.ca, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		}).GenerateCertificate())
	}
	p.ca = generate(secretsutils.CACert)
	p.server, p.client = generate(secretsutils.ServerCert), generate(secretsutils.ClientCert)
	return p
}

var certificates = sync.OnceValue(newPKI)

// clientWith trusts the forwarder, and shows the certificate if there is one.
func clientWith(certificate *secretsutils.Certificate) *http.Client {
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(certificates().ca.CertificatePEM)
	if certificate != nil {
		pair := must(tls.X509KeyPair(certificate.CertificatePEM, certificate.PrivateKeyPEM))
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: 64, ExpectContinueTimeout: time.Minute}}
}

// writeFiles returns the arguments for a forwarder. Outputs may name the files "token" and "receiver.crt".
func writeFiles(dir string, receiverCA []byte, outputs ...auditforwarder.OutputConfig) []string {
	for name, content := range map[string][]byte{
		"config.json": must(json.Marshal(auditforwarder.Config{Host: "shoot--dev--demo", Outputs: outputs})),
		"tls.crt":     certificates().server.CertificatePEM, "tls.key": certificates().server.PrivateKeyPEM, "ca.crt": certificates().ca.CertificatePEM,
		"token": []byte(token + "\r\n"), "receiver.crt": receiverCA,
	} {
		utilruntime.Must(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return []string{
		"audit-forwarder", "--config-file=" + filepath.Join(dir, "config.json"), "--client-ca-file=" + filepath.Join(dir, "ca.crt"),
		"--tls-cert-file=" + filepath.Join(dir, "tls.crt"), "--tls-private-key-file=" + filepath.Join(dir, "tls.key"),
	}
}

func threeOutputs(splunkURL, httpsURL string) []auditforwarder.OutputConfig {
	return []auditforwarder.OutputConfig{
		{Name: "log", Type: "stdout"},
		{Name: "splunk", Type: "splunk", URL: splunkURL, Index: `a"b`, TokenFile: "token", CAFile: "receiver.crt"},
		{Name: "archive", Type: "https", URL: httpsURL, TokenFile: "token", CAFile: "receiver.crt"},
	}
}

// eventOf returns an event with that many bytes, shaped like a real one.
func eventOf(size int) string {
	head := `{"level":"RequestResponse","auditID":"0b7e5f0e-6c1d-4a53-9d0a-3f1f4c1f2a11","stage":"ResponseComplete",` +
		`"requestURI":"/api/v1/namespaces/default/configmaps","verb":"create","user":{"username":"admin","groups":["system:authenticated"]},` +
		`"stageTimestamp":"2026-01-02T03:04:05.000678Z","requestObject":{"data":{`
	var event strings.Builder
	event.WriteString(head)
	for i := 0; event.Len()+64 < size; i++ {
		fmt.Fprintf(&event, `"key-%d":"a value of usual length",`, i)
	}
	return event.String() + `"rest":"` + strings.Repeat("x", size-event.Len()-len(`"rest":""}}}`)) + `"}}}`
}

func listOf(events ...string) string {
	return `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[` + strings.Join(events, ",") + "]}\n"
}
