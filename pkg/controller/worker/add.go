// Package worker reconciles a shoot's firewall and its worker machines.
package worker

import (
	"context"

	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/controller/worker/genericactuator"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/predicates"
)

// Options configure the controller.
type Options struct {
	reconciling.Settings
	SelfHostedShootCluster bool
	Config                 *configv1alpha1.ControllerConfiguration
	Metal                  *metal.Connector
	// SeedAPIHost is the host under which the provider reaches the seed's API server.
	SeedAPIHost string
	// Garden is nil if the provider has no access to the garden.
	Garden client.Client
}

// NewActuator returns the Worker controller's actuator.
func NewActuator(mgr manager.Manager, options Options) *Actuator {
	a := &Actuator{
		options:      options,
		seed:         mgr.GetClient(),
		live:         mgr.GetAPIReader(),
		recorder:     mgr.GetEventRecorder(metalv1alpha1.ExtensionName),
		retries:      newRetries(),
		consentLocks: keymutex.NewHashed(consentLockCount),
	}
	a.generic = genericactuator.NewActuator(interruptibleManager{mgr}, nil, a, metal.CodesOf)
	return a
}

// AddToManager adds the Worker controller.
func AddToManager(ctx context.Context, mgr manager.Manager, options Options) error {
	actuator := NewActuator(mgr, options)
	if err := actuator.addConsentController(mgr); err != nil {
		return err
	}
	if err := mgr.Add(manager.RunnableFunc(actuator.RecordInitialLayouts)); err != nil {
		return err
	}
	options.Controller.RateLimiter = actuator.RateLimiter()
	return worker.Add(ctx, mgr, worker.AddArgs{
		Actuator:                  actuator,
		ControllerOptions:         options.Controller,
		Predicates:                predicates.Default(ctx, mgr, options.IgnoreOperationAnnotation),
		Type:                      metalv1alpha1.ProviderType,
		IgnoreOperationAnnotation: options.IgnoreOperationAnnotation,
		ExtensionClasses:          options.ExtensionClasses,
		SelfHostedShootCluster:    options.SelfHostedShootCluster,
	})
}
