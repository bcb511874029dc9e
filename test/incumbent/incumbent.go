// Package incumbent builds a shoot as metal-stack's own extension, gardener-extension-provider-metal v0.27, leaves it.
//
// It states names, labels, selectors and stored formats as that extension's source has them, and must never use the
// product's rendering code: a takeover of our own objects would prove nothing. Pod templates, roles and the CRDs'
// schemas are simplified.
package incumbent

import (
	"context"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/metal-stack/metal-go/api/client/network"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// Disabled are the values with which the provider leaves all shoots to this package. Its webhooks still run: the
// sandbox has no other machine driver than ours.
const Disabled = "disableControllers: [infrastructure, controlplane, worker, healthcheck]"

const operationAnnotation = "gardener.cloud/operation"

// Extension answers gardenlet's requests for one shoot, which is forbidden, and has Duros and an egress IP.
type Extension struct {
	Facts

	Sandbox *sandbox.Sandbox
	Shoot   *sandbox.Shoot
	// EarlierHashes are those of the pools that date from before Gardener's present hash.
	EarlierHashes map[string]string
	// InShoot are resources of the shoot's CRDs, once it is created.
	InShoot []client.Object
}

// Create replaces the Shoot's provider configurations, and returns when it runs. Facts.Project must be set.
func (e *Extension) Create(ctx context.Context) {
	GinkgoHelper()
	shoot := e.Shoot.Object()
	e.Namespace, e.UID, e.Domain = e.Shoot.Namespace, string(shoot.UID), *shoot.Spec.DNS.Domain
	e.Endpoint, e.HMAC = e.Sandbox.Metal.URL(), e.Shoot.Manifests().Secret.Data["metalAPIHMac"]
	e.EgressIP = fixture.AllocateIP(e.Sandbox.Metal, e.Project, "internet", "static", "cluster.metal-stack.io/id/egress="+e.UID)
	e.Shoot.Update(func(shoot *gardencorev1beta1.Shoot) {
		shoot.Spec.Provider.InfrastructureConfig, shoot.Spec.Provider.ControlPlaneConfig = e.InfrastructureConfig(), e.ControlPlaneConfig()
	})

	infrastructure, worker := &extensionsv1alpha1.Infrastructure{}, &extensionsv1alpha1.Worker{}
	during(ctx, e.Shoot.Reconcile, func(ctx context.Context) {
		e.answer(ctx, infrastructure, "infrastructure", func() { e.allocateNetwork(infrastructure) })
		e.answer(ctx, &extensionsv1alpha1.ControlPlane{}, "controlplane", func() { e.deployControlPlane(ctx) })
		e.answer(ctx, worker, "worker", func() { e.deployWorker(ctx, worker) })
	})
	e.storeFirewalls(ctx, infrastructure)
	e.ageOperatingSystemConfigs(ctx)
	e.useCRDs(ctx)
}

// SyncCluster lets gardenlet bring an edit of the Shoot to the seed, and changes nothing else.
func (e *Extension) SyncCluster(ctx context.Context) {
	GinkgoHelper()
	during(ctx, e.Shoot.ReconcileInfrastructure, func(ctx context.Context) {
		e.answer(ctx, &extensionsv1alpha1.Infrastructure{}, "infrastructure", func() {})
	})
}

// during runs gardenlet's flow beside the answers that it waits for.
func during(ctx context.Context, flow func(context.Context) error, answers func(context.Context)) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- flow(ctx) }()
	answers(ctx)
	Expect(<-result).To(Succeed())
}

// answer waits for a request, does the work, and reports success with the status that the work has set.
func (e *Extension) answer(ctx context.Context, object extensionsv1alpha1.Object, finalizer string, work func()) {
	GinkgoHelper()
	seed := e.Sandbox.Seed
	Eventually(ctx, func(ctx context.Context) (map[string]string, error) {
		err := seed.Get(ctx, e.key(e.Shoot.Name), object)
		return object.GetAnnotations(), err
	}).Should(HaveKey(operationAnnotation))

	patch := client.MergeFrom(object.DeepCopyObject().(client.Object))
	delete(object.GetAnnotations(), operationAnnotation)
	object.SetFinalizers([]string{"extensions.gardener.cloud/" + finalizer})
	Expect(seed.Patch(ctx, object, patch)).To(Succeed())

	patch = client.MergeFrom(object.DeepCopyObject().(client.Object))
	work()
	object.GetExtensionStatus().SetObservedGeneration(object.GetGeneration())
	object.GetExtensionStatus().SetLastOperation(&gardencorev1beta1.LastOperation{
		Type: gardencorev1beta1.LastOperationTypeReconcile, State: gardencorev1beta1.LastOperationStateSucceeded,
		Description: "Reconciled by the incumbent", Progress: 100, LastUpdateTime: metav1.Now(),
	})
	Expect(seed.Status().Patch(ctx, object, patch)).To(Succeed())
}

func (e *Extension) allocateNetwork(infrastructure *extensionsv1alpha1.Infrastructure) {
	reply, err := e.Sandbox.Metal.Client().Network().AllocateNetwork(network.NewAllocateNetworkParams().WithBody(&models.V1NetworkAllocateRequest{
		Name: e.Shoot.Name, Description: e.UID, Projectid: e.Project, Partitionid: "partition-a",
		Labels: map[string]string{"cluster.metal-stack.io/id": e.UID},
	}), nil)
	Expect(err).NotTo(HaveOccurred())
	e.NetworkID, e.NodeCIDR = *reply.Payload.ID, reply.Payload.Prefixes[0]
	infrastructure.Status.NodesCIDR = new(e.NodeCIDR)
	infrastructure.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(`{
		"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "InfrastructureStatus",
		"firewall": {"machineID": "metal:///partition-a/00000000-0000-0000-0000-ac1f6b7befb2"}}`)}
}

// create retries, since webhooks and CRDs may not be served yet.
func create(ctx context.Context, in client.Client, objects []client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Eventually(ctx, func(ctx context.Context) error { return in.Create(ctx, object) }).Should(Succeed())
	}
}

func (e *Extension) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: e.Namespace, Name: name}
}
