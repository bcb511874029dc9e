package gardenlet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

const (
	retryDelay   = 10 * time.Second
	careInterval = 2 * time.Second
)

// attendant runs the operations of one Shoot in the garden, one after the other.
type attendant struct {
	FollowerOptions
	key    client.ObjectKey
	uid    types.UID
	cancel context.CancelFunc

	// shoot is nil until the Shoot has something in the seed.
	shoot atomic.Pointer[Shoot]
	// generation is that of the latest operation.
	generation int64
	// retryAt is set after an error that Gardener would retry.
	retryAt time.Time
	cared   time.Time
	// stocked is what the simulator was last stocked for.
	stocked string
}

func (a *attendant) sync(ctx context.Context) error {
	if object, err := a.read(ctx, a.Garden.Cache); err != nil || !a.isDue(object) {
		return errors.Join(err, a.care(ctx))
	}
	// The cache may not show the last operation's writes yet.
	object, err := a.read(ctx, a.Garden.Client)
	if err != nil || !a.isDue(object) {
		return err
	}
	return a.operate(ctx, object)
}

// isDue relies on gardener-apiserver, which raises the generation for an edit, a deletion, and the operations
// reconcile and retry.
func (a *attendant) isDue(object *gardencorev1beta1.Shoot) bool {
	if object.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(object, gardencorev1beta1.GardenerName) {
		return false
	}
	return object.Generation > a.generation ||
		metav1.HasAnnotation(object.ObjectMeta, v1beta1constants.GardenerOperation) ||
		(!a.retryAt.IsZero() && time.Now().After(a.retryAt))
}

// care keeps the health conditions up to date between operations.
func (a *attendant) care(ctx context.Context) error {
	if a.shoot.Load() == nil || time.Since(a.cared) < careInterval {
		return nil
	}
	a.cared = time.Now()
	return client.IgnoreNotFound(a.report(ctx, func(*gardencorev1beta1.ShootStatus) {}))
}

func (a *attendant) operate(ctx context.Context, object *gardencorev1beta1.Shoot) error {
	operation := v1beta1helper.ComputeOperationType(object.ObjectMeta, object.Status.LastOperation)
	a.generation, a.retryAt = object.Generation, time.Time{}
	a.say("\n%s shoot %s", operation, a.key)

	var outcome string
	var err error
	if operation == gardencorev1beta1.LastOperationTypeDelete {
		err = a.delete(ctx)
	} else if outcome, err = a.reconcile(ctx, operation); err == nil {
		a.say("  %s: %s", a.key.Name, outcome)
		err = a.reportSuccess(ctx, operation, outcome)
	}
	if err == nil || ctx.Err() != nil { // A flow that the sandbox breaks off has not failed.
		return err
	}
	return a.reportFailure(ctx, operation, err)
}

// reconcile returns the description of its success.
func (a *attendant) reconcile(ctx context.Context, operation gardencorev1beta1.LastOperationType) (string, error) {
	object, requests, err := a.begin(ctx, operation)
	switch {
	case err != nil:
		return "", err
	case v1beta1helper.IsWorkerless(object):
		return "A workerless shoot asks nothing of the provider, so the sandbox starts nothing for it." + requests.ignored(), nil
	}

	m, err := a.gather(ctx, object)
	if err != nil {
		return "", err
	}
	if err := a.stock(m); err != nil {
		return "", fmt.Errorf("stocking the simulator: %w", err)
	}
	shoot, err := a.handOver(ctx, m, operation)
	if err != nil {
		return "", err
	}
	if requests.infrastructure {
		shoot.infrastructureSpec = nil
	}
	if err := shoot.Reconcile(ctx); err != nil {
		return "", err
	}
	if shoot.Object().Status.IsHibernated {
		return "The shoot is hibernated." + requests.ignored(), nil
	}
	if err := shoot.WaitForConditions(ctx); err != nil {
		return "", err
	}
	return "The shoot is up. Its kubeconfig is " + shoot.Kubeconfig + requests.ignored(), nil
}

func (a *attendant) delete(ctx context.Context) error {
	const operation, deleted = gardencorev1beta1.LastOperationTypeDelete, "The shoot is deleted."
	object, _, err := a.begin(ctx, operation)
	if err != nil {
		return err
	}
	if err := a.waitForBastions(ctx); err != nil {
		return err
	}
	if a.shoot.Load() != nil {
		m, err := a.gather(ctx, object)
		if err != nil {
			return err
		}
		shoot, err := a.handOver(ctx, m, operation)
		if err != nil {
			return err
		}
		if err := shoot.Delete(ctx); err != nil {
			return err
		}
		a.shoot.Store(nil)
	}
	// gardener-apiserver keeps the finalizer until the status shows this.
	if err := a.reportSuccess(ctx, operation, deleted); err != nil {
		return err
	}
	a.say("  %s: %s", a.key.Name, deleted)
	_, err = a.edit(ctx, func(object *gardencorev1beta1.Shoot) {
		controllerutil.RemoveFinalizer(object, gardencorev1beta1.GardenerName)
	})
	return err
}

// requests is what a Shoot's annotations ask of one operation.
type requests struct {
	operation      string
	infrastructure bool
}

func (r requests) ignored() string {
	switch r.operation {
	case "", v1beta1constants.GardenerOperationReconcile, v1beta1constants.ShootOperationRetry:
		return ""
	default:
		return fmt.Sprintf(" (The sandbox cannot do the operation %q, and has only reconciled.)", r.operation)
	}
}

// begin takes the requests off the Shoot, and returns the Shoot that the operation works on.
func (a *attendant) begin(ctx context.Context, operation gardencorev1beta1.LastOperationType) (*gardencorev1beta1.Shoot, requests, error) {
	var asked requests
	object, err := a.edit(ctx, func(object *gardencorev1beta1.Shoot) {
		asked = requests{
			operation:      object.Annotations[v1beta1constants.GardenerOperation],
			infrastructure: controllerutils.HasTask(object.Annotations, v1beta1constants.ShootTaskDeployInfrastructure),
		}
		delete(object.Annotations, v1beta1constants.GardenerOperation)
		controllerutils.RemoveAllTasks(object.Annotations)
		if object.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(object, gardencorev1beta1.GardenerName)
		}
	})
	if err != nil {
		return nil, asked, err
	}
	// A deletion that has come in since is left for the next operation.
	if object.DeletionTimestamp == nil || operation == gardencorev1beta1.LastOperationTypeDelete {
		a.generation = object.Generation
	}
	return object, asked, a.report(ctx, func(status *gardencorev1beta1.ShootStatus) {
		identify(status, object, a.Seed)
		status.LastOperation = lastOperation(operation, gardencorev1beta1.LastOperationStateProcessing, 0, "The operation has begun.")
	})
}

// gather reads what belongs to the Shoot from the garden.
func (a *attendant) gather(ctx context.Context, object *gardencorev1beta1.Shoot) (*manifests.Manifests, error) {
	profile, err := gardenerutils.GetCloudProfile(ctx, a.Garden.Client, object)
	if err != nil {
		return nil, err
	}
	secret, err := a.Garden.CredentialsOf(ctx, object)
	if err != nil {
		return nil, err
	}
	m := &manifests.Manifests{Shoot: object, CloudProfile: profile, Secret: secret, ControllerConfiguration: a.Seed.ProviderConfig()}
	for _, resource := range manifests.ResourcesOf(object) {
		if err := a.Garden.Client.Get(ctx, client.ObjectKeyFromObject(resource), resource); err == nil {
			m.Resources = append(m.Resources, resource)
		} else if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return m, nil
}

// stock leaves the simulator alone unless the shoot's needs may have changed, since each stocking adds machines.
func (a *attendant) stock(m *manifests.Manifests) error {
	needs, err := json.Marshal(struct {
		Provider    gardencorev1beta1.Provider
		Profile     gardencorev1beta1.CloudProfileSpec
		Credentials map[string][]byte
	}{m.Shoot.Spec.Provider, m.CloudProfile.Spec, m.Secret.Data})
	if err != nil || string(needs) == a.stocked {
		return err
	}
	if err := a.Stock(m); err != nil {
		return err
	}
	a.stocked = string(needs)
	return nil
}

// handOver gives the seed's side of the Shoot the garden's current state, and has its next flow report back.
func (a *attendant) handOver(ctx context.Context, m *manifests.Manifests, operation gardencorev1beta1.LastOperationType) (*Shoot, error) {
	shoot := a.shoot.Load()
	if shoot == nil {
		var err error
		if shoot, err = claim(ctx, a.Seed, a.Metal, m); err != nil {
			return nil, err
		}
		a.Shoots.Add(shoot.Stop)
		a.shoot.Store(shoot)
	}
	m.Shoot.Status = shoot.Object().Status
	shoot.store(m)
	shoot.onStep = func(ctx context.Context, name string, progress int32) error {
		return a.report(ctx, func(status *gardencorev1beta1.ShootStatus) {
			status.LastOperation = lastOperation(operation, gardencorev1beta1.LastOperationStateProcessing, progress, name)
		})
	}
	shoot.onNetworking = func(ctx context.Context, networking *gardencorev1beta1.NetworkingStatus) error {
		if err := a.reportNodeNetwork(ctx, shoot); err != nil {
			return err
		}
		return a.report(ctx, func(status *gardencorev1beta1.ShootStatus) { status.Networking = networking })
	}
	return shoot, nil
}

func (a *attendant) say(format string, args ...any) {
	_, _ = fmt.Fprintf(a.Seed.Options.Steps, format+"\n", args...)
}
