package environments

import (
	"context"
	"errors"
	"maps"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	reconcilerutils "github.com/gardener/gardener/pkg/controllerutils/reconciler"
	"github.com/go-logr/logr"
	clientevents "k8s.io/client-go/tools/events"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

type actuator struct {
	seed     client.Client
	liveSeed client.Reader
	recorder clientevents.EventRecorder
	revoker  *revoker
}

func newActuator(seed client.Client, liveSeed, garden client.Reader, recorder clientevents.EventRecorder) *actuator {
	return &actuator{seed: seed, liveSeed: liveSeed, recorder: recorder, revoker: &revoker{
		seed: seed, liveSeed: liveSeed, garden: garden, recorder: recorder, locks: keymutex.NewHashed(lockCount),
	}}
}

// Reconcile applies the listed environments. It does not touch a shoot that is hibernated, or being deleted or migrated.
func (a *actuator) Reconcile(ctx context.Context, _ logr.Logger, object *extensionsv1alpha1.Extension) error {
	cluster, err := shoot.ReadCluster(ctx, a.seed, object.Namespace)
	if err != nil {
		return err
	}
	config, report := validation.ReadEnvironmentsConfig(cluster.Shoot, object.Spec.ProviderConfig)
	deletable, err := a.rememberPolicies(ctx, object, config)
	switch {
	case err != nil:
		return err
	case shoot.PhaseOf(cluster.Shoot).IsShuttingDown():
		return nil
	case cluster.Shoot.Spec.Provider.Type != metalv1alpha1.ProviderType:
		return errorcode.Configurationf("%s serves only shoots of the provider type %s", metalv1alpha1.EnvironmentsExtensionType, metalv1alpha1.ProviderType)
	case len(report.Errors) > 0:
		return errorcode.Configuration(report.Errors)
	}
	defer a.revoker.lock(object.Namespace)()
	// The Extension may be older than the Shoot, and must not give back what that has revoked.
	granted, err := a.revoker.newestGrants(ctx, object, cluster.Shoot)
	if err != nil {
		return err
	}
	unrevoked, err := a.revoker.revoke(ctx, object, granted)
	if err != nil {
		return err
	}
	desired, err := a.desiredState(ctx, cluster, config, granted)
	if err != nil {
		return err
	}
	return a.converge(ctx, object, desired, deletable, unrevoked)
}

// Restore finds the environments in the shoot, which has moved with its etcd.
func (a *actuator) Restore(ctx context.Context, log logr.Logger, object *extensionsv1alpha1.Extension) error {
	return a.Reconcile(ctx, log, object)
}

// Delete removes all environments, if it is the Shoot's owner who has removed the extension.
func (a *actuator) Delete(ctx context.Context, _ logr.Logger, object *extensionsv1alpha1.Extension) error {
	cluster, err := shoot.ReadCluster(ctx, a.seed, object.Namespace)
	if err != nil {
		return err
	}
	// An Extension that the Shoot still lists was deleted by hand, or was listed again during hibernation.
	isListed := shoot.HasExtension(cluster.Shoot, metalv1alpha1.EnvironmentsExtensionType)
	phase := shoot.PhaseOf(cluster.Shoot)
	if phase.IsDeletingOrMigrating() || isListed || cluster.Shoot.Spec.Provider.Type != metalv1alpha1.ProviderType {
		return nil
	}
	if phase.WantsHibernation() {
		// gardenlet waits for this deletion only after the wake-up.
		return &reconcilerutils.RequeueAfterError{Cause: errors.New("waiting for the shoot to wake up"), RequeueAfter: time.Hour}
	}
	config, _ := validation.ReadEnvironmentsConfig(cluster.Shoot, object.Spec.ProviderConfig)
	deletable, err := a.rememberPolicies(ctx, object, config)
	if err != nil {
		return err
	}
	defer a.revoker.lock(object.Namespace)()
	return a.converge(ctx, object, desiredState{}, deletable, nil)
}

// ForceDelete leaves the shoot alone.
func (*actuator) ForceDelete(context.Context, logr.Logger, *extensionsv1alpha1.Extension) error {
	return nil
}

// Migrate leaves the shoot alone. gardenlet carries the state over.
func (*actuator) Migrate(context.Context, logr.Logger, *extensionsv1alpha1.Extension) error {
	return nil
}

func (a *actuator) converge(ctx context.Context, object *extensionsv1alpha1.Extension, desired desiredState, deletable []string, unrevoked map[string][]error) error {
	inShoot, err := shoot.NewClient(ctx, a.seed, object.Namespace)
	if err != nil {
		return err
	}
	inventory, err := takeInventory(ctx, inShoot, desired.objects())
	if err != nil {
		return err
	}
	run := &run{inventory: inventory, events: events.For(a.recorder, object), unrevoked: unrevoked, failures: map[string][]error{}}
	maps.Copy(run.failures, unrevoked)
	run.prune(ctx, desired, deletable)
	run.apply(ctx, desired)
	return errors.Join(a.report(ctx, object, desired, run.failures, deletable), run.retryable())
}
