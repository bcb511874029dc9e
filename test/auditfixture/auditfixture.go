// Package auditfixture makes the certificates, files and events for the specs and the benchmark of the audit forwarder.
// Its functions panic on a failure, so that they work outside a spec too.
package auditfixture

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
)

// Token is the content of the file "token".
const Token = "the-collectors-token"

// Must returns the value, or panics.
func Must[T any](value T, err error) T {
	utilruntime.Must(err)
	return value
}

// PKI is a CA with a certificate for each side.
type PKI struct{ CA, Server, Client *tls.Certificate }

// NewPKI uses Ed25519, because an RSA key takes a second to generate.
func NewPKI() PKI {
	ca := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	return PKI{
		CA:     ca,
		Server: issue(&x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, ca),
		Client: issue(&x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, Subject: pkix.Name{CommonName: "kube-apiserver"}}, ca),
	}
}

// issue returns a self-signed certificate if there is no CA.
func issue(template *x509.Certificate, ca *tls.Certificate) *tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	utilruntime.Must(err)
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der := Must(x509.CreateCertificate(rand.Reader, template, ca.Leaf, public, ca.PrivateKey))
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: Must(x509.ParseCertificate(der))}
}

// ClientWith returns a client that trusts the forwarder, and shows the certificate if there is one.
func (p PKI) ClientWith(certificate *tls.Certificate) *http.Client {
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(p.CA.Leaf)
	if certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: 64, ExpectContinueTimeout: time.Minute}}
}

// WriteFiles returns the flags for a forwarder. Outputs may name the files "token" and "receiver.crt".
func (p PKI) WriteFiles(dir string, receiverCA []byte, outputs ...auditforwarder.OutputConfig) []string {
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	for name, content := range map[string][]byte{
		"config.json":  Must(json.Marshal(auditforwarder.Config{Host: "shoot--dev--demo", Outputs: outputs})),
		"tls.crt":      encode("CERTIFICATE", p.Server.Leaf.Raw),
		"tls.key":      encode("PRIVATE KEY", Must(x509.MarshalPKCS8PrivateKey(p.Server.PrivateKey))),
		"ca.crt":       encode("CERTIFICATE", p.CA.Leaf.Raw),
		"token":        []byte(Token + "\r\n"),
		"receiver.crt": receiverCA,
	} {
		utilruntime.Must(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return []string{
		"--config-file=" + filepath.Join(dir, "config.json"), "--client-ca-file=" + filepath.Join(dir, "ca.crt"),
		"--tls-cert-file=" + filepath.Join(dir, "tls.crt"), "--tls-private-key-file=" + filepath.Join(dir, "tls.key"),
		"--metrics-bind-address=127.0.0.1:0",
	}
}

// ThreeOutputs returns an output of each type: "log", "splunk" and "archive".
func ThreeOutputs(splunkURL, httpsURL string) []auditforwarder.OutputConfig {
	return []auditforwarder.OutputConfig{
		{Name: "log", Type: "stdout"},
		{Name: "splunk", Type: "splunk", URL: splunkURL, Index: `a"b`, TokenFile: "token", CAFile: "receiver.crt"},
		{Name: "archive", Type: "https", URL: httpsURL, TokenFile: "token", CAFile: "receiver.crt"},
	}
}

// Event returns an event with that many bytes, shaped like a real one.
func Event(size int) string {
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

// List returns a batch as the API server sends it.
func List(events ...string) string {
	return `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[` + strings.Join(events, ",") + "]}\n"
}
