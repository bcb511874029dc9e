package worker

import (
	"context"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

// gardenTimeout bounds the wait for a garden that does not answer.
const gardenTimeout = 3 * time.Second

// inGarden returns the Shoot with the edits that gardenlet has not copied to the seed. It is nil if the garden cannot be asked.
func (a *Actuator) inGarden(ctx context.Context, shoot *gardencorev1beta1.Shoot) *gardencorev1beta1.Shoot {
	if a.options.Garden == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, gardenTimeout)
	defer cancel()
	newer := &gardencorev1beta1.Shoot{}
	if err := a.options.Garden.Get(ctx, client.ObjectKeyFromObject(shoot), newer); err != nil {
		logf.FromContext(ctx).Error(err, "Could not ask the garden for edits that the seed does not know yet")
		return nil
	}
	if newer.UID != shoot.UID {
		return nil
	}
	return newer
}
