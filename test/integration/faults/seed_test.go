package faults_test

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
)

// seed is an API server with a seed's CRDs. No controller runs, so an object changes only when a test changes it.
type seed struct {
	apiserver.Server
	name string
}

func startSeed(ctx context.Context, name string) *seed {
	GinkgoHelper()
	s := &seed{Server: apiserver.StartSeed(ctx), name: name}
	Expect(fakeseed.PrepareSeed(ctx, s.Client, name)).To(Succeed())
	return s
}

// connect returns a client whose requests pass through a function. The bodies are JSON, so that the function can read them.
func (s *seed) connect(through func(*http.Request, http.RoundTripper) (*http.Response, error)) (client.Client, *rest.Config, error) {
	config := rest.CopyConfig(s.Environment.Config)
	config.ContentType, config.QPS = runtime.ContentTypeJSON, -1
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) { return through(request, next) })
	})
	c, err := client.New(config, client.Options{Scheme: s.Scheme(), Mapper: s.RESTMapper()})
	return c, config, err
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
