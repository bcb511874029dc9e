package healthcheck_test

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"time"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/programs"
)

// apiServer has no controllers, so the specs decide every status.
type apiServer struct {
	client.Client

	environment *envtest.Environment
}

// The health controllers run in this process, where the race detector sees them.
var seed, firstShoot, secondShoot apiServer

func TestHealthCheck(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Health checks")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	paths, err := programs.Ensure(ctx, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	seed = startAPIServer(paths, seedCRDs(ctx))
	firstShoot, secondShoot = startAPIServer(paths, envtest.CRDInstallOptions{}), startAPIServer(paths, envtest.CRDInstallOptions{})

	mgr, err := manager.New(seed.environment.Config, manager.Options{Scheme: scheme.New(), Metrics: metricsserver.Options{BindAddress: "0"}})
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

func seedCRDs(ctx context.Context) (options envtest.CRDInstallOptions) {
	gardener, err := programs.ModuleDir(ctx, "github.com/gardener/gardener")
	Expect(err).NotTo(HaveOccurred())
	for _, name := range []string{
		"extensions.gardener.cloud_clusters", "extensions.gardener.cloud_controlplanes", "extensions.gardener.cloud_extensions", "extensions.gardener.cloud_workers",
		"resources.gardener.cloud_managedresources", "machine.sapcloud.io_machines", "machine.sapcloud.io_machinedeployments",
	} {
		options.Paths = append(options.Paths, filepath.Join(gardener, "example", "seed-crds", "10-crd-"+name+".yaml"))
	}
	for _, manifest := range crds.Seed() {
		crd, err := kubernetesutils.DecodeCRD(manifest)
		Expect(err).NotTo(HaveOccurred())
		options.CRDs = append(options.CRDs, crd)
	}
	options.ErrorIfPathMissing = true
	return options
}

func startAPIServer(paths programs.Paths, crds envtest.CRDInstallOptions) apiServer {
	environment := &envtest.Environment{
		UseExistingCluster:       new(false),
		CRDInstallOptions:        crds,
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlane: envtest.ControlPlane{
			APIServer: &envtest.APIServer{Path: paths[programs.KubeAPIServer]},
			Etcd:      &envtest.Etcd{Path: paths[programs.Etcd]},
		},
	}
	config, err := environment.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(environment.Stop)
	direct, err := client.New(config, client.Options{Scheme: scheme.New()})
	Expect(err).NotTo(HaveOccurred())
	return apiServer{Client: direct, environment: environment}
}
