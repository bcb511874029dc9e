// Package seedshoot sets up a shoot on one API server that is both its seed and its own cluster. It serves the specs
// that call an actuator directly. No controller runs there, so a spec does the work of the neighbours itself.
package seedshoot

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

// Edits for Shoot.Edit, in the form of fixture.Manifest.With.
const (
	WantsHibernation = "/spec/hibernation/enabled = true"
	WasHibernated    = "/status/hibernated = true"
	Deleting         = "/metadata/deletionTimestamp = '2026-01-01T00:00:00Z'"
	Migrating        = "/status/lastOperation = {type: Migrate, state: Processing}"
	Failed           = "/status/lastOperation = {type: Reconcile, state: Failed}"
	Forbidden        = fixture.ControlPlane + "/networkAccessType = forbidden"
)

const (
	// Name is the Shoot's name.
	Name = "web"
	// NodeCIDR is the Shoot's node network.
	NodeCIDR = "10.0.16.0/22"
	// APIServerIP is the value of the API server's DNSRecord.
	APIServerIP = "192.0.2.10"
)

// Shoot has a namespace of its own, with a kubeconfig, the API server's DNSRecord and a Cluster resource.
type Shoot struct {
	client.Client

	Namespace string
	// Recorder is for the actuator. Events reads from it.
	Recorder *events.FakeRecorder

	shoot, profile fixture.Manifest
}

// New starts from the Shoot in one of the example files, and the example CloudProfile.
func New(ctx context.Context, server apiserver.Server, file string) *Shoot {
	GinkgoHelper()
	s := &Shoot{
		Client: server.Client, Namespace: "shoot--dev--" + rand.String(6), Recorder: events.NewFakeRecorder(100),
		profile: fixture.Example("cloudprofile.yaml", "CloudProfile"),
		shoot: fixture.Example(file, "Shoot").With("/metadata/name = "+Name, "/metadata/uid = "+fixture.ClusterID,
			"/spec/networking/nodes = "+NodeCIDR, fixture.Infrastructure+"/projectID = "+fixture.Project),
	}
	s.Add(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}},
		&corev1.Secret{ObjectMeta: s.Meta("gardener"), Data: map[string][]byte{"kubeconfig": server.Environment.KubeConfig}},
		&extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}, Spec: s.clusterSpec()},
		&extensionsv1alpha1.DNSRecord{ObjectMeta: s.Meta(Name + "-external"), Spec: extensionsv1alpha1.DNSRecordSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "some-dns"}, SecretRef: corev1.SecretReference{Namespace: s.Namespace, Name: "dns"},
			Name: "api.web.example.com", RecordType: extensionsv1alpha1.DNSRecordTypeA, Values: []string{APIServerIP},
		}},
	)
	return s
}

func (s *Shoot) clusterSpec() extensionsv1alpha1.ClusterSpec {
	return extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: s.shoot}, CloudProfile: runtime.RawExtension{Raw: s.profile}}
}

// Edit changes the Shoot in the Cluster resource.
func (s *Shoot) Edit(ctx context.Context, edits ...string) {
	GinkgoHelper()
	s.shoot = s.shoot.With(edits...)
	cluster := kube.Read[extensionsv1alpha1.Cluster](ctx, s, "", s.Namespace)
	cluster.Spec = s.clusterSpec()
	Expect(s.Update(ctx, cluster)).To(Succeed())
}

// EditProfile changes the CloudProfile in the Cluster resource.
func (s *Shoot) EditProfile(ctx context.Context, edits ...string) {
	GinkgoHelper()
	s.profile = s.profile.With(edits...)
	s.Edit(ctx)
}

// Cluster returns the Cluster resource as an actuator gets it.
func (s *Shoot) Cluster(ctx context.Context) *extensionscontroller.Cluster {
	GinkgoHelper()
	cluster, err := extensionscontroller.GetCluster(ctx, s, s.Namespace)
	Expect(err).NotTo(HaveOccurred())
	return cluster
}

// Meta names an object in the shoot's namespace.
func (s *Shoot) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name}
}

// Add creates objects.
func (s *Shoot) Add(ctx context.Context, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(s.Create(ctx, object)).To(Succeed())
	}
}

// Merge applies a JSON merge patch.
func (s *Shoot) Merge(ctx context.Context, object client.Object, patch string) {
	GinkgoHelper()
	kube.Merge(ctx, s, object, patch)
}

// SetStatus merges JSON into an object's status.
func (s *Shoot) SetStatus(ctx context.Context, object client.Object, status string) {
	GinkgoHelper()
	kube.SetStatus(ctx, s, object, status)
}

// Succeed reports a successful reconcile of an extension resource, as its controller would.
func (s *Shoot) Succeed(ctx context.Context, object extensionsv1alpha1.Object) {
	GinkgoHelper()
	s.Merge(ctx, object, `{"metadata": {"annotations": null}}`)
	s.SetStatus(ctx, object, fmt.Sprintf(`{"observedGeneration": %d, "lastOperation":
		{"type": "Reconcile", "state": "Succeeded", "description": "", "progress": 100, "lastUpdateTime": "2026-01-01T00:00:00Z"}}`, object.GetGeneration()))
}

// ReportHealthy reports this generation of a ManagedResource as applied and healthy, as the resource manager would.
func (s *Shoot) ReportHealthy(ctx context.Context, resource *resourcesv1alpha1.ManagedResource) {
	GinkgoHelper()
	const rest = `"reason": "", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z", "lastUpdateTime": "2026-01-01T00:00:00Z"`
	s.SetStatus(ctx, resource, fmt.Sprintf(`{"observedGeneration": %d, "conditions": [{"type": "ResourcesApplied", "status": "True", %[2]s},
		{"type": "ResourcesHealthy", "status": "True", %[2]s}, {"type": "ResourcesProgressing", "status": "False", %[2]s}]}`, resource.Generation, rest))
}

// Has reports whether an object exists, and reads it if so.
func (s *Shoot) Has(ctx context.Context, object client.Object) bool {
	GinkgoHelper()
	err := s.Get(ctx, client.ObjectKeyFromObject(object), object)
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	return !apierrors.IsNotFound(err)
}

// SecretNames lists the secrets in the shoot's namespace.
func (s *Shoot) SecretNames(ctx context.Context) (names []string) {
	GinkgoHelper()
	secrets := &corev1.SecretList{}
	Expect(s.List(ctx, secrets, client.InNamespace(s.Namespace))).To(Succeed())
	for _, secret := range secrets.Items {
		names = append(names, secret.Name)
	}
	return names
}

// Events returns the events since the last call, each as "TYPE REASON NOTE".
func (s *Shoot) Events() (recorded []string) {
	for len(s.Recorder.Events) > 0 {
		recorded = append(recorded, <-s.Recorder.Events)
	}
	return recorded
}
