package firewall

import (
	"context"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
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

// ListSets returns the shoot's FirewallSets.
func ListSets(ctx context.Context, seed client.Reader, namespace string) ([]firewallv2.FirewallSet, error) {
	sets := &firewallv2.FirewallSetList{}
	if err := seed.List(ctx, sets, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the FirewallSets: %w", err)
	}
	return sets.Items, nil
}

// GetInfrastructure returns the shoot's Infrastructure, which holds the firewalls' state and their egress CIDRs.
func GetInfrastructure(ctx context.Context, seed client.Reader, cluster *extensionscontroller.Cluster) (*extensionsv1alpha1.Infrastructure, error) {
	infrastructure := &extensionsv1alpha1.Infrastructure{}
	if err := seed.Get(ctx, client.ObjectKey{Namespace: cluster.ObjectMeta.Name, Name: cluster.Shoot.Name}, infrastructure); err != nil {
		return nil, fmt.Errorf("reading the Infrastructure: %w", err)
	}
	return infrastructure, nil
}

// RequestRoll asks firewall-controller-manager to replace a set's firewalls. Only the latest set can be rolled.
func RequestRoll(ctx context.Context, seed client.Client, set *firewallv2.FirewallSet) error {
	if err := kubernetesutils.SetAnnotationAndUpdate(ctx, seed, set, firewallv2.RollSetAnnotation, "true"); err != nil {
		return fmt.Errorf("rolling FirewallSet %s: %w", set.Name, err)
	}
	return nil
}
