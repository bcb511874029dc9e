package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	componentconfig "k8s.io/component-base/config"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	accessInterval = 500 * time.Millisecond
	accessTimeout  = 15 * time.Second
	// abandonedAfter is more than two of a leader's renewals.
	abandonedAfter = 5 * time.Second
)

// prepareStart avoids two waits of the real program. The real one exits until it has its rights, and then waits
// for a whole lease duration, however long ago the previous leader has ended.
func prepareStart(ctx context.Context, kubeconfig string, election componentconfig.LeaderElectionConfiguration) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	shoot, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	leases := shoot.CoordinationV1().Leases(election.ResourceNamespace)

	var lease *coordinationv1.Lease
	var refusal error
	if err := wait.PollUntilContextTimeout(ctx, accessInterval, accessTimeout, true, func(ctx context.Context) (bool, error) {
		lease, err = leases.Get(ctx, election.ResourceName, metav1.GetOptions{})
		if ctx.Err() == nil {
			refusal = client.IgnoreNotFound(err)
		}
		return client.IgnoreNotFound(err) == nil, nil
	}); err != nil {
		return fmt.Errorf("waiting for access to the shoot: %w", errors.Join(err, refusal))
	}
	if lease.Spec.RenewTime == nil {
		return nil
	}

	// All candidates share this host's clock. If the holder renews meanwhile, the update meets a conflict.
	release := func() {
		lease.Spec.HolderIdentity = nil
		if _, err := leases.Update(ctx, lease, metav1.UpdateOptions{}); err != nil {
			klog.InfoS("Leaving the lease to its holder", "reason", err)
		}
	}
	if remaining := time.Until(lease.Spec.RenewTime.Add(abandonedAfter)); remaining > 0 {
		time.AfterFunc(remaining, release)
	} else {
		release()
	}
	return nil
}
