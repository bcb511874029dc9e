package powercycle

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// waitingPrefix opens a status that goes away with its reason. Any other stays until the next.
const waitingPrefix = "Waiting: "

// showWait tells why a node waits. An empty reason ends the wait.
func (c *Cycler) showWait(ctx context.Context, w worker, reason string) error {
	switch status := w.node.Annotations[metalv1alpha1.AnnotationPowerCycleStatus]; {
	case reason == "" && strings.HasPrefix(status, waitingPrefix):
		return c.setStatus(ctx, w, "")
	case reason == "", status == waitingPrefix+reason:
		return nil
	}
	// The event follows the write, or each pass would repeat it while the Node cannot be written.
	if err := c.setStatus(ctx, w, waitingPrefix+reason); err != nil {
		return err
	}
	c.record(w, events.PowerCycleWaiting, waitingPrefix+reason)
	return nil
}

func refusedStatus(reason string, now time.Time) string {
	return "Refused at " + timestamp(now) + ": " + reason
}

func (c *Cycler) refuse(ctx context.Context, w worker, reason string, now time.Time) error {
	status := refusedStatus(reason, now)
	if err := c.takeRequest(ctx, w, status); err != nil {
		return err
	}
	c.record(w, events.PowerCycleRefused, status)
	return nil
}

// report tells of an attempt.
func (c *Cycler) report(ctx context.Context, w worker, reason events.Reason, status string) error {
	c.record(w, reason, status)
	return c.setStatus(ctx, w, status)
}

// record writes an event on the Node for the owner, and on the Machine for the operator. The text is also the subject, so that
// two attempts are not merged.
func (c *Cycler) record(w worker, reason events.Reason, text string) {
	recorders := []events.Recorder{events.For(c.Shoot.Events, w.node)}
	if w.machine != nil {
		recorders = append(recorders, events.For(c.Seed.Events, w.machine))
	}
	for _, recorder := range recorders {
		if reason == events.PowerCycled {
			recorder.Record(reason, text, "%s", text)
		} else {
			recorder.Warn(reason, text, "%s", text)
		}
	}
}

// setStatus removes the annotation for an empty status.
func (c *Cycler) setStatus(ctx context.Context, w worker, status string) error {
	after := w.node.DeepCopy()
	if delete(after.Annotations, metalv1alpha1.AnnotationPowerCycleStatus); status != "" {
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, metalv1alpha1.AnnotationPowerCycleStatus, status)
	}
	if err := c.Shoot.Live.Patch(ctx, after, client.MergeFrom(w.node)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("writing the power cycle's status on Node %s: %w", w.name, err)
	}
	return nil
}

// takeRequest replaces a request with a status. It fails if the request is gone, but not for other changes of the Node, which
// are frequent.
func (c *Cycler) takeRequest(ctx context.Context, w worker, status string) error {
	path := func(key string) string { return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1") }
	patch := fmt.Appendf(nil, `[{"op":"test","path":%[1]q,"value":"true"},{"op":"remove","path":%[1]q},{"op":"add","path":%[2]q,"value":%[3]q}]`,
		path(metalv1alpha1.AnnotationPowerCycle), path(metalv1alpha1.AnnotationPowerCycleStatus), status)
	if err := c.Shoot.Live.Patch(ctx, w.node.DeepCopy(), client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return fmt.Errorf("taking the request for a power cycle from Node %s: %w", w.name, err)
	}
	return nil
}
