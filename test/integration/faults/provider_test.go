package faults_test

import (
	"context"
	"errors"
	"sync/atomic"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionscontrolplane "github.com/gardener/gardener/extensions/pkg/controller/controlplane"
	extensionsinfrastructure "github.com/gardener/gardener/extensions/pkg/controller/infrastructure"
	extensionsworker "github.com/gardener/gardener/extensions/pkg/controller/worker"
	"github.com/gardener/gardener/extensions/pkg/util"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/go-logr/logr"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver/powercycle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/infrastructure"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker"
)

// provider is the code under test.
type provider struct {
	validator      extensionsinfrastructure.ConfigValidator
	infrastructure extensionsinfrastructure.Actuator
	controlPlane   extensionscontrolplane.Actuator
	worker         extensionsworker.Actuator
	driver         driver.Driver
	newDriver      func() *machinedriver.Driver
	cycler         *powercycle.Cycler
}

// interceptedManager gives the actuators a client without a cache, and drops their events.
type interceptedManager struct {
	manager.Manager
	client client.Client
	config *rest.Config
}

func (m interceptedManager) GetClient() client.Client    { return m.client }
func (m interceptedManager) GetAPIReader() client.Reader { return m.client }
func (m interceptedManager) GetScheme() *runtime.Scheme  { return m.client.Scheme() }
func (m interceptedManager) GetConfig() *rest.Config     { return m.config }
func (interceptedManager) GetEventRecorder(string) recorder.EventRecorder {
	return &events.FakeRecorder{}
}

func (s *scenario) newProvider(in *seed) (p provider, err error) {
	var mgr interceptedManager
	if mgr.client, mgr.config, err = in.connect(s.interceptSeed); err != nil {
		return p, err
	}
	vector, err := images.Load("", "")
	if err != nil {
		return p, err
	}
	shootWebhooks := &atomic.Value{}
	shootWebhooks.Store(&extensionswebhook.Configs{
		MutatingWebhookConfig: &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "shoot"}},
	})

	connector, config := metal.NewConnector(metal.DefaultTimeout), s.ControllerConfiguration
	p.validator = infrastructure.NewActuator(mgr, infrastructure.Options{Metal: connector})
	p.infrastructure = infrastructure.NewActuator(mgr, infrastructure.Options{Metal: connector})
	p.worker = worker.NewActuator(mgr, worker.Options{Config: config, Metal: connector})
	// The seed's API server also serves as that of the shoot, which thus has no Nodes.
	p.newDriver = func() *machinedriver.Driver {
		return machinedriver.New(connector, &events.FakeRecorder{}, mgr.client, in.Client, machinedriver.Options{Nodes: in.Client})
	}
	p.driver = p.newDriver()
	p.cycler = p.newDriver().Cycler(s.Namespace,
		powercycle.Cluster{Live: mgr.client, Cache: mgr.client, Events: &events.FakeRecorder{}}, powercycle.Cluster{Events: &events.FakeRecorder{}})
	p.cycler.BootOrderWait = 0
	p.controlPlane, err = controlplane.NewActuator(mgr, controlplane.Options{Config: config, Images: vector, Metal: connector, ShootWebhookConfig: shootWebhooks})
	return p, err
}

// action is a method of an actuator.
type action[Object client.Object] func(context.Context, logr.Logger, Object, *extensionscontroller.Cluster) error

// attempt reads the resource and the Cluster anew, as Gardener's reconcilers do.
func attempt[Object client.Object](ctx context.Context, s *scenario, object Object, act action[Object]) error {
	cluster, err := extensionscontroller.GetCluster(ctx, s.current.client, s.Namespace)
	if err := errors.Join(err, s.current.client.Get(ctx, client.ObjectKey{Name: s.Shoot.Name}, object)); err != nil {
		return err
	}
	return act(ctx, logr.Discard(), object, cluster)
}

// isRetried reports whether gardenlet tries again after an extension's error.
func isRetried(err error) bool {
	return !v1beta1helper.HasNonRetryableErrorCode(gardencorev1beta1.LastError{Codes: v1beta1helper.ExtractErrorCodes(err)})
}

// validated gives the validator's findings the codes that Gardener's reconciler gives them.
func (p provider) validated(act action[*extensionsv1alpha1.Infrastructure]) action[*extensionsv1alpha1.Infrastructure] {
	return func(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Infrastructure, cluster *extensionscontroller.Cluster) error {
		switch problems := p.validator.Validate(ctx, object); {
		case len(problems) == 0:
			return act(ctx, log, object, cluster)
		case len(problems.Filter(field.NewErrorTypeMatcher(field.ErrorTypeInternal))) < len(problems):
			return util.DetermineError(problems.ToAggregate(), metal.KnownCodes())
		default:
			return v1beta1helper.NewErrorWithCodes(problems.ToAggregate(), gardencorev1beta1.ErrorConfigurationProblem)
		}
	}
}

func withoutRequeue(act func(context.Context, logr.Logger, *extensionsv1alpha1.ControlPlane, *extensionscontroller.Cluster) (bool, error)) action[*extensionsv1alpha1.ControlPlane] {
	return func(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.ControlPlane, cluster *extensionscontroller.Cluster) error {
		requeue, err := act(ctx, log, object, cluster)
		if err == nil && requeue {
			return errors.New("the ControlPlane of a shoot that is not hibernated asks for a requeue")
		}
		return err
	}
}

func (s *scenario) reconcileInfrastructure(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.Infrastructure{}, s.current.provider.validated(s.current.provider.infrastructure.Reconcile))
}

func (s *scenario) migrateInfrastructure(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.Infrastructure{}, s.current.provider.infrastructure.Migrate)
}

func (s *scenario) restoreInfrastructure(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.Infrastructure{}, s.current.provider.validated(s.current.provider.infrastructure.Restore))
}

func (s *scenario) deleteInfrastructure(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.Infrastructure{}, s.current.provider.infrastructure.Delete)
}

func (s *scenario) reconcileControlPlane(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.ControlPlane{}, withoutRequeue(s.current.provider.controlPlane.Reconcile))
}

func (s *scenario) migrateControlPlane(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.ControlPlane{}, s.current.provider.controlPlane.Migrate)
}

func (s *scenario) restoreControlPlane(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.ControlPlane{}, withoutRequeue(s.current.provider.controlPlane.Restore))
}

func (s *scenario) deleteControlPlane(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.ControlPlane{}, s.current.provider.controlPlane.Delete)
}

func (s *scenario) reconcileWorker(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.Worker{}, s.current.provider.worker.Reconcile)
}

func (s *scenario) migrateWorker(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.Worker{}, s.current.provider.worker.Migrate)
}

func (s *scenario) restoreWorker(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.Worker{}, s.current.provider.worker.Restore)
}

func (s *scenario) deleteWorker(ctx context.Context) error {
	return attempt(ctx, s, &extensionsv1alpha1.Worker{}, s.current.provider.worker.Delete)
}
