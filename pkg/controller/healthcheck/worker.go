package healthcheck

import (
	"context"
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/surplus"
)

// checkKeptServers reports the servers that orphan collection has left. Only a person can decide about them.
func (c checker) checkKeptServers(ctx context.Context, namespace string) (*result, error) {
	kept, err := surplus.ReadKept(ctx, c.seed, namespace)
	if err != nil {
		return nil, err
	}
	if len(kept) == 0 {
		return healthy()
	}
	detail := fmt.Sprintf("Orphan collection has left %d server(s) allocated: %s", len(kept), surplus.Describe(kept))
	if !slices.ContainsFunc(kept, needsDecision) {
		return progressing(noThreshold, detail)
	}
	return unhealthy("%s", detail)
}

// needsDecision passes over a node that somebody has joined by hand, which may well be meant to stay.
func needsDecision(kept surplus.Server) bool { return kept.Verdict != surplus.Foreign }

// heldNodes returns the protected nodes that wait for consent.
func (c checker) heldNodes(ctx context.Context, namespace string) (protection.Holds, error) {
	// Decoding the Shoot costs more than all else, and most shoots have no protected node.
	if some, err := protection.AnyNeedsConsent(ctx, c.seed, namespace); !some {
		return nil, err
	}
	shoot, err := extensionscontroller.GetShoot(ctx, c.seed, namespace)
	if err != nil || shoot == nil {
		return nil, client.IgnoreNotFound(err)
	}
	return protection.NewSettings(shoot, namespace, c.wipeProtection).Held(ctx, c.seed)
}

// checkHeldNodes reports the nodes that are held in a scale-down, a timeout or a deletion. The Worker's error reports
// those that are held in a roll, a pool's removal or a hibernation.
func (c checker) checkHeldNodes(ctx context.Context, namespace string) (*result, error) {
	holds, err := c.heldNodes(ctx, namespace)
	if err != nil {
		return nil, err
	}
	holds = slices.DeleteFunc(holds, func(hold protection.Hold) bool {
		return slices.Contains([]protection.Cause{protection.Roll, protection.PoolRemoval, protection.Hibernation}, hold.Cause)
	})
	if len(holds) == 0 {
		return healthy()
	}
	holds.Record(c.recorder)
	return &result{
		Status: gardencorev1beta1.ConditionFalse, Detail: holds.String(),
		Codes: []gardencorev1beta1.ErrorCode{gardencorev1beta1.ErrorRetryableConfigurationProblem},
	}, nil
}
