package firewall

import (
	"context"
	"fmt"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Get returns the shoot's FirewallDeployment, or nil if it has none.
func Get(ctx context.Context, seed client.Reader, namespace string) (*firewallv2.FirewallDeployment, error) {
	deployment := &firewallv2.FirewallDeployment{}
	switch err := seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: DeploymentName}, deployment); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the FirewallDeployment: %w", err)
	}
	return deployment, nil
}

// List returns the shoot's Firewalls.
func List(ctx context.Context, seed client.Reader, namespace string) ([]firewallv2.Firewall, error) {
	firewalls := &firewallv2.FirewallList{}
	if err := seed.List(ctx, firewalls, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the Firewalls: %w", err)
	}
	return firewalls.Items, nil
}
