package incumbent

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

//go:embed manifests
var manifests embed.FS

// Facts are what the manifests cannot state beforehand. All else fits the example CloudProfile.
type Facts struct {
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
func (f Facts) Class() string {
	return f.Namespace + "-" + f.Pool.Name + "-" + f.Hash
}

// InfrastructureConfig is the Shoot's, as the incumbent's admission stores it.
func (f Facts) InfrastructureConfig() *runtime.RawExtension {
	return &runtime.RawExtension{Raw: fmt.Appendf(nil, `{
		"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "InfrastructureConfig",
		"partitionID": "partition-a", "projectID": %q,
		"firewall": {
			"size": "n1-medium-x86", "image": "firewall-ubuntu-3.0.20260601", "autoUpdateMachineImage": true,
			"networks": ["internet", "partition-storage"], "egressRules": [{"networkID": "internet", "ips": [%q]}],
			"rateLimits": null, "controllerVersion": "", "logAcceptedConnections": false}}`, f.Project, f.EgressIP)}
}

// ControlPlaneConfig is the Shoot's, with the retired feature gates.
func (Facts) ControlPlaneConfig() *runtime.RawExtension {
	return &runtime.RawExtension{Raw: []byte(`{
		"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "ControlPlaneConfig",
		"networkAccessType": "forbidden", "cloudControllerManager": {"defaultExternalNetwork": null},
		"featureGates": {"machineControllerManagerOOT": true, "clusterAudit": false, "auditToSplunk": null}}`)}
}

// Objects returns the objects of the named files in the folder manifests.
func (f Facts) Objects(files ...string) []client.Object {
	GinkgoHelper()
	var objects []client.Object
	for _, file := range files {
		reader := kubernetes.NewManifestReader(f.render(file))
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

func (f Facts) render(file string) []byte {
	GinkgoHelper()
	templates, err := template.New("").Funcs(template.FuncMap{
		"list": func(items ...any) []any { return items },
		"json": func(value any) (string, error) {
			encoded, err := json.Marshal(value)
			return string(encoded), err
		},
	}).ParseFS(manifests, "manifests/helpers.tmpl", "manifests/"+file+".tmpl")
	Expect(err).NotTo(HaveOccurred())
	var text bytes.Buffer
	Expect(templates.ExecuteTemplate(&text, file+".tmpl", f)).To(Succeed())
	return text.Bytes()
}
