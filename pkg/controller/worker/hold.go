package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

// holdError reports the nodes that wait for consent.
type holdError struct {
	holds protection.Holds
	// isAlone is set if nothing else has failed.
	isAlone bool
}

func (e holdError) Error() string { return e.holds.String() }

// reconcileUntilHeld runs Gardener's reconcile. If a protected node would have to be wiped, it interrupts the wait for
// the machines, and reports the nodes that need consent.
func (a *Actuator) reconcileUntilHeld(ctx context.Context, log logr.Logger, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	settings := a.protectionOf(ctx, cluster.Shoot, w.Namespace)
	// A hibernation does not begin unless every node may be wiped.
	if shoot.PhaseOf(cluster.Shoot).WantsHibernation() {
		if err := a.checkNoneIsHeld(ctx, w, settings); err != nil {
			return err
		}
	}

	wait := &interrupt{check: func() error { return a.interruptIfHeld(ctx, settings) }}
	failure := a.generic.Reconcile(context.WithValue(ctx, interruptKey{}, wait), log, w, cluster)
	holds, err := settings.Held(ctx, a.live)
	if err != nil || len(holds) == 0 {
		return cmp.Or(failure, err)
	}
	if errors.Is(failure, errHeld) {
		failure = errors.Join(a.emptyRemovedPools(ctx, w), wait.afterwards(ctx))
	}
	return a.reportHolds(w, holds, failure)
}

// checkDeletionIsAllowed treats the Worker's deletion as the removal of all pools. The Shoot's own deletion counts as
// consent, which is then published for the driver. A Worker that somebody deletes by hand has no such consent.
func (a *Actuator) checkDeletionIsAllowed(ctx context.Context, w *extensionsv1alpha1.Worker, cluster *extensionscontroller.Cluster) error {
	settings := a.protectionOf(ctx, cluster.Shoot, w.Namespace)
	settings.Shoot = cluster.Shoot.DeepCopy()
	settings.Shoot.Spec.Provider.Workers = nil
	if err := a.checkNoneIsHeld(ctx, w, settings); err != nil {
		return err
	}
	return a.PublishConsent(ctx, w.Namespace)
}

func (a *Actuator) checkNoneIsHeld(ctx context.Context, w *extensionsv1alpha1.Worker, settings protection.Settings) error {
	holds, err := settings.Held(ctx, a.live)
	if err != nil || len(holds) == 0 {
		return err
	}
	if shoot.PhaseOf(settings.Shoot).WasHibernated() {
		return fmt.Errorf("the shoot was migrated while hibernated, so wake it up first: %w", a.reportHolds(w, holds, nil))
	}
	return a.reportHolds(w, holds, nil)
}

func (a *Actuator) reportHolds(w *extensionsv1alpha1.Worker, holds protection.Holds, failure error) error {
	holds.Record(a.recorder)
	a.retries.held.Store(client.ObjectKeyFromObject(w), nil)
	return v1beta1helper.NewErrorWithCodes(errors.Join(holdError{holds: holds, isAlone: failure == nil}, failure),
		append(v1beta1helper.ExtractErrorCodes(failure), gardencorev1beta1.ErrorRetryableConfigurationProblem)...)
}
