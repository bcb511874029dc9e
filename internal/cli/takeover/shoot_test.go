package takeover_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent"
)

const token = "the-seeds-token"

// shoot holds the manifests of one shoot in the seed, by their kind.
type shoot struct {
	name, namespace string
	manifests       map[string]fixture.Manifest
}

// edit changes a shoot before it is created.
type edit func(*shoot)

func with(kind string, edits ...string) edit {
	return func(s *shoot) { s.manifests[kind] = s.manifests[kind].With(edits...) }
}

func without(kinds ...string) edit {
	return func(s *shoot) {
		maps.DeleteFunc(s.manifests, func(kind string, _ fixture.Manifest) bool { return slices.Contains(kinds, kind) })
	}
}

// newShoot returns a running shoot of the incumbent with one pool, whose hash is Gardener's.
func newShoot(edits ...edit) *shoot {
	s := &shoot{name: rand.String(8), manifests: map[string]fixture.Manifest{}}
	s.namespace = "shoot--dev--" + s.name
	facts := incumbent.Facts{
		Namespace: s.namespace, UID: "uid-" + s.name, Project: "project", NetworkID: "nodes", EgressIP: "192.0.2.1", Hash: "bf1c6",
		Pool: extensionsv1alpha1.WorkerPool{
			Name: "default", Minimum: 2, Maximum: 3, MachineType: "c1-medium-x86",
			MachineImage:        extensionsv1alpha1.MachineImage{Name: "debian", Version: "12.0.20260901"},
			NodeAgentSecretName: new("gardener-node-agent-default-0123456789abcdef"),
			UserDataSecretRef:   corev1.SecretKeySelector{Key: "cloud_config"},
		},
	}
	for _, object := range facts.Objects("firewall", "class", "machinedeployment") {
		s.manifests[object.GetObjectKind().GroupVersionKind().Kind] = fixture.Raw(object).Raw
	}
	s.addGardenersObjects(facts)
	with("FirewallDeployment", "/spec/template/spec/userdata = "+token)(s)
	for _, edit := range edits {
		edit(s)
	}
	return s
}

func (s *shoot) addGardenersObjects(facts incumbent.Facts) {
	infrastructure, controlPlane := string(facts.InfrastructureConfig().Raw), string(facts.ControlPlaneConfig().Raw)
	object := fixture.Example("forbidden/shoot.yaml", "Shoot").With("/metadata/name = '"+s.name+"'", "/spec/dns/domain = example.com",
		fixture.Infrastructure+" = "+infrastructure, fixture.ControlPlane+" = "+controlPlane)
	s.manifests["Cluster"] = fixture.FromYAML(fmt.Sprintf(`{apiVersion: extensions.gardener.cloud/v1alpha1, kind: Cluster, metadata: {name: %s}, spec: {shoot: %s, cloudProfile: %s}}`,
		s.namespace, object, fixture.Example("cloudprofile.yaml", "CloudProfile")))

	extension := func(kind string, edits ...string) {
		s.manifests[kind] = fixture.FromYAML(fmt.Sprintf(`{
			apiVersion: extensions.gardener.cloud/v1alpha1, kind: %s, metadata: {namespace: %s, name: '%s'},
			spec: {type: metal, region: example-region, secretRef: {name: cloudprovider}},
			status: {observedGeneration: 1, lastOperation: {type: Reconcile, state: Succeeded, progress: 100, description: done, lastUpdateTime: "2026-01-01T00:00:00Z"}}}`,
			kind, s.namespace, s.name)).With(edits...)
	}
	extension("Infrastructure", "/spec/providerConfig = "+infrastructure, "/status/nodesCIDR = 10.0.0.0/22", "/status/state = {firewalls: null}")
	extension("ControlPlane", "/spec/providerConfig = "+controlPlane)
	extension("Worker", "/spec/pools = ["+string(fixture.Raw(facts.Pool).Raw)+"]")
	extension("DNSRecord", "/metadata/name = "+s.name+"-external", "/spec/name = api.example.com", "/spec/recordType = A", "/spec/values = [192.0.2.10]")
	s.manifests["ManagedResource"] = fixture.FromYAML(fmt.Sprintf(`{
		apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {namespace: %s, name: extension-controlplane-shoot}, spec: {secretRefs: []},
		status: {resources: [{kind: CustomResourceDefinition, name: bgppeers.metallb.io}, {kind: ClusterRole, name: retired}]}}`, s.namespace))
}

// create puts the shoot into the seed until the spec ends.
func (s *shoot) create(ctx context.Context) *shoot {
	GinkgoHelper()
	Expect(seed.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})).To(Succeed())
	var created []client.Object
	for _, manifest := range s.manifests {
		object := &unstructured.Unstructured{}
		Expect(json.Unmarshal(manifest, object)).To(Succeed())
		status := object.Object["status"]
		Expect(seed.Create(ctx, object)).To(Succeed())
		if status != nil {
			object.Object["status"] = status
			Expect(seed.Status().Update(ctx, object)).To(Succeed())
		}
		created = append(created, object)
	}
	DeferCleanup(func(ctx SpecContext) {
		for _, object := range created {
			Expect(seed.Delete(ctx, object)).To(Succeed())
		}
	})
	return s
}
