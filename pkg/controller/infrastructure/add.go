// Package infrastructure reconciles a shoot's node network and its claims on egress IPs.
package infrastructure

import (
	"context"

	"github.com/gardener/gardener/extensions/pkg/controller/infrastructure"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/egress"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/predicates"
)

// Options configure the controller.
type Options struct {
	reconciling.Settings
	Metal *metal.Connector
}

// NewActuator returns the Infrastructure controller's actuator.
func NewActuator(mgr manager.Manager, options Options) *Actuator {
	return &Actuator{
		seed:      mgr.GetClient(),
		connector: options.Metal,
		egress:    egress.Publisher{Seed: mgr.GetClient(), Live: mgr.GetAPIReader()},
		recorder:  mgr.GetEventRecorder(metalv1alpha1.ExtensionName),
	}
}

// AddToManager adds the Infrastructure controller.
func AddToManager(ctx context.Context, mgr manager.Manager, options Options) error {
	actuator := NewActuator(mgr, options)
	return infrastructure.Add(mgr, infrastructure.AddArgs{
		Actuator:                  actuator,
		ConfigValidator:           actuator,
		KnownCodes:                metal.KnownCodes(),
		ControllerOptions:         options.Controller,
		Predicates:                predicates.Default(ctx, mgr, options.IgnoreOperationAnnotation),
		Type:                      metalv1alpha1.ProviderType,
		IgnoreOperationAnnotation: options.IgnoreOperationAnnotation,
		ExtensionClasses:          options.ExtensionClasses,
	})
}
