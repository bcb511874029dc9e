package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/remote"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// The kinds that are read from the seed, as a Gap names them.
const (
	kindClusters           = "Clusters"
	kindInfrastructures    = "Infrastructures"
	kindControlPlanes      = "ControlPlanes"
	kindWorkers            = "Workers"
	kindMachineDeployments = "MachineDeployments"
	kindMachineSets        = "MachineSets"
	kindMachines           = "Machines"
	kindFirewalls          = "Firewalls"
	kindSecrets            = "Secrets"
)

// objects are what the seed holds of one shoot. The extension resources are nil unless they exist with the type metal.
type objects struct {
	cluster        *extensionsv1alpha1.Cluster
	infrastructure *extensionsv1alpha1.Infrastructure
	controlPlane   *extensionsv1alpha1.ControlPlane
	worker         *extensionsv1alpha1.Worker

	deployments []machinev1alpha1.MachineDeployment
	sets        []machinev1alpha1.MachineSet
	machines    []machinev1alpha1.Machine
	firewalls   []firewallv2.Firewall
	credentials *corev1.Secret
	// unread has the error of each kind that could not be listed.
	unread map[string]error
}

// listing is one request to the seed, and its outcome.
type listing struct {
	kind string
	list client.ObjectList
	// namespace is empty for the whole seed.
	namespace string
	// name, unless empty, selects the only object that is wanted.
	name string
	err  error
}

func (l *listing) read(ctx context.Context, seed client.Reader) {
	var options []client.ListOption
	if l.kind != kindClusters {
		options = append(options, client.InNamespace(l.namespace))
	}
	if l.name != "" {
		options = append(options, client.MatchingFields{metav1.ObjectNameField: l.name})
	}
	if l.err = seed.List(ctx, l.list, options...); meta.IsNoMatchError(l.err) {
		l.err = fmt.Errorf("the cluster has no CRD for %s", l.kind)
	}
}

// readSeed lists each kind once for each of the named namespaces, or else once for the whole seed.
func readSeed(ctx context.Context, seed client.Reader, named []string, progress *remote.Progress) (namespaces, error) {
	for _, name := range named {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q is not a namespace; name a shoot as shoot--<project>--<name>, and the seed with --kubeconfig", name)
		}
	}
	if len(named) == 0 {
		named = []string{metav1.NamespaceAll}
	}
	var clusters, others []*listing
	for _, namespace := range named {
		clusters = append(clusters, &listing{kind: kindClusters, list: &extensionsv1alpha1.ClusterList{}, namespace: namespace, name: namespace})
		others = append(others, listingsIn(namespace)...)
	}
	read := func(step string, listings []*listing) {
		var calls []func()
		for _, l := range listings {
			calls = append(calls, func() { l.read(ctx, seed) })
		}
		runAll(progress, step, calls)
	}

	// The Clusters come first, so that a seed which does not answer costs one timeout.
	read("reading the seed's Clusters", clusters)
	all := namespaces{}
	for _, l := range clusters {
		if l.err != nil {
			return nil, fmt.Errorf("listing the seed's Clusters: %w; is this a seed's kubeconfig, with the rights for status?", l.err)
		}
		if err := meta.EachListItem(l.list, all.add); err != nil {
			return nil, err
		}
	}
	read("reading the seed", others)
	for _, l := range others {
		if err := meta.EachListItem(l.list, all.add); err != nil {
			return nil, err
		}
	}
	for _, l := range others {
		for name, o := range all {
			if l.err != nil && cmp.Or(l.namespace, name) == name {
				o.unread[l.kind] = l.err
			}
		}
	}

	var absent []string
	for _, name := range named {
		if name != metav1.NamespaceAll && all[name] == nil {
			absent = append(absent, name)
		}
	}
	if len(absent) > 0 {
		return nil, errors.New("this seed has no shoot in the namespace " + strings.Join(absent, ", ") + "; without a namespace, status lists its shoots")
	}
	return all, nil
}

// listingsIn has the extension resources first, since one of them makes a namespace count as a shoot's.
func listingsIn(namespace string) []*listing {
	listings := []*listing{
		{kind: kindInfrastructures, list: &extensionsv1alpha1.InfrastructureList{}},
		{kind: kindControlPlanes, list: &extensionsv1alpha1.ControlPlaneList{}},
		{kind: kindWorkers, list: &extensionsv1alpha1.WorkerList{}},
		{kind: kindMachineDeployments, list: &machinev1alpha1.MachineDeploymentList{}},
		{kind: kindMachineSets, list: &machinev1alpha1.MachineSetList{}},
		{kind: kindMachines, list: &machinev1alpha1.MachineList{}},
		{kind: kindFirewalls, list: &firewallv2.FirewallList{}},
		// With the name in the request, a role can be limited to these Secrets.
		{kind: kindSecrets, list: &corev1.SecretList{}, name: v1beta1constants.SecretNameCloudProvider},
	}
	for _, l := range listings {
		l.namespace = namespace
	}
	return listings
}

type namespaces map[string]*objects

// add files an object under its namespace.
func (all namespaces) add(item runtime.Object) error {
	extension, makesShoot := item.(extensionsv1alpha1.Object)
	if makesShoot && extension.GetExtensionSpec().GetExtensionType() != metalv1alpha1.ProviderType {
		return nil
	}
	name := item.(client.Object).GetNamespace()
	if cluster, ok := item.(*extensionsv1alpha1.Cluster); ok {
		name, makesShoot = cluster.Name, true
	}
	if all[name] == nil {
		if !makesShoot {
			return nil
		}
		all[name] = &objects{unread: map[string]error{}}
	}
	switch o := all[name]; object := item.(type) {
	case *extensionsv1alpha1.Cluster:
		o.cluster = object
	case *extensionsv1alpha1.Infrastructure:
		o.infrastructure = object
	case *extensionsv1alpha1.ControlPlane:
		o.controlPlane = object
	case *extensionsv1alpha1.Worker:
		o.worker = object
	case *machinev1alpha1.MachineDeployment:
		o.deployments = append(o.deployments, *object)
	case *machinev1alpha1.MachineSet:
		o.sets = append(o.sets, *object)
	case *machinev1alpha1.Machine:
		o.machines = append(o.machines, *object)
	case *firewallv2.Firewall:
		o.firewalls = append(o.firewalls, *object)
	case *corev1.Secret:
		o.credentials = object
	}
	return nil
}
