// Package apiserver starts a Kubernetes API server without controllers, so that specs decide every status, and
// finds the CRDs of a seed.
package apiserver

import (
	"errors"
	"slices"
	"time"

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

// Start returns when the CRDs are served. Environment.Stop ends the server.
func Start(paths programs.Paths, crds ...CRDs) (Server, error) {
	environment := &envtest.Environment{
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlane: envtest.ControlPlane{
			APIServer: &envtest.APIServer{Path: paths[programs.KubeAPIServer]},
			Etcd:      &envtest.Etcd{Path: paths[programs.Etcd]},
		},
	}
	config, err := environment.Start()
	if err != nil {
		return Server{}, err
	}
	server := Server{Environment: environment}
	server.Client, err = client.New(config, client.Options{Scheme: scheme.New()})
	if err = errors.Join(err, server.Install(slices.Concat(crds...))); err != nil {
		return Server{}, errors.Join(err, environment.Stop())
	}
	return server, nil
}

// Install returns when the CRDs are served.
func (s Server) Install(crds CRDs) error {
	_, err := envtest.InstallCRDs(s.Environment.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: time.Minute})
	return err
}
