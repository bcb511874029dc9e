// Package audit reconciles Extensions of the type metal-audit: a forwarder for the API server's audit events.
package audit

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/internal/predicates"
)

// ControllerName is the name by which operators disable the controller.
const ControllerName = "audit"

// Options configure the controller.
type Options struct {
	reconciling.Settings
	Config configv1alpha1.Audit
	Images images.Vector
	Pull   workload.Pull
}

// AddToManager adds the controller.
func AddToManager(ctx context.Context, mgr manager.Manager, options Options) error {
	a := &actuator{Options: options, seed: mgr.GetClient(), recorder: mgr.GetEventRecorder(metalv1alpha1.ExtensionName)}
	return extension.Add(mgr, extension.AddArgs{
		Actuator:                  a,
		Name:                      ControllerName,
		FinalizerSuffix:           metalv1alpha1.AuditExtensionType,
		Type:                      metalv1alpha1.AuditExtensionType,
		ControllerOptions:         options.Controller,
		Predicates:                predicates.Default(ctx, mgr, options.IgnoreOperationAnnotation),
		WatchBuilder:              extensionscontroller.NewWatchBuilder(func(c controller.Controller) error { return c.Watch(a.mendedOutputs(mendInterval)) }),
		IgnoreOperationAnnotation: options.IgnoreOperationAnnotation,
		ExtensionClasses:          options.ExtensionClasses,
	})
}
