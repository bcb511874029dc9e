package metal

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// metrics count and time the calls of one Connector's clients.
type metrics struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newMetrics() metrics {
	return metrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "provider_metal_api_requests_total",
			Help: "Calls to metal-api, by their name in its OpenAPI file and by how they ended.",
		}, []string{"operation", "status"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "provider_metal_api_request_duration_seconds",
			Help:    "How long calls to metal-api took, the failed ones included.",
			Buckets: []float64{0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, DefaultTimeout.Seconds()},
		}, []string{"operation"}),
	}
}

// RegisterMetrics publishes the metrics of the clients.
func (c *Connector) RegisterMetrics(registry prometheus.Registerer) error {
	return errors.Join(registry.Register(c.metrics.requests), registry.Register(c.metrics.durations))
}

func (m metrics) observe(operation string, took time.Duration, err error) {
	m.requests.WithLabelValues(operation, statusLabel(err)).Inc()
	m.durations.WithLabelValues(operation).Observe(took.Seconds())
}

// statusLabel uses the kind of failure, because an outage and a full partition have the same HTTP status.
func statusLabel(err error) string {
	failure, failed := errors.AsType[*Error](err)
	switch {
	case !failed:
		return "ok"
	case errors.Is(err, context.Canceled):
		return "canceled"
	case failure.Status == 0:
		return "no_reply"
	}
	switch failure.Kind {
	case NotFound:
		return "not_found"
	case WrongCredentials, MissingRole:
		return "denied"
	case Unavailable, NotMetalAPI, WrongEndpoint:
		return "error"
	default:
		return "refused"
	}
}
