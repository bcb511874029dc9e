package controlplane_test

import (
	"sync/atomic"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	"github.com/gardener/gardener/extensions/pkg/webhook"
	shootwebhook "github.com/gardener/gardener/extensions/pkg/webhook/shoot"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/tools/events"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

var _ = Describe("A shoot's webhooks", func() {
	It("follow a new CA, in the very form that Gardener's sync writes", func(ctx SpecContext) {
		const name = genericactuator.ShootWebhooksResourceName
		s := newShoot(ctx)
		// No resource manager is waited for then.
		s.hibernate()
		s.options.ShootWebhookConfig = &atomic.Value{}
		var err error
		s.actuator, err = controlplane.NewActuator(seedManager{events: &events.FakeRecorder{}}, s.options)
		Expect(err).NotTo(HaveOccurred())

		for _, ca := range []string{"first", "second"} {
			configs := webhook.Configs{MutatingWebhookConfig: &admissionregistrationv1.MutatingWebhookConfiguration{
				ObjectMeta: named("shoot"),
				Webhooks:   []admissionregistrationv1.MutatingWebhook{{Name: "calico", ClientConfig: admissionregistrationv1.WebhookClientConfig{CABundle: []byte(ca)}}},
			}}
			s.options.ShootWebhookConfig.Store(configs.DeepCopy())
			Expect(s.try(ctx)).To(Succeed())
			Expect(managedresources.GetObjects(ctx, seed, s.Namespace, name)).To(
				ConsistOf(HaveField("Webhooks", ConsistOf(HaveField("ClientConfig.CABundle", []byte(ca))))))

			ours := kube.Read[resourcesv1alpha1.ManagedResource](ctx, s.Client, s.Namespace, name)
			_, _, _, cluster := s.arguments(ctx)
			Expect(shootwebhook.ReconcileWebhookConfig(ctx, seed, s.Namespace, name, configs, cluster, false)).To(Succeed())
			Expect(kube.Read[resourcesv1alpha1.ManagedResource](ctx, s.Client, s.Namespace, name)).To(Equal(ours))
		}
	})
})
