package healthcheck_test

import (
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
)

var (
	// server is the seed and the shoot at once.
	server apiserver.Server
	// direct is never started, and reads without a cache. With it, a spec runs the checks once and waits for nothing.
	direct manager.Manager
)

func TestHealthCheck(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Health checks")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	metal, err := apiserver.MetalCRDs()
	Expect(err).NotTo(HaveOccurred())
	server = apiserver.Start(ctx, metal, apiserver.Gardener(ctx,
		"extensions.gardener.cloud_clusters", "extensions.gardener.cloud_controlplanes", "extensions.gardener.cloud_extensions", "extensions.gardener.cloud_workers",
		"extensions.gardener.cloud_infrastructures", "resources.gardener.cloud_managedresources", "machine.sapcloud.io_*"))
	direct = newManager(func(*rest.Config, client.Options) (client.Client, error) { return server.Client, nil })
})

func newManager(newClient client.NewClientFunc) manager.Manager {
	GinkgoHelper()
	mgr, err := manager.New(server.Environment.Config, manager.Options{Scheme: server.Scheme(), NewClient: newClient, Metrics: metricsserver.Options{BindAddress: "0"}})
	Expect(err).NotTo(HaveOccurred())
	return mgr
}
