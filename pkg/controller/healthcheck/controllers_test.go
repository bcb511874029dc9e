package healthcheck_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

// runControllers runs the controllers until the spec ends. It works once in a process, which has one registry of metrics.
func runControllers() {
	GinkgoHelper()
	mgr := newManager(client.New)
	Expect(healthcheck.AddToManager(mgr, healthcheck.Options{
		Settings: reconciling.Settings{Controller: controller.Options{MaxConcurrentReconciles: 5}},
		Metal:    metal.NewConnector(metal.DefaultTimeout),
		// The period is also each run's time limit. The spec asks for runs by changing the Cluster.
		Config: &extensionsconfigv1alpha1.HealthCheckConfig{SyncPeriod: metav1.Duration{Duration: time.Hour}},
	})).To(Succeed())
	apiserver.RunManager(mgr)
}

// requestRun asks for a run of the checks, and returns the conditions as they are now.
func (s *testShoot) requestRun(ctx context.Context) ([]gardencorev1beta1.Condition, error) {
	controlPlane, worker, key := &extensionsv1alpha1.ControlPlane{}, &extensionsv1alpha1.Worker{}, client.ObjectKey{Namespace: s.namespace, Name: "web"}
	err := errors.Join(
		server.Patch(ctx, s.cluster(), kube.MergePatch(fmt.Sprintf(`{"metadata": {"annotations": {"asked": "%d"}}}`, time.Now().UnixNano()))),
		server.Get(ctx, key, controlPlane),
		server.Get(ctx, key, worker),
	)
	return append(controlPlane.Status.Conditions, worker.Status.Conditions...), err
}

func condition(kind gardencorev1beta1.ConditionType, status gardencorev1beta1.ConditionStatus, message string) OmegaMatcher {
	return And(HaveField("Type", kind), HaveField("Status", status), HaveField("Message", ContainSubstring(message)))
}

var _ = Describe("The health controllers", func() {
	It("write each kind's conditions, publish the gauges, and never judge a shoot with another shoot's client", func(ctx SpecContext) {
		// The second shoot's kubeconfig has no rights, so a verdict shows which client was used.
		good, denied := newShoot(ctx, "calico"), newControlPlane(ctx, "calico")
		user, err := server.Environment.AddUser(envtest.User{Name: "nobody"}, nil)
		Expect(err).NotTo(HaveOccurred())
		kubeconfig, err := user.KubeConfig()
		Expect(err).NotTo(HaveOccurred())
		Expect(server.Update(ctx, &corev1.Secret{ObjectMeta: denied.meta("gardener"), Data: map[string][]byte{"kubeconfig": kubeconfig}})).To(Succeed())
		for _, s := range []*testShoot{good, denied} {
			createForSpec(ctx, &extensionsv1alpha1.ControlPlane{ObjectMeta: s.meta("web"), Spec: extensionsv1alpha1.ControlPlaneSpec{DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "metal"}}})
			s.createWorker(ctx)
		}
		audit, environments := good.createExtension(ctx, "metal-audit"), good.createExtension(ctx, "metal-environments")

		runControllers()

		allHold := ConsistOf(condition(controlPlane, isTrue, ""), condition(system, isTrue, ""), condition(nodes, isTrue, ""))
		const unknown = gardencorev1beta1.ConditionUnknown
		shootChecksFail := ConsistOf(condition(controlPlane, isTrue, ""), condition(system, unknown, "forbidden"), condition(nodes, unknown, "forbidden"))
		Eventually(ctx, good.requestRun).Should(allHold)
		Eventually(ctx, denied.requestRun).Should(shootChecksFail)
		// Each look asks for a run, so the two shoots' runs overlap all the time.
		for range 20 {
			Expect(good.requestRun(ctx)).To(allHold)
			Expect(denied.requestRun(ctx)).To(shootChecksFail)
		}

		conditionsOf := func(ctx context.Context, object *extensionsv1alpha1.Extension) ([]gardencorev1beta1.Condition, error) {
			err := server.Get(ctx, client.ObjectKeyFromObject(object), object)
			return object.Status.Conditions, err
		}
		Eventually(ctx, conditionsOf).WithArguments(audit).Should(ConsistOf(condition(controlPlane, isFalse, "does not send its audit events")))
		Eventually(ctx, conditionsOf).WithArguments(environments).Should(ConsistOf(condition(system, isTrue, "")))
		Eventually(good.gauge).WithArguments(metrics.Registry).Should(ConsistOf(1.0))
	})
})
