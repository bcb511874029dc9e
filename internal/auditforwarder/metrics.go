package auditforwarder

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// MetricsPrefix begins the names of the forwarder's own metrics.
const MetricsPrefix = "provider_metal_audit_"

const (
	delivered = "delivered"
	failed    = "failed"
	dropped   = "dropped"
)

type metrics struct {
	requests, events, acknowledgments *prometheus.CounterVec
	durations                         *prometheus.HistogramVec
	failures                          *failures
}

func newMetrics() *metrics {
	return &metrics{
		failures: &failures{byOutput: map[string]failure{}, unconfirmed: map[string]failure{}},
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: MetricsPrefix + "requests_total",
			Help: "Batches from the API server, by the status of the answer.",
		}, []string{"code"}),
		events: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: MetricsPrefix + "events_total",
			Help: "Events handed to an output, once for each attempt.",
		}, []string{"output", "result"}),
		acknowledgments: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: MetricsPrefix + "splunk_acknowledgments_total",
			Help: "Events that Splunk took with indexer acknowledgment, by what became of them.",
		}, []string{"output", "result"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    MetricsPrefix + "delivery_duration_seconds",
			Help:    "How long an output took for a batch.",
			Buckets: []float64{0.005, 0.025, 0.1, 0.5, 2.5, 10},
		}, []string{"output"}),
	}
}

func (m *metrics) observe(output string, events int, duration time.Duration, err error) {
	result := delivered
	if err != nil {
		result = failed
	}
	m.events.WithLabelValues(output, result).Add(float64(events))
	m.failures.observe(output, err)
	m.durations.WithLabelValues(output).Observe(duration.Seconds())
}

// handler serves /metrics, /failures and /healthz. A failing output does not fail /healthz, since the other outputs still get events.
func (m *metrics) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.requests, m.events, m.acknowledgments, m.durations, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("GET "+FailuresPath, m.failures)
	return mux
}
