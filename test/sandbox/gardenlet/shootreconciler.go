package gardenlet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

const (
	retryDelay         = 10 * time.Second
	conditionsInterval = 2 * time.Second
)

// shootReconciler runs the operations of one Shoot in the garden, one after the other.
type shootReconciler struct {
	FollowerOptions
	key    client.ObjectKey
	uid    types.UID
	cancel context.CancelFunc

	// shoot is nil until the Shoot has something in the seed.
	shoot atomic.Pointer[Shoot]
	// generation is that of the latest operation.
	generation int64
	// retryAt is set after an error that Gardener would retry.
	retryAt             time.Time
	conditionsRefreshed time.Time
	// stocked is what the simulator was last stocked for.
	stocked string
}

func (r *shootReconciler) sync(ctx context.Context) error {
	if object, err := r.read(ctx, r.Garden.Cache); err != nil || !r.isDue(object) {
		return errors.Join(err, r.refreshConditions(ctx))
	}
	// The cache may not show the last operation's writes yet.
	object, err := r.read(ctx, r.Garden.Client)
	if err != nil || !r.isDue(object) {
		return err
	}
	return r.operate(ctx, object)
}

// isDue reports whether the Shoot needs an operation. gardener-apiserver raises the generation for an edit, a
// deletion, and the operations reconcile and retry.
func (r *shootReconciler) isDue(object *gardencorev1beta1.Shoot) bool {
	if object.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(object, gardencorev1beta1.GardenerName) {
		return false
	}
	return object.Generation > r.generation ||
		requestedOperation(object) != "" ||
		(!r.retryAt.IsZero() && time.Now().After(r.retryAt))
}

// requestedOperation is empty while the annotation asks for maintenance, which is for gardener-controller-manager.
func requestedOperation(object *gardencorev1beta1.Shoot) string {
	if slices.Contains(v1beta1helper.GetShootGardenerOperations(object.Annotations), v1beta1constants.ShootOperationMaintain) {
		return ""
	}
	return object.Annotations[v1beta1constants.GardenerOperation]
}

// refreshConditions keeps the health conditions up to date between operations.
func (r *shootReconciler) refreshConditions(ctx context.Context) error {
	if r.shoot.Load() == nil || time.Since(r.conditionsRefreshed) < conditionsInterval {
		return nil
	}
	r.conditionsRefreshed = time.Now()
	return client.IgnoreNotFound(r.report(ctx, func(*gardencorev1beta1.ShootStatus) {}))
}

func (r *shootReconciler) operate(ctx context.Context, object *gardencorev1beta1.Shoot) error {
	operation := v1beta1helper.ComputeOperationType(object.ObjectMeta, object.Status.LastOperation)
	r.generation, r.retryAt = object.Generation, time.Time{}
	r.say("\n%s shoot %s", operation, r.key)

	var outcome string
	var err error
	if operation == gardencorev1beta1.LastOperationTypeDelete {
		err = r.delete(ctx)
	} else if outcome, err = r.reconcile(ctx, operation); err == nil {
		r.say("  %s: %s", r.key.Name, outcome)
		err = r.reportSuccess(ctx, operation, outcome)
	}
	if err == nil || ctx.Err() != nil { // A flow that the sandbox breaks off has not failed.
		return err
	}
	return r.reportFailure(ctx, operation, err)
}

// reconcile runs the flow, and returns the description for the Shoot's lastOperation.
func (r *shootReconciler) reconcile(ctx context.Context, operation gardencorev1beta1.LastOperationType) (string, error) {
	object, requests, err := r.begin(ctx, operation)
	switch {
	case err != nil:
		return "", err
	case v1beta1helper.IsWorkerless(object):
		return "A workerless shoot asks nothing of the provider, so the sandbox starts nothing for it." + requests.ignored(), nil
	}

	m, err := r.gather(ctx, object)
	if err != nil {
		return "", err
	}
	if err := r.stock(m); err != nil {
		return "", fmt.Errorf("stocking the simulator: %w", err)
	}
	shoot, err := r.handOver(ctx, m, operation)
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

func (r *shootReconciler) delete(ctx context.Context) error {
	const operation, deleted = gardencorev1beta1.LastOperationTypeDelete, "The shoot is deleted."
	object, _, err := r.begin(ctx, operation)
	if err != nil {
		return err
	}
	if err := r.waitForBastions(ctx); err != nil {
		return err
	}
	if r.shoot.Load() != nil {
		m, err := r.gather(ctx, object)
		if err != nil {
			return err
		}
		shoot, err := r.handOver(ctx, m, operation)
		if err != nil {
			return err
		}
		if err := shoot.Delete(ctx); err != nil {
			return err
		}
		r.shoot.Store(nil)
	}
	// gardener-apiserver keeps the finalizer until the status shows this.
	if err := r.reportSuccess(ctx, operation, deleted); err != nil {
		return err
	}
	r.say("  %s: %s", r.key.Name, deleted)
	_, err = r.edit(ctx, func(object *gardencorev1beta1.Shoot) {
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
func (r *shootReconciler) begin(ctx context.Context, operation gardencorev1beta1.LastOperationType) (*gardencorev1beta1.Shoot, requests, error) {
	var asked requests
	object, err := r.edit(ctx, func(object *gardencorev1beta1.Shoot) {
		asked = requests{
			operation:      requestedOperation(object),
			infrastructure: controllerutils.HasTask(object.Annotations, v1beta1constants.ShootTaskDeployInfrastructure),
		}
		if asked.operation != "" {
			delete(object.Annotations, v1beta1constants.GardenerOperation)
		}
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
		r.generation = object.Generation
	}
	return object, asked, r.report(ctx, func(status *gardencorev1beta1.ShootStatus) {
		identify(status, object, r.Seed)
		status.LastOperation = lastOperation(operation, gardencorev1beta1.LastOperationStateProcessing, 0, "The operation has begun.")
	})
}

// gather reads what belongs to the Shoot from the garden.
func (r *shootReconciler) gather(ctx context.Context, object *gardencorev1beta1.Shoot) (*manifests.Manifests, error) {
	profile, err := gardenerutils.GetCloudProfile(ctx, r.Garden.Client, object)
	if err != nil {
		return nil, err
	}
	secret, err := r.Garden.CredentialsOf(ctx, object)
	if err != nil {
		return nil, err
	}
	m := &manifests.Manifests{Shoot: object, CloudProfile: profile, Secret: secret, ControllerConfiguration: r.Seed.ProviderConfig()}
	for _, resource := range manifests.ResourcesOf(object) {
		if err := r.Garden.Client.Get(ctx, client.ObjectKeyFromObject(resource), resource); err == nil {
			m.Resources = append(m.Resources, resource)
		} else if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return m, nil
}

// stock leaves the simulator alone unless the shoot's needs may have changed, since each stocking adds machines.
func (r *shootReconciler) stock(m *manifests.Manifests) error {
	needs, err := json.Marshal(struct {
		Provider    gardencorev1beta1.Provider
		Profile     gardencorev1beta1.CloudProfileSpec
		Credentials map[string][]byte
	}{m.Shoot.Spec.Provider, m.CloudProfile.Spec, m.Secret.Data})
	if err != nil || string(needs) == r.stocked {
		return err
	}
	if err := r.Stock(m); err != nil {
		return err
	}
	r.stocked = string(needs)
	return nil
}

// handOver gives the seed's side of the Shoot the garden's current state, and has its next flow report back.
func (r *shootReconciler) handOver(ctx context.Context, m *manifests.Manifests, operation gardencorev1beta1.LastOperationType) (*Shoot, error) {
	shoot := r.shoot.Load()
	if shoot == nil {
		var err error
		if shoot, err = claim(ctx, r.Seed, r.Metal, m); err != nil {
			return nil, err
		}
		r.Shoots.Add(shoot.Stop)
		r.shoot.Store(shoot)
	}
	m.Shoot.Status = shoot.Object().Status
	shoot.store(m)
	shoot.onStep = func(ctx context.Context, name string, progress int32) error {
		return r.report(ctx, func(status *gardencorev1beta1.ShootStatus) {
			status.LastOperation = lastOperation(operation, gardencorev1beta1.LastOperationStateProcessing, progress, name)
		})
	}
	shoot.onNetworking = func(ctx context.Context, networking *gardencorev1beta1.NetworkingStatus) error {
		if err := r.reportNodeNetwork(ctx, shoot); err != nil {
			return err
		}
		return r.report(ctx, func(status *gardencorev1beta1.ShootStatus) { status.Networking = networking })
	}
	return shoot, nil
}

func (r *shootReconciler) say(format string, args ...any) {
	_, _ = fmt.Fprintf(r.Seed.Options.Steps, format+"\n", args...)
}
