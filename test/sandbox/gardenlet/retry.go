package gardenlet

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// retrying repeats a step while its error is transient, as gardenlet does.
func retrying(do func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		return steps.WaitFor(ctx, "a transient error to pass", func(ctx context.Context) error {
			err := do(ctx)
			if err == nil || (ctx.Err() == nil && isTransient(err)) {
				return err
			}
			return steps.Final(err)
		})
	}
}

// isTransient knows the errors of a busy machine: a write has met that of a controller, or a server or a webhook has
// missed its deadline. A refusal by a webhook has another message.
func isTransient(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err) ||
		strings.Contains(err.Error(), "failed calling webhook")
}
