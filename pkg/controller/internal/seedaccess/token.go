package seedaccess

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/utils/retry"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
)

const (
	// tokenSecret is the ServiceAccount token Secret that firewall-controller-manager creates. kube-controller-manager
	// keeps its CA up to date, but never replaces its token, and Gardener's rotation of the signing key skips it.
	tokenSecret = "firewall-controller-seed-access-" + firewall.DeploymentName

	// refusalsToReissue guards against a transient fault of the API server. A new token invalidates the old one for good.
	refusalsToReissue = 3
	pollInterval      = time.Second
	tokenTimeout      = 15 * time.Second
)

// workingSecret returns the token Secret once the seed accepts its token. It removes a token that is refused, so that
// kube-controller-manager issues a new one.
func (r Renewer) workingSecret(ctx context.Context, namespace string) (*corev1.Secret, error) {
	var (
		secret   *corev1.Secret
		refusals int
	)
	err := retry.UntilTimeout(ctx, pollInterval, tokenTimeout, func(ctx context.Context) (bool, error) {
		secret = &corev1.Secret{}
		if err := r.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: tokenSecret}, secret); err != nil {
			return retry.SevereError(err)
		}
		token := string(secret.Data[corev1.ServiceAccountTokenKey])
		if token == "" {
			return retry.MinorError(errors.New("the seed's kube-controller-manager has issued no token"))
		}
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
		if err := r.Seed.Create(ctx, review); err != nil {
			return retry.SevereError(err)
		}
		if review.Status.Authenticated {
			return retry.Ok()
		}
		if refusals++; refusals == refusalsToReissue {
			// The optimistic lock keeps us from deleting a token that was issued after our read.
			patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
			delete(secret.Data, corev1.ServiceAccountTokenKey)
			if err := r.Seed.Patch(ctx, secret, patch); err != nil {
				return retry.SevereError(err)
			}
		}
		return retry.MinorError(errors.New("the seed does not accept the token"))
	})
	if err != nil {
		return nil, fmt.Errorf("checking the firewalls' token in Secret %s: %w", tokenSecret, err)
	}
	return secret, nil
}
