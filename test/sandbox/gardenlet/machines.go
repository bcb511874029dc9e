package gardenlet

import (
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

// startMachines brings the shoot's allocated machines to life, until the returned function is called.
func (s *Shoot) startMachines() (stop func()) {
	return hardware.Start(hardware.Options{
		Metal:          s.metal,
		ClusterID:      string(s.manifests.Shoot.UID),
		KubeletVersion: s.kubeletVersion,
		UpdatesInPlace: s.updatesInPlace,
		Log:            s.seed.Options.Log.With("shoot", s.Namespace),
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

func (s *Shoot) updatesInPlace(poolName string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.ContainsFunc(s.manifests.Shoot.Spec.Provider.Workers, func(pool gardencorev1beta1.Worker) bool {
		return pool.Name == poolName && v1beta1helper.IsUpdateStrategyInPlace(pool.UpdateStrategy)
	})
}
