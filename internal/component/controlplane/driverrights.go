package controlplane

import (
	"slices"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	eventsv1 "k8s.io/api/events/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
)

const powerCycleRole = "metal-power-cycle"

// driverRightsInShoot returns the rights that the machine driver needs beyond those that Gardener gives it: to protect local
// volumes, and to write events on Nodes.
func driverRightsInShoot() []client.Object {
	driver := workload.Account{Name: v1beta1constants.DeploymentNameMachineControllerManager, Namespace: metav1.NamespaceSystem}
	return slices.Concat(
		driver.GrantEverywhere(protection.ObjectName, workload.Rule(storagev1.GroupName, "storageclasses", workload.Read)),
		// The events go to the namespace "default", but the resource manager cannot write a Role there.
		driver.GrantEverywhere(powerCycleRole, workload.Rule(eventsv1.GroupName, "events", "create patch")),
	)
}

// driverRightsInSeed lets the machine driver read its own shoot's Cluster and Firewalls before a power cycle.
func driverRightsInSeed(namespace string) []client.Object {
	driver := workload.Account{Name: v1beta1constants.DeploymentNameMachineControllerManager, Namespace: namespace}
	return slices.Concat(
		driver.GrantEverywhere(powerCycleRole+"-"+namespace, workload.Rule(extensionsv1alpha1.SchemeGroupVersion.Group, "clusters", "get", namespace)),
		driver.GrantIn(namespace, powerCycleRole, workload.Rule(firewallv2.GroupVersion.Group, "firewalls", "list")),
	)
}
