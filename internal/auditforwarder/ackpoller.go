package auditforwarder

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	pollInterval = time.Second
	// pollTimeout bounds a round of queries, and a round of requests that are sent again.
	pollTimeout    = 20 * time.Second
	maxIDsPerQuery = 1000
	// lastPollTimeout fits into what the pod's grace period has left after the last batch.
	lastPollTimeout = 4 * time.Second
)

// ackPoller fetches a Splunk output's acknowledgments. The collector keeps each until it is fetched, and refuses a
// channel that has too many as busy. A request that is not confirmed in time is sent once more.
type ackPoller struct {
	log     logr.Logger
	name    string
	splunk  *splunk
	timeout time.Duration

	health                       *failures
	indexed, resent, unconfirmed prometheus.Counter
	// failures and losses are rate limits that keep an outage from flooding the log.
	failures, losses rate.Sometimes
}

func newAckPoller(log logr.Logger, name string, output *splunk, m *metrics, timeout time.Duration) *ackPoller {
	results := m.acknowledgments.MustCurryWith(prometheus.Labels{"output": name})
	return &ackPoller{
		log: log.WithValues("output", name), name: name, splunk: output, timeout: timeout, health: m.failures,
		indexed: results.WithLabelValues("indexed"), resent: results.WithLabelValues("resent"), unconfirmed: results.WithLabelValues("unconfirmed"),
		failures: rate.Sometimes{Interval: 10 * time.Second}, losses: rate.Sometimes{Interval: 10 * time.Second},
	}
}

// run polls until the context ends, and then for a few seconds more while events are pending.
func (a *ackPoller) run(ctx context.Context) {
	// A query that was cut off could lose its confirmations, so a round outlives the context.
	rounds, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastPollTimeout, cancel) })

	wait.NonSlidingUntil(func() { a.poll(rounds) }, pollInterval, ctx.Done())
	if wait.PollUntilContextCancel(rounds, pollInterval, true, func(ctx context.Context) (bool, error) {
		a.poll(ctx)
		return a.splunk.pending.events() == 0, nil
	}) != nil {
		a.reportLoss(a.splunk.pending.events())
	}
}

func (a *ackPoller) poll(ctx context.Context) {
	queryErr := a.query(ctx)
	if events := a.splunk.pending.expire(time.Now().Add(-a.timeout)); events > 0 {
		a.unconfirmed.Add(float64(events))
		a.health.observeUnconfirmed(a.name)
		a.losses.Do(func() { a.reportLoss(events) })
	}
	if err := errors.Join(queryErr, a.resend(ctx)); err != nil {
		a.failures.Do(func() { a.log.Error(err, "Cannot follow up on events that Splunk has taken") })
	}
}

func (a *ackPoller) query(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	for ids := range slices.Chunk(a.splunk.pending.ids(), maxIDsPerQuery) {
		indexed, err := a.splunk.queryAcks(ctx, ids)
		if err != nil {
			return err
		}
		a.indexed.Add(float64(a.splunk.pending.confirm(indexed)))
	}
	return nil
}

func (a *ackPoller) resend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	for {
		request, ok := a.splunk.pending.nextOverdue()
		if !ok {
			return nil
		}
		request.resent = true
		if err := a.splunk.send(ctx, request); err != nil {
			return err
		}
		a.splunk.pending.dropOverdue()
		a.resent.Add(float64(request.events))
	}
}

func (a *ackPoller) reportLoss(events int) {
	a.log.Error(nil, "Splunk has not confirmed events that it took, so they may be lost", "events", events)
}
