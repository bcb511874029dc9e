package controlplane_test

import (
	"context"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var _ = It("A start finishes an interrupted hibernation, and reconciles no other ControlPlane", func(ctx SpecContext) {
	interrupted, awake, hibernated, deleted := newShoot(ctx), newShoot(ctx), newShoot(ctx), newShoot(ctx)
	shoots := []*testShoot{interrupted, awake, hibernated, deleted}
	object := func(s *testShoot) *extensionsv1alpha1.ControlPlane {
		return kube.Read[extensionsv1alpha1.ControlPlane](ctx, s.Client, s.Namespace, s.Shoot.Name)
	}
	hibernated.hibernate()
	namespaces := map[string]cache.Config{}
	for _, s := range shoots {
		s.reconcile(ctx)
		kube.Merge(ctx, seed, object(s), `{"metadata": {"annotations": {"gardener.cloud/operation": null}}}`)
		kube.SetStatus(ctx, seed, object(s), `{"lastOperation": {"type": "Reconcile", "state": "Succeeded", "progress": 100,
			"description": "before the start", "lastUpdateTime": "2026-01-01T00:00:00Z"}}`)
		namespaces[s.Namespace] = cache.Config{}
	}
	interrupted.hibernate()
	deleted.hibernate()
	Expect(interrupted.SyncCluster(ctx)).To(Succeed())
	Expect(deleted.BeginDeletion(ctx)).To(Succeed())

	mgr, err := manager.New(seed.Environment.Config, manager.Options{
		Scheme: seed.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}, Cache: cache.Options{DefaultNamespaces: namespaces},
		NewClient:   func(*rest.Config, client.Options) (client.Client, error) { return seed.Client, nil },
		BaseContext: func() context.Context { return fakeseed.WithPause(context.Background(), func(context.Context) {}) },
	})
	Expect(err).NotTo(HaveOccurred())
	interrupted.options.Controller.SkipNameValidation = new(true)
	Expect(controlplane.AddToManager(ctx, mgr, interrupted.options)).To(Succeed())
	apiserver.RunManager(mgr)

	Eventually(ctx, func() *int32 {
		interrupted.applyResources(ctx)
		return kube.Read[appsv1.Deployment](ctx, seed, interrupted.Namespace, "firewall-controller-manager").Spec.Replicas
	}).WithTimeout(30 * time.Second).WithPolling(200 * time.Millisecond).Should(HaveValue(BeZero()))
	Consistently(ctx, func() []*extensionsv1alpha1.ControlPlane {
		return []*extensionsv1alpha1.ControlPlane{object(awake), object(hibernated), object(deleted)}
	}).WithTimeout(time.Second).Should(HaveEach(HaveField("Status.LastOperation.Description", "before the start")))
})
