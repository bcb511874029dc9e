// Package bastion reconciles Bastions: an SSH jump host in the shoot, behind a LoadBalancer Service.
package bastion

import (
	extensionsbastion "github.com/gardener/gardener/extensions/pkg/controller/bastion"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Options configure the controller.
type Options struct {
	Controller                controller.Options
	IgnoreOperationAnnotation bool
	ExtensionClasses          []extensionsv1alpha1.ExtensionClass
	Config                    configv1alpha1.Bastion
	Images                    images.Vector
	Pull                      workload.Pull
	Metal                     *metal.Connector
}

// AddToManager adds the Bastion controller. It also serves failed shoots, which is when SSH is needed most.
func AddToManager(mgr manager.Manager, options Options) error {
	return extensionsbastion.Add(mgr, extensionsbastion.AddArgs{
		Actuator:          &actuator{Options: options, seed: mgr.GetClient(), liveSeed: mgr.GetAPIReader(), recorder: mgr.GetEventRecorder(metalv1alpha1.ExtensionName)},
		ControllerOptions: options.Controller,
		Predicates:        extensionsbastion.DefaultPredicates(options.IgnoreOperationAnnotation),
		Type:              metalv1alpha1.ProviderType,
		ExtensionClasses:  options.ExtensionClasses,
	})
}
