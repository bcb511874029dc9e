package faults_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/programs"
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
	module, err := programs.ModuleDir(ctx, "github.com/gardener/gardener")
	Expect(err).NotTo(HaveOccurred())
	options := &envtest.CRDInstallOptions{}
	for _, group := range []string{"extensions.gardener.cloud", "resources.gardener.cloud", "machine.sapcloud.io"} {
		files, err := filepath.Glob(filepath.Join(module, "example", "seed-crds", "10-crd-"+group+"_*.yaml"))
		Expect(files, err).NotTo(BeEmpty())
		options.Paths = append(options.Paths, files...)
	}
	Expect(envtest.ReadCRDFiles(options)).To(Succeed())
	for _, manifest := range crds.Seed() {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		Expect(yaml.Unmarshal([]byte(manifest), crd)).To(Succeed())
		options.CRDs = append(options.CRDs, crd)
	}

	for _, crd := range options.CRDs {
		Expect(s.Client.Create(ctx, crd)).To(Succeed())
	}
	for _, crd := range options.CRDs {
		Expect(s.WaitFor(ctx, crd.Name, func(context.Context) error {
			_, err := s.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, crd.Spec.Versions[0].Name)
			return err
		})).To(Succeed())
	}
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
