// Package healthcheck reports the health of what the provider deploys, as conditions of its extension resources.
package healthcheck

import (
	"cmp"
	"context"
	"time"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck/general"
	"github.com/gardener/gardener/extensions/pkg/util"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const defaultSyncPeriod = 30 * time.Second

// Options configure the controllers.
type Options struct {
	Controller       controller.Options
	ExtensionClasses []extensionsv1alpha1.ExtensionClass
	// Config may be nil.
	Config         *extensionsconfigv1alpha1.HealthCheckConfig
	WipeProtection configv1alpha1.WipeProtection
}

// AddToManager adds a health controller for each type of resource, and the gauges.
func AddToManager(mgr manager.Manager, options Options) error {
	held := heldNodes{seed: mgr.GetClient(), recorder: mgr.GetEventRecorder(metalv1alpha1.ExtensionName), config: options.WipeProtection}
	// Only the leader runs a plain Runnable, so only the leader publishes the gauges.
	if err := mgr.Add(manager.RunnableFunc(func(context.Context) error { return metrics.Registry.Register(newGauges(mgr, held)) })); err != nil {
		return err
	}
	config := ptr.Deref(options.Config, extensionsconfigv1alpha1.HealthCheckConfig{})
	shoots := shootAccess{seed: mgr.GetClient(), options: ptr.Deref(config.ShootRESTOptions, extensionsconfigv1alpha1.RESTOptions{})}
	for _, resource := range []checkedKind{
		{
			kind:      extensionsv1alpha1.ControlPlaneResource,
			newObject: func() extensionsv1alpha1.Object { return &extensionsv1alpha1.ControlPlane{} },
			newList:   func() client.ObjectList { return &extensionsv1alpha1.ControlPlaneList{} },
			newChecks: func() []healthcheck.ConditionTypeToHealthCheck { return controlPlaneChecks(mgr.GetClient(), shoots) },
		},
		{
			kind:      extensionsv1alpha1.WorkerResource,
			newObject: func() extensionsv1alpha1.Object { return &extensionsv1alpha1.Worker{} },
			newList:   func() client.ObjectList { return &extensionsv1alpha1.WorkerList{} },
			newChecks: func() []healthcheck.ConditionTypeToHealthCheck { return workerChecks(shoots, held) },
		},
		extensionOfType(metalv1alpha1.AuditExtensionType, gardencorev1beta1.ShootControlPlaneHealthy, auditCheck(mgr.GetClient())),
		extensionOfType(metalv1alpha1.EnvironmentsExtensionType, gardencorev1beta1.ShootSystemComponentsHealthy, environmentsCheck(mgr.GetClient())),
	} {
		if err := register(mgr, options, config.SyncPeriod.Duration, resource); err != nil {
			return err
		}
	}
	return nil
}

func controlPlaneChecks(seed client.Reader, shoots shootAccess) []healthcheck.ConditionTypeToHealthCheck {
	const controlPlane, system = string(gardencorev1beta1.ShootControlPlaneHealthy), string(gardencorev1beta1.ShootSystemComponentsHealthy)
	return []healthcheck.ConditionTypeToHealthCheck{
		{ConditionType: controlPlane, HealthCheck: seedDeployment(seed, cloudcontroller.Name)},
		{ConditionType: controlPlane, HealthCheck: seedDeployment(seed, firewallmanager.Name)},
		{ConditionType: system, HealthCheck: general.CheckManagedResource(genericactuator.ControlPlaneShootChartResourceName)},
		{ConditionType: system, HealthCheck: general.CheckManagedResource(genericactuator.StorageClassesChartResourceName)},
		{ConditionType: system, HealthCheck: firewallCheck(seed)},
		{ConditionType: system, HealthCheck: durosCheck(seed)},
		{ConditionType: system, HealthCheck: shoots.check(shoots.checkLoadBalancers)},
	}
}

func workerChecks(shoots shootAccess, held heldNodes) []healthcheck.ConditionTypeToHealthCheck {
	const nodes = string(gardencorev1beta1.ShootEveryNodeReady)
	return []healthcheck.ConditionTypeToHealthCheck{
		{
			ConditionType: nodes,
			HealthCheck:   shoots.check(shoots.checkNodes),
			ErrorCodeCheckFunc: func(err error) []gardencorev1beta1.ErrorCode {
				return util.DetermineErrorCodes(err, metal.KnownCodes())
			},
		},
		{ConditionType: nodes, HealthCheck: keptServersCheck(shoots.seed)},
		{ConditionType: nodes, HealthCheck: seedCheck(held.check)},
	}
}

// checkedKind is a kind of extension resource with its checks.
type checkedKind struct {
	kind string
	// extensionType defaults to the provider's.
	extensionType string
	newObject     healthcheck.GetExtensionObjectFunc
	newList       healthcheck.GetExtensionObjectListFunc
	newChecks     func() []healthcheck.ConditionTypeToHealthCheck
}

func register(mgr manager.Manager, options Options, syncPeriod time.Duration, resource checkedKind) error {
	args := healthcheck.AddArgs{
		ControllerOptions:       options.Controller,
		Predicates:              healthcheck.DefaultPredicates(),
		Type:                    cmp.Or(resource.extensionType, metalv1alpha1.ProviderType),
		ExtensionClasses:        options.ExtensionClasses,
		SyncPeriod:              metav1.Duration{Duration: cmp.Or(syncPeriod, defaultSyncPeriod)},
		GetExtensionObjListFunc: resource.newList,
	}
	conditions := sets.New[string]()
	for _, check := range resource.newChecks() {
		conditions.Insert(check.ConditionType)
	}
	if err := args.RegisterExtension(resource.newObject, sets.List(conditions), extensionsv1alpha1.SchemeGroupVersion.WithKind(resource.kind), nil); err != nil {
		return err
	}
	return healthcheck.Register(mgr, args, actuatorPerRun(func() healthcheck.HealthCheckActuator {
		return healthcheck.NewActuator(mgr, args.Type, resource.kind, resource.newObject, resource.newChecks(), extensionsconfigv1alpha1.RESTOptions{}, args.ExtensionClasses)
	}))
}

// actuatorPerRun gives every run checks of its own. Gardener's actuator writes into its checks, which races with other runs.
type actuatorPerRun func() healthcheck.HealthCheckActuator

// ExecuteHealthCheckFunctions implements healthcheck.HealthCheckActuator.
func (newActuator actuatorPerRun) ExecuteHealthCheckFunctions(ctx context.Context, log logr.Logger, request types.NamespacedName) (*[]healthcheck.Result, error) {
	return newActuator().ExecuteHealthCheckFunctions(ctx, log, request)
}
