package controlplane

import (
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
)

// driverRights returns the rights that the machine driver needs in the shoot to protect local volumes, beyond those
// that Gardener gives it.
func driverRights() []client.Object {
	driver := workload.Account{Name: v1beta1constants.DeploymentNameMachineControllerManager, Namespace: metav1.NamespaceSystem}
	return driver.GrantEverywhere(protection.ObjectName, workload.Rule(storagev1.GroupName, "storageclasses", workload.Read))
}
