// Package manifests holds the objects that metal-stack's own extension stores. It starts no program.
package manifests

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/template"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

//go:embed *.tmpl
var files embed.FS

// Values fill in the templates. All else in them fits the example CloudProfile.
type Values struct {
	Namespace, UID, Project, Domain string
	Endpoint, SeedURL               string
	NetworkID, NodeCIDR, EgressIP   string
	SSHKey, GenericKubeconfig       string
	HMAC                            []byte
	// Secrets are those of the secrets manager, by the name of their configuration.
	Secrets map[string]*corev1.Secret

	// Pool, Hash and UserData are for the manifests of one pool.
	Pool     extensionsv1alpha1.WorkerPool
	Hash     string
	UserData []byte
}

// Class is the name of the pool's class and of its secret.
func (v Values) Class() string {
	return v.Namespace + "-" + v.Pool.Name + "-" + v.Hash
}

// InfrastructureConfig is the Shoot's, as the incumbent's admission stores it.
func (v Values) InfrastructureConfig() *runtime.RawExtension {
	return &runtime.RawExtension{Raw: fmt.Appendf(nil, `{
		"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "InfrastructureConfig",
		"partitionID": "partition-a", "projectID": %q,
		"firewall": {
			"size": "n1-medium-x86", "image": "firewall-ubuntu-3.0.20260601", "autoUpdateMachineImage": true,
			"networks": ["internet", "partition-storage"], "egressRules": [{"networkID": "internet", "ips": [%q]}],
			"rateLimits": null, "controllerVersion": "", "logAcceptedConnections": false}}`, v.Project, v.EgressIP)}
}

// ControlPlaneConfig is the Shoot's, with the feature gates that have no effect.
func (Values) ControlPlaneConfig() *runtime.RawExtension {
	return &runtime.RawExtension{Raw: []byte(`{
		"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "ControlPlaneConfig",
		"networkAccessType": "forbidden", "cloudControllerManager": {"defaultExternalNetwork": null},
		"featureGates": {"machineControllerManagerOOT": true, "clusterAudit": false, "auditToSplunk": null}}`)}
}

// Objects returns the objects of the named templates.
func (v Values) Objects(names ...string) []client.Object {
	GinkgoHelper()
	var objects []client.Object
	for _, file := range names {
		reader := kubernetes.NewManifestReader(v.Render(file))
		for {
			object, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			Expect(err).NotTo(HaveOccurred(), file)
			objects = append(objects, object)
		}
	}
	return objects
}

// Render returns the YAML of a template.
func (v Values) Render(file string) []byte {
	GinkgoHelper()
	templates, err := template.New("").Funcs(template.FuncMap{
		"list": func(items ...any) []any { return items },
		"json": func(value any) (string, error) {
			encoded, err := json.Marshal(value)
			return string(encoded), err
		},
	}).ParseFS(files, "helpers.tmpl", file+".tmpl")
	Expect(err).NotTo(HaveOccurred())
	var text bytes.Buffer
	Expect(templates.ExecuteTemplate(&text, file+".tmpl", v)).To(Succeed())
	return text.Bytes()
}
