package powercycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

var (
	errDecidedOtherwise = errors.New("the node is no longer the one to cycle")
	errAnotherDriver    = errors.New("another driver is cycling a node")
)

// attempt is how far one cycle has come.
type attempt struct {
	worker
	now                   time.Time
	counted, requestTaken bool
}

func (c *Cycler) cycle(ctx context.Context, w worker, now time.Time) error {
	a, id := &attempt{worker: w, now: now}, metal.MachineIDOf(w.machine.Spec.ProviderID)
	api, owner, err := c.Connect(ctx)
	if err == nil {
		err = api.PowerCycleWorker(ctx, owner, id, w.name, c.BootOrderWait, func() error { return c.commit(ctx, a) })
	}
	switch what := "at " + timestamp(a.now) + ": server " + id + ", " + a.cause(); {
	case err == nil:
		logf.FromContext(ctx).Info("Power-cycled machine", "machine", w.name, "id", id)
		return c.report(ctx, a.worker, events.PowerCycled, "Cycled "+what)
	case metal.MayHaveCycled(err):
		return errors.Join(err, c.report(ctx, a.worker, events.PowerCycleFailed, "Unconfirmed "+what+", may not have been cycled: "+summary(err)))
	case errors.Is(err, errDecidedOtherwise):
		return nil
	}
	return c.giveUp(ctx, a, err)
}

// commit decides anew after the wait. It counts the attempt and removes the request before the command, so that a crash or a lost
// reply can lose a cycle, but never add one.
func (c *Cycler) commit(ctx context.Context, a *attempt) error {
	a.now = a.now.Add(c.BootOrderWait)
	workers, decision, err := c.decide(ctx, c.Seed.Live, c.Shoot.Live, a.now)
	if err != nil {
		return err
	} else if decision.Cycle != a.name {
		return errDecidedOtherwise
	}
	a.worker = workers[a.name]
	node := a.describe()
	if err := writeRecord(ctx, c.Seed.Live, a.machine, Record{Count: node.Record.Count + 1, Last: a.now.UTC().Truncate(time.Second), BootID: node.BootID}); err != nil {
		return err
	}
	a.counted = true

	// Two drivers run while their Deployment rolls. If they chose different nodes, at least one of them sees both records here.
	if workers, err = readWorkers(ctx, c.Seed.Live, c.Shoot.Live, c.Namespace); err != nil {
		return err
	}
	for _, other := range workers {
		if other.name != a.name && other.describe().isBooting(a.now) {
			return errAnotherDriver
		}
	}
	if node.Requested {
		err = c.takeRequest(ctx, a.worker, "Accepted at "+timestamp(a.now))
		a.requestTaken = err == nil
	}
	return err
}

// giveUp ends an attempt whose command was certainly not sent, and which therefore does not count.
func (c *Cycler) giveUp(ctx context.Context, a *attempt, cause error) error {
	var errs []error
	_, isRefusal := errors.AsType[metal.PowerRefusal](cause)
	retry := refusalRetryInterval
	if !isRefusal {
		errs, retry = append(errs, cause), retryInterval
	}
	if a.counted {
		errs = append(errs, undoRecord(ctx, c.Seed.Live, a.machine))
	}
	switch reason := summary(cause); {
	case a.requestTaken:
		errs = append(errs, c.report(ctx, a.worker, events.PowerCycleRefused, refusedStatus(reason, a.now)))
	case isRefusal && a.describe().Requested:
		errs = append(errs, c.refuse(ctx, a.worker, reason, a.now))
	default:
		if c.setbacks == nil {
			c.setbacks = map[string]setback{}
		}
		c.setbacks[a.name] = setback{reason: reason, until: a.now.Add(retry)}
		errs = append(errs, c.showWait(ctx, a.worker, reason))
	}
	return errors.Join(errs...)
}

func (a *attempt) cause() string {
	node := a.describe()
	if node.Requested {
		return "on request"
	}
	return fmt.Sprintf("after %s unready, attempt %d of %d", duration.HumanDuration(a.now.Sub(node.Since)), node.Record.Count+1, maxInARow)
}

// summary is an error for the shoot's owner. It leaves out the seed's details, which the log has.
func summary(err error) string {
	if refusal, ok := errors.AsType[metal.PowerRefusal](err); ok {
		return string(refusal)
	}
	if failure, ok := errors.AsType[*metal.Error](err); ok {
		return string(failure.Kind)
	}
	return "the machine driver has met an error"
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
