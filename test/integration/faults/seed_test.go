package faults_test

import (
	"context"
	"net/http"
	"os"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
)

// seed is an API server with a seed's CRDs. No controller runs, so an object changes only when a test changes it.
type seed struct {
	*cluster.Cluster
	name string
}

func startSeed(ctx context.Context, name string, paths programs.Paths) *seed {
	GinkgoHelper()
	ca, err := (&secretsutils.CertificateSecretConfig{Name: "ca", CommonName: name, CertType: secretsutils.CACert}).GenerateCertificate()
	Expect(err).NotTo(HaveOccurred())
	dir, err := os.MkdirTemp("", "metal-faults-")
	Expect(err).NotTo(HaveOccurred())
	started, err := cluster.Start(ctx, cluster.Options{
		Name: name, Dir: dir, LogDir: dir, Programs: paths, Scheme: scheme.New(), CA: ca, ServiceCIDR: "100.64.0.0/16",
		NoWatchCache: true,
	})
	Expect(err).NotTo(HaveOccurred(), "the logs are in %s", dir)
	DeferCleanup(os.RemoveAll, dir)
	DeferCleanup(started.Stop)

	s := &seed{Cluster: started, name: name}
	s.installCRDs(ctx)
	Expect(s.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1beta1constants.GardenNamespace}})).To(Succeed())
	Expect(s.Client.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1beta1constants.GardenNamespace, Name: "seed-api-server"},
		Data:       map[string]string{"url": "https://api." + name + ".sandbox.test"},
	})).To(Succeed())
	return s
}

func (s *seed) installCRDs(ctx context.Context) {
	GinkgoHelper()
	gardener, err := apiserver.GardenerCRDs(ctx, "extensions.gardener.cloud_*", "resources.gardener.cloud_*", "machine.sapcloud.io_*")
	Expect(err).NotTo(HaveOccurred())
	metal, err := apiserver.MetalCRDs()
	Expect(err).NotTo(HaveOccurred())
	Expect(s.InstallCRDs(ctx, append(gardener, metal...))).To(Succeed())
}

// connect returns a client whose requests pass through a function. They are in JSON, so that it can read them.
func (s *seed) connect(through func(*http.Request, http.RoundTripper) (*http.Response, error)) (client.Client, *rest.Config, error) {
	config := rest.CopyConfig(s.Config)
	config.ContentType = runtime.ContentTypeJSON
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) { return through(request, next) })
	})
	c, err := client.New(config, client.Options{Scheme: s.Client.Scheme(), Mapper: s.Client.RESTMapper()})
	return c, config, err
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
