// Package healthcheck reports the health of what the provider deploys, as conditions of its extension resources.
package healthcheck

import (
	"cmp"
	"context"
	"time"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	"github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	defaultSyncPeriod = 30 * time.Second
	// metalTimeout leaves a check the time to report without metal-api.
	metalTimeout = 10 * time.Second

	controlPlaneHealthy     = string(gardencorev1beta1.ShootControlPlaneHealthy)
	systemComponentsHealthy = string(gardencorev1beta1.ShootSystemComponentsHealthy)
	everyNodeReady          = string(gardencorev1beta1.ShootEveryNodeReady)
)

// Options configure the controllers.
type Options struct {
	reconciling.Settings
	// Config may be nil.
	Config         *extensionsconfigv1alpha1.HealthCheckConfig
	WipeProtection configv1alpha1.WipeProtection
	Metal          *metal.Connector
}

// AddToManager adds a health controller for each type of resource, and the gauges.
func AddToManager(mgr manager.Manager, options Options) error {
	config := ptr.Deref(options.Config, extensionsconfigv1alpha1.HealthCheckConfig{})
	seed, err := newCachingClient(mgr)
	if err != nil {
		return err
	}
	c := checker{
		seed:           seed,
		recorder:       mgr.GetEventRecorder(metalv1alpha1.ExtensionName),
		shootOptions:   ptr.Deref(config.ShootRESTOptions, extensionsconfigv1alpha1.RESTOptions{}),
		wipeProtection: options.WipeProtection,
		metal:          options.Metal.WithTimeout(metalTimeout),
	}
	// Only the leader runs a plain Runnable, so only the leader publishes the gauges.
	collector := newGauges(mgr.GetCache(), options.WipeProtection, clock.RealClock{}, mgr.GetLogger())
	if err := mgr.Add(manager.RunnableFunc(func(context.Context) error { return metrics.Registry.Register(collector) })); err != nil {
		return err
	}
	for _, resource := range []checkedKind{
		{extensionsv1alpha1.ControlPlaneResource, metalv1alpha1.ProviderType, &extensionsv1alpha1.ControlPlane{}, &extensionsv1alpha1.ControlPlaneList{}, c.controlPlaneChecks},
		{extensionsv1alpha1.WorkerResource, metalv1alpha1.ProviderType, &extensionsv1alpha1.Worker{}, &extensionsv1alpha1.WorkerList{}, c.workerChecks},
		extensionOfType(metalv1alpha1.AuditExtensionType, controlPlaneHealthy, c.checkAudit),
		extensionOfType(metalv1alpha1.EnvironmentsExtensionType, systemComponentsHealthy, c.checkEnvironments),
	} {
		if err := register(mgr, options, config.SyncPeriod.Duration, resource); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) controlPlaneChecks() checks {
	return checks{
		{ConditionType: controlPlaneHealthy, HealthCheck: inOrder(c.seedDeployment(cloudcontroller.Name), c.seedDeployment(firewallmanager.Name))},
		// The firewall comes first, since its failure explains the others.
		{ConditionType: systemComponentsHealthy, HealthCheck: inOrder(
			c.checkFirewallAndServers,
			c.managedResource(genericactuator.ControlPlaneShootChartResourceName),
			c.managedResource(genericactuator.StorageClassesChartResourceName),
			c.checkDuros,
			c.inShoot(c.checkLoadBalancers),
		)},
	}
}

func (c checker) workerChecks() checks {
	return checks{{ConditionType: everyNodeReady, HealthCheck: inOrder(c.checkNodes, c.checkKeptServers, c.checkHeldNodes)}}
}

type checks = []healthcheck.ConditionTypeToHealthCheck

// checkedKind is a kind and type of extension resource with its checks. The object and the list are empty, and only copied.
type checkedKind struct {
	kind, extensionType string
	object              extensionsv1alpha1.Object
	list                client.ObjectList
	newChecks           func() checks
}

func extensionOfType(extensionType, condition string, check seedCheck) checkedKind {
	newChecks := func() checks { return checks{{ConditionType: condition, HealthCheck: check}} }
	return checkedKind{extensionsv1alpha1.ExtensionResource, extensionType, &extensionsv1alpha1.Extension{}, &extensionsv1alpha1.ExtensionList{}, newChecks}
}

func register(mgr manager.Manager, options Options, syncPeriod time.Duration, resource checkedKind) error {
	newObject := func() extensionsv1alpha1.Object { return resource.object.DeepCopyObject().(extensionsv1alpha1.Object) }
	args := healthcheck.AddArgs{
		ControllerOptions:       options.Controller,
		Predicates:              healthcheck.DefaultPredicates(),
		Type:                    resource.extensionType,
		ExtensionClasses:        options.ExtensionClasses,
		SyncPeriod:              metav1.Duration{Duration: cmp.Or(syncPeriod, defaultSyncPeriod)},
		GetExtensionObjListFunc: func() client.ObjectList { return resource.list.DeepCopyObject().(client.ObjectList) },
	}
	conditions := sets.New[string]()
	for _, check := range resource.newChecks() {
		conditions.Insert(check.ConditionType)
	}
	if err := args.RegisterExtension(newObject, sets.List(conditions), extensionsv1alpha1.SchemeGroupVersion.WithKind(resource.kind), nil); err != nil {
		return err
	}
	return healthcheck.Register(mgr, args, actuatorPerRun(func() healthcheck.HealthCheckActuator {
		return healthcheck.NewActuator(mgr, args.Type, resource.kind, newObject, resource.newChecks(), extensionsconfigv1alpha1.RESTOptions{}, args.ExtensionClasses)
	}))
}

// actuatorPerRun gives every run checks of its own. Gardener's actuator writes into its checks, which races with other runs.
type actuatorPerRun func() healthcheck.HealthCheckActuator

func (newActuator actuatorPerRun) ExecuteHealthCheckFunctions(ctx context.Context, log logr.Logger, request types.NamespacedName) (*[]healthcheck.Result, error) {
	return newActuator().ExecuteHealthCheckFunctions(ctx, log, request)
}
