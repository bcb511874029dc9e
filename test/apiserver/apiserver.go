// Package apiserver starts a Kubernetes API server without controllers, so that specs decide every status, and
// finds the CRDs of a seed.
package apiserver

import (
	"context"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// Server is a running API server, and a client with every right that reads from it.
type Server struct {
	client.Client

	Environment *envtest.Environment
}

// Start runs etcd and kube-apiserver, and returns when the CRDs are served. Both stop in the cleanup of the Ginkgo
// node that called it, which is usually BeforeSuite.
func Start(ctx context.Context, crds ...CRDs) Server {
	GinkgoHelper()
	return start(ctx, func(stop func() error) { DeferCleanup(stop) }, crds)
}

func start(ctx context.Context, cleanUp func(stop func() error), crds []CRDs) Server {
	GinkgoHelper()
	paths, err := programs.Ensure(ctx, GinkgoWriter, programs.Etcd, programs.KubeAPIServer)
	Expect(err).NotTo(HaveOccurred())

	apiServer := &envtest.APIServer{Path: paths[programs.KubeAPIServer]}
	apiServer.Configure().
		// The watch cache lists and watches every resource at the start, whether a spec uses it or not.
		Set("watch-cache", "false").
		Set("enable-priority-and-fairness", "false").
		Set("endpoint-reconciler-type", "none").
		Set("profiling", "false")
	environment := &envtest.Environment{
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
		ControlPlane:             envtest.ControlPlane{APIServer: apiServer, Etcd: &envtest.Etcd{Path: paths[programs.Etcd]}},
	}
	config, err := environment.Start()
	Expect(err).NotTo(HaveOccurred())
	cleanUp(environment.Stop)

	server := Server{Environment: environment}
	server.Client, err = client.New(config, client.Options{Scheme: scheme.New()})
	Expect(err).NotTo(HaveOccurred())
	Expect(server.Install(slices.Concat(crds...))).To(Succeed())
	return server
}

// StartSeed is Start with the CRDs that the provider's controllers use in a seed: Gardener's extension resources,
// ManagedResources, machine-controller-manager's resources and the provider's own.
func StartSeed(ctx context.Context, more ...CRDs) Server {
	GinkgoHelper()
	return Start(ctx, append(more, seedCRDs(ctx)...)...)
}

// StartSeedFor is StartSeed for a Go benchmark, which has called Gomega's RegisterTestingT.
func StartSeedFor(b *testing.B) Server {
	return start(b.Context(), func(stop func() error) { b.Cleanup(func() { Expect(stop()).To(Succeed()) }) }, seedCRDs(b.Context()))
}

func seedCRDs(ctx context.Context) []CRDs {
	GinkgoHelper()
	metal, err := MetalCRDs()
	Expect(err).NotTo(HaveOccurred())
	return []CRDs{metal, Gardener(ctx, "extensions.gardener.cloud_*", "resources.gardener.cloud_*", "machine.sapcloud.io_*")}
}

// Gardener is GardenerCRDs for a Ginkgo node, which fails on an error.
func Gardener(ctx context.Context, patterns ...string) CRDs {
	GinkgoHelper()
	crds, err := GardenerCRDs(ctx, patterns...)
	Expect(err).NotTo(HaveOccurred())
	return crds
}

// Install returns when the CRDs are served.
func (s Server) Install(crds CRDs) error {
	_, err := envtest.InstallCRDs(s.Environment.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: time.Minute})
	return err
}
