package gardenlet

import (
	"context"
	"errors"
	"fmt"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// deployerTimeout outlasts any step, whose context sets the real limit.
const deployerTimeout = time.Hour

// extension is one extension resource with Gardener's deployer for it.
//
// The deployers' own waits would sit out a final error for minutes, so extension does the waiting.
type extension struct {
	kind     string
	object   extensionsv1alpha1.Object
	deployer component.DeployMigrateWaiter
	client   client.Client
	// state turns a reconcile into a restore.
	state *gardencorev1beta1.ShootState
}

func (e extension) reconcile(ctx context.Context) error {
	if err := e.letStatusAge(ctx); err != nil {
		return err
	}
	doubt := doubtAfter(e.object)
	if err := e.request(ctx); err != nil {
		return err
	}
	if err := steps.WaitFor(ctx, "the "+e.kind+" to succeed", func(ctx context.Context) error {
		if err := e.get(ctx); err != nil {
			return err
		}
		if doubt.lasts(e.object, time.Now()) {
			return pending(e.object)
		}
		if err := finalError(e.object); err != nil {
			return steps.Final(err)
		}
		if health.CheckExtensionObject(e.object) != nil {
			return pending(e.object)
		}
		return nil
	}); err != nil {
		return err
	}
	// It returns at once now, having read the status into the deployer.
	return e.deployer.Wait(ctx)
}

func (e extension) request(ctx context.Context) error {
	if e.state != nil {
		return e.deployer.Restore(ctx, e.state)
	}
	return e.deployer.Deploy(ctx)
}

func (e extension) migrate(ctx context.Context) error {
	if err := e.deployer.Migrate(ctx); err != nil {
		return err
	}
	return steps.WaitFor(ctx, "the "+e.kind+" to be migrated", func(ctx context.Context) error {
		if err := e.get(ctx); err != nil {
			return client.IgnoreNotFound(err)
		}
		// The request is taken off last. A provider that still saw it would go on migrating what is deleted next.
		if _, requested := e.object.GetAnnotations()[v1beta1constants.GardenerOperation]; requested || !extensionscontroller.IsMigrated(e.object) {
			return pending(e.object)
		}
		return nil
	})
}

func (e extension) delete(ctx context.Context) error {
	if err := e.letStatusAge(ctx); err != nil {
		return err
	}
	doubt := doubtAfter(e.object)
	if err := e.deployer.Destroy(ctx); err != nil {
		return err
	}
	return steps.WaitFor(ctx, "the "+e.kind+" to be deleted", func(ctx context.Context) error {
		if err := e.get(ctx); err != nil {
			return client.IgnoreNotFound(err)
		}
		if err := finalError(e.object); !doubt.lasts(e.object, time.Now()) && err != nil {
			return steps.Final(err)
		}
		return pending(e.object)
	})
}

func (e extension) get(ctx context.Context) error {
	return e.client.Get(ctx, client.ObjectKeyFromObject(e.object), e.object)
}

// letStatusAge waits for the next full second if the status was written in this one. Statuses carry whole seconds,
// so the previous outcome would otherwise pass for the answer to the coming request.
func (e extension) letStatusAge(ctx context.Context) error {
	if err := e.get(ctx); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	operation := e.object.GetExtensionStatus().GetLastOperation()
	if operation == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(operation.LastUpdateTime.Add(time.Second))):
		return nil
	}
}

// finalError returns the answer to the latest request if that is an error which Gardener would not retry.
func finalError(object extensionsv1alpha1.Object) error {
	status, annotations := object.GetExtensionStatus(), object.GetAnnotations()
	operation, lastError := status.GetLastOperation(), status.GetLastError()
	if lastError == nil || operation == nil || operation.State != gardencorev1beta1.LastOperationStateError {
		return nil
	}
	// A request to restore stays until it has succeeded.
	request, unanswered := annotations[v1beta1constants.GardenerOperation]
	unanswered = unanswered && request != v1beta1constants.GardenerOperationRestore
	if object.GetDeletionTimestamp() != nil {
		unanswered = operation.Type != gardencorev1beta1.LastOperationTypeDelete
	}
	if unanswered {
		return nil
	}
	requested, err := time.Parse(time.RFC3339Nano, annotations[v1beta1constants.GardenerTimestamp])
	if err == nil && operation.LastUpdateTime.Time.Before(requested.Truncate(time.Second)) {
		return nil
	}
	if !v1beta1helper.HasNonRetryableErrorCode(*lastError) {
		return nil
	}
	return codedError(lastError)
}

// pending says what an extension resource that is not done has last reported.
func pending(object extensionsv1alpha1.Object) error {
	status := object.GetExtensionStatus()
	if lastError := status.GetLastError(); lastError != nil {
		return codedError(lastError)
	}
	operation := status.GetLastOperation()
	if operation == nil {
		return errors.New("the provider has not picked it up")
	}
	return fmt.Errorf("its last operation is %s, %s since %s: %s",
		operation.Type, operation.State, operation.LastUpdateTime.Format(time.TimeOnly), operation.Description)
}

func codedError(lastError *gardencorev1beta1.LastError) error {
	description := lastError.Description
	if len(lastError.Codes) > 0 {
		description = fmt.Sprintf("%s %v", description, lastError.Codes)
	}
	return v1beta1helper.NewErrorWithCodes(errors.New(description), lastError.Codes...)
}
