package infrastructure_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	extensionsinfrastructure "github.com/gardener/gardener/extensions/pkg/controller/infrastructure"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/infrastructure"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

const (
	shootName = "demo"
	// project is the one in which the simulator starts without networks.
	project = fixture.OtherProject

	nodesField = "/spec/networking/nodes"
)

// testShoot plays gardenlet for one shoot. Its operations write the manifests to the seed, and then run Gardener's
// reconciler once, with our actuator and validator.
type testShoot struct {
	id, namespace       string
	shoot, cloudProfile fixture.Manifest
	credentials         map[string][]byte

	reconciler reconcile.Reconciler
	recorded   chan string
}

func newShoot(ctx context.Context) *testShoot {
	GinkgoHelper()
	s := &testShoot{id: string(uuid.NewUUID()), namespace: "shoot--dev--" + rand.String(6), credentials: fixture.Credentials(), recorded: make(chan string, 100)}
	s.cloudProfile = fixture.Example("cloudprofile.yaml", "CloudProfile").With(fixture.Installation + "/endpoint = " + sim.URL())
	s.shoot = fixture.Example("shoot.yaml", "Shoot").With(
		"/metadata/uid = "+s.id, fixture.Infrastructure+"/projectID = "+project, fixture.Firewall+"/size = "+fixture.Size)

	mgr, options := &inmemory.Manager{Client: seed.Client, Events: events.FakeRecorder{Events: s.recorded}}, infrastructure.Options{Metal: connector}
	actuator := infrastructure.NewActuator(mgr, options)
	s.reconciler = extensionsinfrastructure.NewReconciler(mgr, actuator, actuator, metal.KnownCodes())
	Expect(seed.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})).To(Succeed())
	return s
}

// edit changes the Shoot as fixture.Manifest.With does.
func (s *testShoot) edit(edits ...string) { s.shoot = s.shoot.With(edits...) }

func (s *testShoot) setEgressIPs(addresses ...string) {
	s.edit(fixture.Firewall + "/egressRules = [{networkID: internet, ips: [" + strings.Join(addresses, ", ") + "]}]")
}

func (s *testShoot) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func write[T client.Object](ctx context.Context, object T, change func(T)) {
	GinkgoHelper()
	Expect(controllerutil.CreateOrUpdate(ctx, seed, object, func() error { change(object); return nil })).Error().NotTo(HaveOccurred())
}

// deploy writes the Cluster, the credentials and the Infrastructure, which it annotates with the operation.
func (s *testShoot) deploy(ctx context.Context, operation string) {
	GinkgoHelper()
	write(ctx, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, func(cluster *extensionsv1alpha1.Cluster) {
		cluster.Spec.Shoot.Raw, cluster.Spec.CloudProfile.Raw = s.shoot, s.cloudProfile
	})
	write(ctx, &corev1.Secret{ObjectMeta: s.meta("cloudprovider")}, func(secret *corev1.Secret) { secret.Data = s.credentials })
	write(ctx, &extensionsv1alpha1.Infrastructure{ObjectMeta: s.meta(shootName)}, func(object *extensionsv1alpha1.Infrastructure) {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, "gardener.cloud/operation", operation)
		object.Spec.Type, object.Spec.SecretRef = "metal", corev1.SecretReference{Namespace: s.namespace, Name: "cloudprovider"}
		object.Spec.ProviderConfig = &runtime.RawExtension{Raw: []byte(s.shoot.At(fixture.Infrastructure))}
	})
}

func (s *testShoot) runReconciler(ctx context.Context) error {
	_, err := s.reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: s.namespace, Name: shootName}})
	return err
}

func (s *testShoot) run(ctx context.Context, operation string) error {
	GinkgoHelper()
	s.deploy(ctx, operation)
	return s.runReconciler(ctx)
}

func (s *testShoot) reconcile(ctx context.Context) error {
	GinkgoHelper()
	return s.run(ctx, "reconcile")
}

// delete deletes the Infrastructure in the course of the Shoot's deletion.
func (s *testShoot) delete(ctx context.Context) error {
	GinkgoHelper()
	s.edit("/metadata/deletionTimestamp = '2026-01-01T00:00:00Z'")
	return s.deleteInfrastructure(ctx)
}

func (s *testShoot) deleteInfrastructure(ctx context.Context) error {
	GinkgoHelper()
	s.deploy(ctx, "reconcile")
	Expect(seed.Delete(ctx, &extensionsv1alpha1.Infrastructure{ObjectMeta: s.meta(shootName)})).To(Succeed())
	return s.runReconciler(ctx)
}

func (s *testShoot) infrastructure(ctx context.Context) *extensionsv1alpha1.Infrastructure {
	GinkgoHelper()
	object := &extensionsv1alpha1.Infrastructure{ObjectMeta: s.meta(shootName)}
	Expect(seed.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object
}

func (s *testShoot) patchStatus(ctx context.Context, status string) {
	GinkgoHelper()
	patch, err := json.Marshal(map[string]json.RawMessage{"status": json.RawMessage(fixture.FromYAML(status))})
	Expect(err).NotTo(HaveOccurred())
	Expect(seed.Status().Patch(ctx, s.infrastructure(ctx), client.RawPatch(types.MergePatchType, patch))).To(Succeed())
}

// events returns the events since its last call.
func (s *testShoot) events() (all []string) {
	for len(s.recorded) > 0 {
		all = append(all, <-s.recorded)
	}
	return all
}

// event matches an event whose reason and text contain all the fragments.
func event(fragments ...string) OmegaMatcher {
	return Satisfy(func(text string) bool {
		return !slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(text, fragment) })
	})
}

func (s *testShoot) clusterTag() string { return clusterIDKey + "=" + s.id }
func (s *testShoot) egressTag() string  { return clusterIDKey + "/egress=" + s.id }
func (s *testShoot) driverTag() string  { return "kubernetes.io/cluster=" + s.namespace }

func (s *testShoot) serviceTag(name string) string {
	return clusterIDKey + "/namespace/service=" + s.id + "/default/" + name
}
