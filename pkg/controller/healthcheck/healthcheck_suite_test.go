package healthcheck_test

import (
	"context"
	"sync"
	"testing"
	"time"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
)

// The health controllers run in this process, where the race detector sees them.
var seed, firstShoot, secondShoot apiserver.Server

func TestHealthCheck(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Health checks")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	seed = apiserver.StartSeed(ctx)
	firstShoot, secondShoot = apiserver.Start(ctx), apiserver.Start(ctx)

	mgr, err := manager.New(seed.Environment.Config, manager.Options{Scheme: scheme.New(), Metrics: metricsserver.Options{BindAddress: "0"}})
	Expect(err).NotTo(HaveOccurred())
	Expect(healthcheck.AddToManager(mgr, healthcheck.Options{
		Controller: controller.Options{MaxConcurrentReconciles: 5},
		// The period is also each run's time limit. The specs ask for runs by changing the Cluster.
		Config: &extensionsconfigv1alpha1.HealthCheckConfig{SyncPeriod: metav1.Duration{Duration: time.Hour}},
	})).To(Succeed())

	running, stop := context.WithCancel(context.Background())
	var stopped sync.WaitGroup
	stopped.Go(func() {
		defer GinkgoRecover()
		Expect(mgr.Start(running)).To(Succeed())
	})
	DeferCleanup(func() {
		stop()
		stopped.Wait()
	})
})
