package shoot

import (
	"context"
	"fmt"
	"time"

	extensionsconfigv1alpha1 "github.com/gardener/gardener/extensions/pkg/apis/config/v1alpha1"
	"github.com/gardener/gardener/extensions/pkg/util"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewClient returns a client for the API server of the shoot with that namespace in the seed.
func NewClient(ctx context.Context, seed client.Client, namespace string) (client.Client, error) {
	limits := extensionsconfigv1alpha1.RESTOptions{QPS: new(float32(100)), Burst: new(int32(200)), Timeout: new(30 * time.Second)}
	_, inShoot, err := util.NewClientForShoot(ctx, seed, namespace, client.Options{Scheme: seed.Scheme()}, limits)
	if err != nil {
		return nil, fmt.Errorf("connecting to the shoot: %w", err)
	}
	return inShoot, nil
}
