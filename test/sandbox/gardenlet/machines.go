package gardenlet

import (
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

// startMachines runs the stand-ins for the shoot's allocated machines, until the returned function is called.
func (s *Shoot) startMachines() (stop func()) {
	return hardware.Start(hardware.Options{
		Metal:               s.metal,
		ClusterID:           string(s.manifests.Shoot.UID),
		KubeletVersion:      s.kubeletVersion,
		InPlaceImageVersion: s.inPlaceImageVersion,
		Log:                 s.seed.Options.Log.With("shoot", s.Namespace),
		Shoot: func() client.Client {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			return s.nodeClient
		},
		Resolve: func(host string) string {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			return s.hosts[host]
		},
	})
}

// connectMachines tells the machines where the API servers are. An earlier seed stays within their reach.
func (s *Shoot) connectMachines(nodeClient client.Client) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.nodeClient, s.hosts[s.seed.Host], s.hosts[s.apiServerHost()] = nodeClient, s.seed.Address, s.cluster.Address
}

func (s *Shoot) kubeletVersion(poolName string) string {
	spec := s.Object().Spec
	for _, pool := range spec.Provider.Workers {
		if pool.Name == poolName && pool.Kubernetes != nil && pool.Kubernetes.Version != nil {
			return *pool.Kubernetes.Version
		}
	}
	return spec.Kubernetes.Version
}

func (s *Shoot) inPlaceImageVersion(poolName string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, pool := range s.manifests.Shoot.Spec.Provider.Workers {
		if pool.Name == poolName && v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy) {
			return *pool.Machine.Image.Version
		}
	}
	return ""
}
