// Package prometheus runs a real Prometheus on loopback, configured by the monitoring objects in a sandbox's seed.
package prometheus

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/api"
	prometheusv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

// Server is a running Prometheus.
type Server struct {
	Address string

	api     prometheusv1.API
	process *process.Process
}

// Start runs the instance until the spec ends. It scrapes and evaluates its rules every second.
func (i Instance) Start(ctx context.Context, logDir string) *Server {
	GinkgoHelper()
	executable, err := programs.Prometheus(ctx, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	dir := GinkgoT().TempDir()
	settings := config{Global: map[string]string{"scrape_interval": "1s", "evaluation_interval": "1s"}, Jobs: i.jobs(ctx)}
	for _, rules := range i.rules(ctx) {
		settings.RuleFiles = append(settings.RuleFiles, write(dir, rules.Name, rules.Spec))
	}
	port, err := process.ReservePort()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(port.Release)

	s := &Server{Address: port.Address()}
	s.process, err = process.Start(process.Spec{
		Executable: executable, Dir: dir, LogFile: filepath.Join(logDir, "prometheus-"+i.Name+".log"),
		Args: []string{"--config.file=" + write(dir, "prometheus", settings), "--storage.tsdb.path=" + dir, "--web.listen-address=" + s.Address},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(s.process.Kill)
	connection, err := api.NewClient(api.Config{Address: "http://" + s.Address})
	Expect(err).NotTo(HaveOccurred())
	s.api = prometheusv1.NewAPI(connection)
	return s
}

func write[T any](dir, name string, content T) string {
	encoded, err := yaml.Marshal(content)
	Expect(err).NotTo(HaveOccurred())
	file := filepath.Join(dir, name+".yaml")
	Expect(os.WriteFile(file, encoded, 0o600)).To(Succeed())
	return file
}

// Query returns an expression's present values, by the labels of each. It leaves out those that are not a number.
func (s *Server) Query(ctx context.Context, expression string) (map[string]float64, error) {
	if err := s.process.Err(); err != nil {
		return nil, StopTrying("Prometheus has ended").Wrap(err)
	}
	result, _, _, err := s.api.Query(ctx, expression, time.Time{})
	vector, _ := result.(model.Vector)
	values := map[string]float64{}
	for _, sample := range vector {
		if !math.IsNaN(float64(sample.Value)) {
			values[sample.Metric.String()] = float64(sample.Value)
		}
	}
	return values, err
}

// Alerts returns the names of the alerts whose last evaluation has succeeded.
func (s *Server) Alerts(ctx context.Context) (names []string, err error) {
	result, err := s.api.Rules(ctx, nil)
	for _, group := range result.Groups {
		for _, rule := range group.Rules {
			if alert, ok := rule.(prometheusv1.AlertingRule); ok && alert.Health == prometheusv1.RuleHealthGood {
				names = append(names, alert.Name)
			}
		}
	}
	return names, err
}

// Faults names each target that is down or has no sample, which Gardener's health check takes for a fault.
func (s *Server) Faults(ctx context.Context) (faults []string, err error) {
	empty, err := s.Query(ctx, "scrape_samples_post_metric_relabeling == 0")
	if err != nil {
		return nil, err
	}
	for labels := range empty {
		faults = append(faults, "no sample from "+labels)
	}
	result, err := s.api.Targets(ctx)
	for _, target := range result.Active {
		if target.Health != prometheusv1.HealthGood {
			faults = append(faults, fmt.Sprintf("%s is %s: %s", target.ScrapeURL, target.Health, target.LastError))
		}
	}
	return faults, err
}

// EmptyPanels returns each query of the dashboards that has no data, with its panel's title.
func (s *Server) EmptyPanels(ctx context.Context, dashboards []corev1.ConfigMap) (empty []string, err error) {
	for _, configMap := range dashboards {
		for file, content := range configMap.Data {
			var dashboard struct {
				Panels []struct {
					Title   string
					Targets []struct{ Expr string }
				}
			}
			if err := json.Unmarshal([]byte(content), &dashboard); err != nil || len(dashboard.Panels) == 0 {
				return nil, StopTrying(file + " has no panels").Wrap(err)
			}
			for _, panel := range dashboard.Panels {
				for _, target := range panel.Targets {
					values, err := s.Query(ctx, strings.ReplaceAll(target.Expr, "$__rate_interval", "4m"))
					if err != nil {
						return nil, fmt.Errorf("%s: %w", panel.Title, err)
					}
					if len(values) == 0 {
						empty = append(empty, panel.Title+": "+target.Expr)
					}
				}
			}
		}
	}
	return empty, nil
}
