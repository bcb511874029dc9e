// Package seed runs a seed cluster: its control plane, what a gardenlet installs in it, and our provider.
package seed

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync/atomic"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const (
	serviceCIDR = "100.64.0.0/16"
	podCIDR     = "100.96.0.0/16"
)

// Options describes a seed.
type Options struct {
	Name string
	// Dir holds the state of the seed and its shoots, and LogDir their logs.
	Dir, LogDir string
	Programs    programs.Paths
	Scheme      *runtime.Scheme
	Provider    ProviderOptions
	// Garden, if set, waits for the garden from which the provider is installed, and to which it has access.
	Garden func() (Garden, error)
	Steps  *steps.Runner
	Log    *slog.Logger
	// KeepDeletionPauses turns machineDeletions off.
	KeepDeletionPauses bool
}

// Seed is a running seed.
type Seed struct {
	*cluster.Cluster
	Options Options
	Kubelet *pods.Kubelet
	Images  *images.Catalog
	// Host is the DNS name under which firewalls reach the API server.
	Host     string
	Provider Provider
	// GardenerVersion is that of the Gardener module in go.mod.
	GardenerVersion string

	// installed is what the provider was last installed with, or is first to be.
	installed ProviderOptions
	// garden is nil unless gardenlet's controllers run against a real one.
	garden  atomic.Pointer[joinedGarden]
	cleanup steps.Cleanup
}

// Start returns when the provider is ready for shoots.
func Start(ctx context.Context, options Options) (*Seed, error) {
	s := &Seed{Options: options, Host: "api." + options.Name + ".sandbox.test", Images: images.NewCatalog(options.Programs), installed: options.Provider}
	s.Kubelet = pods.NewKubelet(pods.Options{
		ProgramFor: s.Images.ProgramFor,
		Dir:        filepath.Join(options.Dir, "pods"),
		LogDir:     options.LogDir,
		Log:        options.Log,
	})

	if err := options.Steps.Run(ctx,
		steps.Step{Name: "Start the seed's etcd and kube-apiserver", Do: func(ctx context.Context) error { return s.startCluster(ctx, s.Kubelet.Resolve) }},
		steps.Step{Name: "Install Gardener's CRDs and start kube-controller-manager", Do: s.bootstrap},
		steps.Step{Name: "Start the seed's gardener-resource-manager", Do: s.deployResourceManager},
		steps.Step{Name: "Install gardener-extension provider through gardenlet's controller", Do: s.startProvider},
	); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop ends the seed's pods, then its control plane.
func (s *Seed) Stop() {
	s.cleanup.Run()
}

// Object returns the Seed resource that a garden would hold.
func (s *Seed) Object() *gardencorev1beta1.Seed {
	return &gardencorev1beta1.Seed{
		ObjectMeta: metav1.ObjectMeta{Name: s.Options.Name},
		Spec: gardencorev1beta1.SeedSpec{
			Provider: gardencorev1beta1.SeedProvider{Type: metalv1alpha1.ProviderType, Region: "sandbox"},
			Networks: gardencorev1beta1.SeedNetworks{Pods: podCIDR, Services: serviceCIDR},
		},
		Status: gardencorev1beta1.SeedStatus{KubernetesVersion: &s.Version, ClusterIdentity: &s.Options.Name},
	}
}

func (s *Seed) startProvider(ctx context.Context) error {
	if s.Options.Garden == nil {
		return s.InstallProvider(ctx, s.Options.Provider)
	}
	garden, err := s.Options.Garden()
	if err != nil {
		return err
	}
	return s.JoinGarden(ctx, garden)
}

func (s *Seed) startCluster(ctx context.Context, resolve cluster.Resolver, env ...string) error {
	ca, err := (&secretsutils.CertificateSecretConfig{Name: "ca", CommonName: s.Options.Name, CertType: secretsutils.CACert}).GenerateCertificate()
	if err != nil {
		return err
	}
	s.Cluster, err = cluster.Start(ctx, cluster.Options{
		Name:           s.Options.Name,
		Dir:            s.Options.Dir,
		LogDir:         s.Options.LogDir,
		Programs:       s.Options.Programs,
		Scheme:         s.Options.Scheme,
		CA:             ca,
		DNSNames:       []string{s.Host},
		ServiceCIDR:    serviceCIDR,
		ResolveService: resolve,
		ResolveURL:     resolve,
		AuditedUser:    serviceaccount.MakeUsername(s.providerNamespace(), providerName),
		Env:            env,
	})
	if err != nil {
		return err
	}
	s.cleanup.Add(s.Cluster.Stop)
	return nil
}
