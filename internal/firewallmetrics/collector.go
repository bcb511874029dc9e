package firewallmetrics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	// timeout is half that of Prometheus, so that a dead firewall does not hide the others.
	timeout = 5 * time.Second
	// maxAnswerSize holds the counters of several thousand rules.
	maxAnswerSize = 8 << 20
)

// Collector asks the exporters of all firewalls at each scrape.
type Collector struct {
	Log       logr.Logger
	Transport http.RoundTripper
	Firewalls *Firewalls
}

// Describe implements prometheus.Collector. It describes nothing, which makes the collector an unchecked one.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c Collector) Collect(metrics chan<- prometheus.Metric) {
	addresses := c.Firewalls.Addresses()
	// Gardener takes a scrape without any sample for a fault.
	metrics <- sample("addresses", "How many firewalls are known.", prometheus.GaugeValue, float64(len(addresses)), nil)
	var asking sync.WaitGroup
	for _, address := range addresses {
		for _, e := range exporters() {
			asking.Go(func() { c.relay(metrics, address, e) })
		}
	}
	asking.Wait()
}

func (c Collector) relay(metrics chan<- prometheus.Metric, firewall netip.Addr, e exporter) {
	up := 1.0
	families, err := c.ask(netip.AddrPortFrom(firewall, e.port))
	if err != nil {
		c.Log.Info("Cannot read an exporter", "firewall", firewall, "exporter", e.name, "reason", err.Error())
		up, families = 0, nil
	}
	metrics <- sample("exporter_up", "Whether the exporter has answered.", prometheus.GaugeValue, up, prometheus.Labels{"firewall": firewall.String(), "exporter": e.name})
	for _, s := range e.series {
		for value, sum := range s.sums(families[s.source]) {
			labels := prometheus.Labels{"firewall": firewall.String()}
			if s.label != "" {
				labels[s.label] = value
			}
			metrics <- sample(s.name, s.help, s.kind, sum, labels)
		}
	}
}

func (c Collector) ask(address netip.AddrPort) (map[string]*dto.MetricFamily, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address.String()+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	// Unlike a client, a transport follows no redirect.
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d", response.StatusCode)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(http.MaxBytesReader(nil, response.Body, maxAnswerSize))
	// nftables-exporter answers even if it cannot read the rules.
	if state := families["nftables_up"].GetMetric(); err == nil && len(state) > 0 && state[0].GetGauge().GetValue() == 0 {
		return nil, errors.New("it cannot read the rules")
	}
	return families, err
}

// sums adds up a family's samples, by the value of the relayed label.
func (s series) sums(family *dto.MetricFamily) map[string]float64 {
	sums := map[string]float64{}
	for _, metric := range family.GetMetric() {
		value, wanted := "", s.by == ""
		for _, label := range metric.GetLabel() {
			if label.GetName() == s.by {
				value, wanted = s.values[label.GetValue()]
			}
		}
		if wanted {
			// A sample has only one of these.
			sums[value] += metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + metric.GetUntyped().GetValue()
		}
	}
	return sums
}

func sample(name, help string, kind prometheus.ValueType, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(Prefix+name, help, nil, labels), kind, value)
}
