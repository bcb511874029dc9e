package worker

import (
	"context"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// gardenTimeout bounds the wait for a garden that does not answer.
const gardenTimeout = 3 * time.Second

// inGarden returns the Shoot with the edits that gardenlet has not copied to the seed. It is nil if the provider has no
// access to the garden, or if the Shoot is gone.
func (a *Actuator) inGarden(ctx context.Context, shoot *gardencorev1beta1.Shoot) (*gardencorev1beta1.Shoot, error) {
	if a.options.Garden == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, gardenTimeout)
	defer cancel()
	newer := &gardencorev1beta1.Shoot{}
	if err := a.options.Garden.Get(ctx, client.ObjectKeyFromObject(shoot), newer); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("asking the garden for edits that the seed does not know yet: %w", err)
	} else if err != nil || newer.UID != shoot.UID {
		return nil, nil
	}
	return newer, nil
}
