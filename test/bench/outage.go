package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// Outage is a reconcile of all Infrastructures, in which those with a hanging metal-api come first.
type Outage struct {
	HangingShoots int
	// HungCalls have reached that metal-api by the time that the other shoots are done, after Wait.
	HungCalls int
	Wait      time.Duration
}

func (r *run) measureOutage(ctx context.Context) error {
	hanging, err := metalsim.Start(metalsim.Options{})
	if err != nil {
		return err
	}
	defer hanging.Close()
	// It is the last measurement of this provider, whose calls would keep the simulator from closing.
	defer r.provider.process.Kill()
	hanging.Inject(metalsim.Fault{Effect: metalsim.Hang()})

	boundary := r.Shoots - max(r.Shoots/10, 1)
	moved, others := r.shoots[:boundary], r.shoots[boundary:]
	if err := forEach(ctx, moved, func(ctx context.Context, namespace string) error {
		cluster := &extensionsv1alpha1.Cluster{}
		if err := r.seed.Client.Get(ctx, client.ObjectKey{Name: namespace}, cluster); err != nil {
			return err
		}
		cluster.Spec.CloudProfile.Raw = bytes.ReplaceAll(cluster.Spec.CloudProfile.Raw, []byte(r.metal.URL()), []byte(hanging.URL()))
		return r.seed.Client.Update(ctx, cluster)
	}); err != nil {
		return err
	}
	if _, err := r.waitUntilQuiet(ctx, map[string]int{}); err != nil {
		return err
	}

	started := time.Now()
	if err := cmp.Or(r.requestReconcile(ctx, infrastructures, moved), r.requestReconcile(ctx, infrastructures, others)); err != nil {
		return err
	}
	err = r.waitForEach(ctx, "the other shoots", []extensionKind{infrastructures}, others, func(object extensionsv1alpha1.Object) error {
		if object.GetExtensionStatus().GetLastOperation().LastUpdateTime.Time.Before(started.Truncate(time.Second)) {
			return errors.New("it has not been reconciled yet")
		}
		return health.CheckExtensionObject(object)
	})
	r.result.Outage = Outage{HangingShoots: len(moved), HungCalls: hanging.Count(""), Wait: time.Since(started)}
	return err
}
