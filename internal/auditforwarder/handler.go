package auditforwarder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// memoryBudget is how many bytes of requests are in memory at once. Further requests wait before their body is read.
	memoryBudget = 3 * MaxRequestSize
	// requestCost is the least that a request is charged: about the memory of an empty one.
	requestCost = 64 << 10
)

// output is where events go.
type output interface {
	// deliver returns nil only if the receiver has taken all events.
	deliver(ctx context.Context, events []event) error
}

// off is an output that is turned off.
type off struct{}

var errOff = errors.New("the output is turned off")

func (off) deliver(context.Context, []event) error { return errOff }

// handler acknowledges a batch once every output that is on has it. After any other answer the API server sends it again.
type handler struct {
	log     logr.Logger
	outputs map[string]output
	timeout time.Duration
	memory  *semaphore.Weighted
	metrics *metrics
	// logLimits keep an outage from flooding the log. There is one for each output.
	logLimits map[string]*rate.Sometimes
}

func newHandler(log logr.Logger, outputs map[string]output, timeout time.Duration) *handler {
	h := &handler{log: log, outputs: outputs, timeout: timeout, memory: semaphore.NewWeighted(memoryBudget), metrics: newMetrics(), logLimits: map[string]*rate.Sometimes{}}
	for name := range outputs {
		h.logLimits[name] = &rate.Sometimes{First: 1, Interval: 10 * time.Second}
		// The counters start at zero, so that a rate shows the first failure.
		h.metrics.events.WithLabelValues(name, delivered)
		h.metrics.events.WithLabelValues(name, failed)
		h.metrics.events.WithLabelValues(name, dropped)
	}
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	status, err := h.take(request)
	h.metrics.requests.WithLabelValues(strconv.Itoa(status)).Inc()
	if err != nil {
		http.Error(w, err.Error(), status)
	}
}

func (h *handler) take(request *http.Request) (status int, err error) {
	size := request.ContentLength
	switch {
	case request.Method != http.MethodPost:
		return http.StatusMethodNotAllowed, errors.New("only POST is served")
	case size < 0:
		return http.StatusLengthRequired, errors.New("the request has no Content-Length")
	case size > MaxRequestSize:
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request has more than %d bytes", MaxRequestSize)
	}
	ctx, cancel := context.WithTimeout(request.Context(), h.timeout)
	defer cancel()
	if err := h.memory.Acquire(ctx, max(size, requestCost)); err != nil {
		return http.StatusServiceUnavailable, errors.New("the outputs are busy with earlier batches")
	}
	defer h.memory.Release(max(size, requestCost))

	body := make([]byte, size)
	if _, err := io.ReadFull(request.Body, body); err != nil {
		return http.StatusBadRequest, fmt.Errorf("reading the request: %w", err)
	}
	events, err := parseBatch(body)
	if errors.Is(err, errTooManyEvents) {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request %w", err)
	} else if err != nil {
		return http.StatusBadRequest, fmt.Errorf("reading the EventList: %w", err)
	}
	if err := h.deliver(ctx, events); err != nil {
		return http.StatusServiceUnavailable, err
	}
	return http.StatusOK, nil
}

// deliver waits for all outputs. If one refuses the batch, the others still get it.
func (h *handler) deliver(ctx context.Context, events []event) error {
	if len(events) == 0 {
		return nil
	}
	var group errgroup.Group
	for name, output := range h.outputs {
		group.Go(func() error {
			start := time.Now()
			err := output.deliver(ctx, events)
			if errors.Is(err, errOff) {
				h.metrics.events.WithLabelValues(name, dropped).Add(float64(len(events)))
				return nil
			}
			h.metrics.observe(name, len(events), time.Since(start), err)
			if err == nil {
				return nil
			}
			h.logLimits[name].Do(func() { h.log.Error(err, "An output did not take a batch", "output", name) })
			return fmt.Errorf("output %s did not take the batch", name)
		})
	}
	return group.Wait()
}
