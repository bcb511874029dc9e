// Package poll repeats the steps of a reconcile that wait for another controller.
package poll

import (
	"context"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	"github.com/gardener/gardener/pkg/utils/retry"
)

// StepTimeout is how long another controller gets to react to a write.
const StepTimeout = 3 * time.Minute

// Until repeats a step until it succeeds, fails with a Gardener error code, or times out. Other errors may be transient,
// such as a conflict with another controller or a webhook that does not answer yet.
func Until(ctx context.Context, timeout time.Duration, step func(context.Context) error) error {
	return retry.UntilTimeout(ctx, time.Second, timeout, func(ctx context.Context) (bool, error) {
		switch err := step(ctx); {
		case err == nil:
			return retry.Ok()
		// An error with a code is for the user to see, and Gardener knows whether to retry it.
		case len(v1beta1helper.ExtractErrorCodes(err)) > 0:
			return retry.SevereError(err)
		default:
			return retry.MinorError(err)
		}
	})
}
