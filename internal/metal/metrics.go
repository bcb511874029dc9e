package metal

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// maxInstallations bounds the series in a garden that lacks our admission, where a project could name any endpoint.
	maxInstallations      = 32
	maxInstallationLength = 100
	otherInstallations    = "other"
)

// metrics count and time the calls of one Connector's clients.
type metrics struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec

	mutex         sync.Mutex
	installations sets.Set[string]
}

func newMetrics() *metrics {
	return &metrics{
		installations: sets.New[string](),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "provider_metal_api_requests_total",
			Help: "Calls to metal-api, by their name in its OpenAPI file and by how they ended.",
		}, []string{"installation", "operation", "status"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "provider_metal_api_request_duration_seconds",
			Help:    "How long calls to metal-api took, the failed ones included.",
			Buckets: []float64{0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, DefaultTimeout.Seconds()},
		}, []string{"installation", "operation"}),
	}
}

// RegisterMetrics publishes the metrics of the clients.
func (c *Connector) RegisterMetrics(registry prometheus.Registerer) error {
	return errors.Join(registry.Register(c.metrics.requests), registry.Register(c.metrics.durations))
}

func (m *metrics) observe(installation, operation string, took time.Duration, err error) {
	installation = m.bounded(installation)
	m.requests.WithLabelValues(installation, operation, statusLabel(err)).Inc()
	m.durations.WithLabelValues(installation, operation).Observe(took.Seconds())
}

func (m *metrics) bounded(installation string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !m.installations.Has(installation) && m.installations.Len() >= maxInstallations {
		return otherInstallations
	}
	m.installations.Insert(installation)
	return installation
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
