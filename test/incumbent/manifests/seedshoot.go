package manifests

import (
	"encoding/json"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// Token stands in a SeedShoot's firewall user data, and must never be printed.
const Token = "the-seeds-token"

// SeedShoot is what a seed holds of one shoot.
type SeedShoot struct {
	Name, Namespace string
	// Manifests has one object of each kind.
	Manifests map[string]fixture.Manifest
}

// NewSeedShoot returns a running shoot of the incumbent with one pool, whose hash is Gardener's.
func NewSeedShoot() *SeedShoot {
	s := &SeedShoot{Name: rand.String(8), Manifests: map[string]fixture.Manifest{}}
	s.Namespace = "shoot--dev--" + s.Name
	values := Values{
		Namespace: s.Namespace, UID: "uid-" + s.Name, Project: "project", NetworkID: "nodes", EgressIP: "192.0.2.1", Hash: "bf1c6",
		Pool: extensionsv1alpha1.WorkerPool{
			Name: "default", Minimum: 2, Maximum: 3, MachineType: "c1-medium-x86",
			MachineImage:        extensionsv1alpha1.MachineImage{Name: "debian", Version: "12.0.20260901"},
			NodeAgentSecretName: new("gardener-node-agent-default-0123456789abcdef"),
			UserDataSecretRef:   corev1.SecretKeySelector{Key: "cloud_config"},
		},
	}
	for _, object := range values.Objects("firewall", "class", "machinedeployment") {
		s.Manifests[object.GetObjectKind().GroupVersionKind().Kind] = fixture.Raw(object).Raw
	}
	s.addGardenersObjects(values)
	s.Edit("FirewallDeployment", "/spec/template/spec/userdata = "+Token)
	return s
}

// Edit changes the object of a kind, as fixture.Manifest's With does.
func (s *SeedShoot) Edit(kind string, edits ...string) {
	s.Manifests[kind] = s.Manifests[kind].With(edits...)
}

// UseEarlierHash gives the pool a hash that Gardener no longer computes for it.
func (s *SeedShoot) UseEarlierHash() {
	class := s.Namespace + "-default-1a2b3"
	s.Edit("MachineDeployment", "/spec/template/spec/class/name = "+class)
	s.Edit("MachineClass", "/metadata/name = "+class)
}

// Objects decodes the manifests.
func (s *SeedShoot) Objects() (objects []*unstructured.Unstructured) {
	GinkgoHelper()
	for _, manifest := range s.Manifests {
		object := &unstructured.Unstructured{}
		Expect(json.Unmarshal(manifest, object)).To(Succeed())
		objects = append(objects, object)
	}
	return objects
}

func (s *SeedShoot) addGardenersObjects(values Values) {
	infrastructure, controlPlane := string(values.InfrastructureConfig().Raw), string(values.ControlPlaneConfig().Raw)
	object := fixture.Example("forbidden/shoot.yaml", "Shoot").With("/metadata/name = '"+s.Name+"'", "/spec/dns/domain = example.com",
		fixture.Infrastructure+" = "+infrastructure, fixture.ControlPlane+" = "+controlPlane)
	s.Manifests["Cluster"] = fixture.FromYAML(fmt.Sprintf(`{apiVersion: extensions.gardener.cloud/v1alpha1, kind: Cluster, metadata: {name: %s}, spec: {shoot: %s, cloudProfile: %s}}`,
		s.Namespace, object, fixture.Example("cloudprofile.yaml", "CloudProfile")))

	extension := func(kind string, edits ...string) {
		s.Manifests[kind] = fixture.FromYAML(fmt.Sprintf(`{
			apiVersion: extensions.gardener.cloud/v1alpha1, kind: %s, metadata: {namespace: %s, name: '%s', generation: 1},
			spec: {type: metal, region: example-region, secretRef: {name: cloudprovider}},
			status: {observedGeneration: 1, lastOperation: {type: Reconcile, state: Succeeded, progress: 100, description: done, lastUpdateTime: "2026-01-01T00:00:00Z"}}}`,
			kind, s.Namespace, s.Name)).With(edits...)
	}
	extension("Infrastructure", "/spec/providerConfig = "+infrastructure, "/status/nodesCIDR = 10.0.0.0/22", "/status/state = {firewalls: null}")
	extension("ControlPlane", "/spec/providerConfig = "+controlPlane)
	extension("Worker", "/spec/pools = ["+string(fixture.Raw(values.Pool).Raw)+"]")
	extension("DNSRecord", "/metadata/name = "+s.Name+"-external", "/spec/name = api.example.com", "/spec/recordType = A", "/spec/values = [192.0.2.10]")
	s.Manifests["ManagedResource"] = fixture.FromYAML(fmt.Sprintf(`{
		apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {namespace: %s, name: extension-controlplane-shoot}, spec: {secretRefs: []},
		status: {resources: [{kind: CustomResourceDefinition, name: bgppeers.metallb.io}, {kind: ClusterRole, name: former}]}}`, s.Namespace))
}
