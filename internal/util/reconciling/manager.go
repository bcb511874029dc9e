package reconciling

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// WithClient returns the manager with another client, for those parts of Gardener's library that take only a manager.
func WithClient(mgr manager.Manager, c client.Client) manager.Manager {
	return managerWithClient{Manager: mgr, client: c}
}

type managerWithClient struct {
	manager.Manager
	client client.Client
}

func (m managerWithClient) GetClient() client.Client { return m.client }
