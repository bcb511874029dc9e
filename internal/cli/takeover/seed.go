package takeover

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Seed is a read-only client of a seed.
type Seed struct {
	client.Reader
	discovery.ServerVersionInterface
}

// Connect returns a client of the seed.
func Connect(seed remote.Cluster) (*Seed, error) {
	config, err := seed.Config()
	if err != nil {
		return nil, err
	}
	reader, err := remote.NewReader(config)
	if err != nil {
		return nil, err
	}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	return &Seed{Reader: reader, ServerVersionInterface: server}, err
}

// namespace holds the objects of one shoot. The extension resources are nil unless they exist with the type metal.
type namespace struct {
	infrastructure *extensionsv1alpha1.Infrastructure
	controlPlane   *extensionsv1alpha1.ControlPlane
	worker         *extensionsv1alpha1.Worker

	machineDeployments []*machinev1alpha1.MachineDeployment
	classes            []machinev1alpha1.MachineClass
	firewallDeployment *firewallv2.FirewallDeployment
	firewalls          int
	// inShoot is what the ControlPlane has put into the shoot.
	inShoot []resourcesv1alpha1.ObjectReference
}

// readNamespaces lists each kind once for the whole seed. Of the Clusters, which are large, it takes only the names.
func readNamespaces(ctx context.Context, seed client.Reader) (map[string]*namespace, error) {
	const (
		noSeed  = "is this a seed's kubeconfig?"
		noMetal = "has metal-stack's extension ever run in this seed?"
	)
	clusters := &metav1.PartialObjectMetadataList{}
	clusters.SetGroupVersionKind(extensionsv1alpha1.SchemeGroupVersion.WithKind("ClusterList"))
	namespaces := namespaces{}
	for _, kind := range []struct {
		name, ifMissing string
		list            client.ObjectList
		only            fields.Selector
	}{
		{name: "Clusters", ifMissing: noSeed, list: clusters},
		{name: "Infrastructures", ifMissing: noSeed, list: &extensionsv1alpha1.InfrastructureList{}},
		{name: "ControlPlanes", ifMissing: noSeed, list: &extensionsv1alpha1.ControlPlaneList{}},
		{name: "Workers", ifMissing: noSeed, list: &extensionsv1alpha1.WorkerList{}},
		{name: "MachineDeployments", ifMissing: noSeed, list: &machinev1alpha1.MachineDeploymentList{}},
		{name: "MachineClasses", ifMissing: noSeed, list: &machinev1alpha1.MachineClassList{}},
		{
			name: "ManagedResources", ifMissing: noSeed, list: &resourcesv1alpha1.ManagedResourceList{},
			only: fields.OneTermEqualSelector(metav1.ObjectNameField, genericactuator.ControlPlaneShootChartResourceName),
		},
		{
			name: "FirewallDeployments", ifMissing: noMetal, list: &firewallv2.FirewallDeploymentList{},
			only: fields.OneTermEqualSelector(metav1.ObjectNameField, firewall.DeploymentName),
		},
		{name: "Firewalls", ifMissing: noMetal, list: &firewallv2.FirewallList{}},
	} {
		if err := seed.List(ctx, kind.list, &client.ListOptions{FieldSelector: kind.only}); meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("the cluster has no CRD for %s; %s", kind.name, kind.ifMissing)
		} else if err != nil {
			return nil, fmt.Errorf("listing the seed's %s: %w", kind.name, err)
		}
		if err := meta.EachListItem(kind.list, namespaces.add); err != nil {
			return nil, err
		}
	}
	return namespaces, nil
}

type namespaces map[string]*namespace

// add files an object under its namespace.
func (all namespaces) add(item runtime.Object) error {
	extension, makesShoot := item.(extensionsv1alpha1.Object)
	if makesShoot && extension.GetExtensionSpec().GetExtensionType() != metalv1alpha1.ProviderType {
		return nil
	}
	name := item.(client.Object).GetNamespace()
	if cluster, ok := item.(*metav1.PartialObjectMetadata); ok {
		name, makesShoot = cluster.Name, true
	}
	// Clusters and extension resources are listed first. A namespace without one of them is no shoot.
	n := cmp.Or(all[name], &namespace{})
	if makesShoot {
		all[name] = n
	}
	switch object := item.(type) {
	case *extensionsv1alpha1.Infrastructure:
		n.infrastructure = object
	case *extensionsv1alpha1.ControlPlane:
		n.controlPlane = object
	case *extensionsv1alpha1.Worker:
		n.worker = object
	case *machinev1alpha1.MachineDeployment:
		n.machineDeployments = append(n.machineDeployments, object)
	case *machinev1alpha1.MachineClass:
		n.classes = append(n.classes, *object)
	case *resourcesv1alpha1.ManagedResource:
		n.inShoot = object.Status.Resources
	case *firewallv2.FirewallDeployment:
		n.firewallDeployment = object
	case *firewallv2.Firewall:
		n.firewalls++
	}
	return nil
}
