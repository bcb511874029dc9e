// Package released puts a shoot into a sandbox as a released version of this extension has stored it.
//
// The shoot comes from a recording, and this package must never use the product's code: an upgrade from today's objects
// would prove nothing.
package released

import (
	"context"
	"encoding/json"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/predecessor"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// Recording is one recorded shoot.
type Recording struct {
	// Dir is the folder with its files.
	Dir string
	// Stored holds the objects that Load has created in the seed and the shoot, as they were at their creation.
	Stored []*unstructured.Unstructured

	seed   client.Client
	metal  *metalsim.Simulator
	shoot  *sandbox.Shoot
	values values
}

// Manifests returns what the garden held.
func (r *Recording) Manifests() *sandbox.Manifests {
	GinkgoHelper()
	m, err := sandbox.LoadManifests(r.Dir + "/garden")
	Expect(err).NotTo(HaveOccurred())
	// Loading drops the UID, and the tags in metal-api hold it.
	m.Shoot.UID = r.objects("garden/shoot.yaml")[0].GetUID()
	return m
}

// Load answers gardenlet's first flow for a new shoot of Manifests, and returns when that has succeeded. The provider
// must run with predecessor.Disabled.
func (r *Recording) Load(ctx context.Context, in *sandbox.Sandbox, shoot *sandbox.Shoot) {
	GinkgoHelper()
	r.seed, r.metal, r.shoot = in.Seed, in.Metal, shoot
	predecessor.During(ctx, shoot.Reconcile, func(ctx context.Context) {
		infrastructure, controlPlane, worker := &extensionsv1alpha1.Infrastructure{}, &extensionsv1alpha1.ControlPlane{}, &extensionsv1alpha1.Worker{}
		predecessor.Answer(ctx, r.seed, r.key(shoot.Name), infrastructure, "infrastructure", func() {
			r.gatherValues(ctx, infrastructure)
			r.grantFirewallAccess(ctx)
			Expect(r.metal.Import(r.Holdings())).To(Succeed())
			r.addRecorded(ctx, infrastructure, extensionsv1alpha1.InfrastructureResource)
		})
		// The shoot's API server runs by now, and machine-controller-manager does not. It must find everything at its start.
		predecessor.Answer(ctx, r.seed, r.key(shoot.Name), controlPlane, "controlplane", func() {
			r.store(ctx, shoot.Client, "nodes.yaml")
			r.store(ctx, r.seed, "firewall.yaml")
			r.store(ctx, r.seed, "machines.yaml")
			r.addRecorded(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: shoot.Namespace, Name: "cloudprovider"}}, "Secret")
			r.addRecorded(ctx, controlPlane, extensionsv1alpha1.ControlPlaneResource)
		})
		predecessor.Answer(ctx, r.seed, r.key(shoot.Name), worker, "worker", func() { r.addRecorded(ctx, worker, extensionsv1alpha1.WorkerResource) })
	})
}

// addRecorded adds the recorded annotations and finalizers to an object of gardenlet's. It sets the status only in memory,
// because the answer to gardenlet writes that.
func (r *Recording) addRecorded(ctx context.Context, object client.Object, kind string) {
	GinkgoHelper()
	var recorded *unstructured.Unstructured
	Expect(r.objects("additions.yaml")).To(ContainElement(HaveField("GetKind()", kind), &recorded))

	live := object.DeepCopyObject().(client.Object)
	patch := client.MergeFrom(live.DeepCopyObject().(client.Object))
	live.SetAnnotations(utils.MergeStringMaps(live.GetAnnotations(), recorded.GetAnnotations()))
	live.SetFinalizers(recorded.GetFinalizers())
	Expect(r.seed.Patch(ctx, live, patch)).To(Succeed())

	unstructured.RemoveNestedField(recorded.Object, "metadata")
	status, err := recorded.MarshalJSON()
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(status, object)).To(Succeed())
}

// store creates a file's objects with their status. Owners come first in the file, and have new UIDs here.
func (r *Recording) store(ctx context.Context, in client.Client, file string) {
	GinkgoHelper()
	for _, object := range r.objects(file) {
		owners := object.GetOwnerReferences()
		for i, owner := range owners {
			found := slices.IndexFunc(r.Stored, func(stored *unstructured.Unstructured) bool {
				return stored.GetKind() == owner.Kind && stored.GetName() == owner.Name
			})
			Expect(found).NotTo(Equal(-1), "%s: the owner of %s is not stored yet", file, object.GetName())
			owners[i].UID = r.Stored[found].GetUID()
		}
		object.SetOwnerReferences(owners)

		status, hasStatus := object.Object["status"]
		Expect(in.Create(ctx, object, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed(), file)
		if hasStatus {
			patch := client.MergeFrom(object.DeepCopy())
			object.Object["status"] = status
			Expect(in.Status().Patch(ctx, object, patch)).To(Succeed(), file)
		}
		r.Stored = append(r.Stored, object)
	}
}

func (r *Recording) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.shoot.Namespace, Name: name}
}
