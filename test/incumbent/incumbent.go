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
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/predecessor"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// Extension answers gardenlet's requests for one shoot, which is forbidden, and has Duros and an egress IP. The provider
// must run with predecessor.Disabled.
type Extension struct {
	manifests.Values

	Sandbox *sandbox.Sandbox
	Shoot   *sandbox.Shoot
	// EarlierHashes are those of the pools that date from before Gardener's present hash.
	EarlierHashes map[string]string
	// AppliesDirectly stands for v0.27.10 and older, whose objects in the seed belong to no ManagedResource.
	AppliesDirectly bool
	// InShoot are resources of the shoot's CRDs, once it is created.
	InShoot []client.Object
}

// Create replaces the Shoot's provider configurations, and returns when it runs. Values.Project must be set.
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
	predecessor.During(ctx, e.Shoot.Reconcile, func(ctx context.Context) {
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
	predecessor.During(ctx, e.Shoot.ReconcileInfrastructure, func(ctx context.Context) {
		e.answer(ctx, &extensionsv1alpha1.Infrastructure{}, "infrastructure", func() {})
	})
}

func (e *Extension) answer(ctx context.Context, object extensionsv1alpha1.Object, finalizer string, work func()) {
	GinkgoHelper()
	predecessor.Answer(ctx, e.Sandbox.Seed, e.key(e.Shoot.Name), object, finalizer, work)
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
