package healthcheck_test

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

const (
	root           = "../../../"
	alertsFile     = root + "charts/gardener-extension-provider-metal/files/alerts.yaml"
	dashboardFile  = root + "charts/gardener-extension-provider-metal/files/dashboard.json"
	alertTestsFile = "testdata/alerts_test.yaml"
	promQLWords    = "ALERTS absent alertname alertstate and by firing histogram_quantile increase last_over_time max max_over_time offset on or rate sum sum_over_time unless"
)

var _ = Describe("The alert rules", func() {
	DescribeTable("pass promtool's", func(ctx SpecContext, command, file string) {
		promtool, err := programs.Promtool(ctx, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		output, err := exec.CommandContext(ctx, promtool, command, "rules", file).CombinedOutput() // #nosec G204 -- The arguments are the constants below.
		Expect(err).NotTo(HaveOccurred(), string(output))
	},
		Entry("check", "check", alertsFile),
		Entry("tests", "test", alertTestsFile),
	)

	It("reach the operator, and each link to a section of its own in the manual", func() {
		var links []string
		for _, rule := range slices.DeleteFunc(readRules(), func(rule monitoringv1.Rule) bool { return rule.Alert == "" }) {
			Expect(rule.Labels).To(HaveKeyWithValue("visibility", "operator"), rule.Alert)
			link := rule.Annotations["runbook_url"]
			Expect(link).NotTo(BeElementOf(links), rule.Alert)
			links = append(links, link)
			fixture.ExpectSectionAt(link)
			Expect(readFile(root + "docs/operations/monitoring.md")).To(ContainSubstring("`" + rule.Alert + "`"))
		}
		Expect(links).NotTo(BeEmpty())
	})

	It("each have a test that fires and one that does not", func() {
		var file struct {
			Tests []struct {
				Checks []struct {
					Alert    string            `json:"alertname"`
					Expected []json.RawMessage `json:"exp_alerts"`
				} `json:"alert_rule_test"`
			} `json:"tests"`
		}
		Expect(yaml.Unmarshal([]byte(readFile(alertTestsFile)), &file)).To(Succeed())
		fires := map[string][]bool{}
		for _, test := range file.Tests {
			for _, check := range test.Checks {
				fires[check.Alert] = append(fires[check.Alert], len(check.Expected) > 0)
			}
		}
		for _, rule := range readRules() {
			if rule.Alert != "" {
				Expect(fires[rule.Alert]).To(ContainElements(true, false), rule.Alert)
			}
		}
	})

	It("use only names and values that the provider exposes, and so do their tests and the dashboard", func(ctx SpecContext) {
		registry := newRegistry()
		newRunningShoot(ctx)
		callMetalAPI(ctx, registry)
		// Prometheus adds "up".
		exposed := slices.AppendSeq([]string{`up{job="provider-metal"}`}, maps.Keys(fixture.Scrape(registry, "provider_metal_")))

		words := regexp.MustCompile(`\b[a-zA-Z_][\w:]*`)
		known := words.FindAllString(strings.Join(exposed, " ")+" "+promQLWords, -1)
		var queries []string
		for _, rule := range readRules() {
			// A rule sees only the results of earlier ones.
			Expect(words.FindAllString(strings.ReplaceAll(rule.Expr.String(), ":1m]", "]"), -1)).To(HaveEach(BeElementOf(known)), rule.Alert)
			known = append(known, rule.Alert, rule.Record)
		}
		for _, match := range regexp.MustCompile(`"expr": "(.*?)", `).FindAllStringSubmatch(readFile(dashboardFile), -1) {
			queries = append(queries, match[1])
		}
		Expect(words.FindAllString(strings.Join(queries, " "), -1)).To(HaveEach(BeElementOf(known)))

		anyPlace := func(series string) string {
			return regexp.MustCompile(`,pod="\w+"|\b((?:shoot_namespace|installation|partition|size)=)"[^"]*"`).ReplaceAllString(series, "$1")
		}
		inputs := regexp.MustCompile(`- series: (.*)`).FindAllStringSubmatch(readFile(alertTestsFile), -1)
		Expect(inputs).NotTo(BeEmpty())
		for _, input := range inputs {
			Expect(exposed).To(ContainElement(WithTransform(anyPlace, Equal(anyPlace(input[1])))))
		}
	})
})

func readRules() (rules []monitoringv1.Rule) {
	GinkgoHelper()
	var spec monitoringv1.PrometheusRuleSpec
	Expect(yaml.UnmarshalStrict([]byte(readFile(alertsFile)), &spec)).To(Succeed())
	for _, group := range spec.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// callMetalAPI ends one call in each way that the rules care about.
func callMetalAPI(ctx context.Context, registry prometheus.Registerer) {
	GinkgoHelper()
	sim, connector := fixture.StartMetal(), metal.NewConnector(metal.DefaultTimeout)
	Expect(connector.RegisterMetrics(registry)).To(Succeed())
	api, err := connector.Connect(sim.URL(), fixture.Credentials())
	Expect(err).NotTo(HaveOccurred())
	for _, effect := range []metalsim.Effect{
		metalsim.LoseReply(),
		metalsim.Error(http.StatusInternalServerError, "the database is down"),
		metalsim.Error(http.StatusUnauthorized, "wrong key"),
		metalsim.Error(http.StatusUnprocessableEntity, "no machine available"),
	} {
		sim.Inject(metalsim.Fault{Times: 1, Effect: effect})
		Expect(api.CheckProject(ctx, fixture.Project)).NotTo(Succeed())
	}
	Expect(api.CheckProject(ctx, fixture.Project)).To(Succeed())
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	Expect(api.CheckProject(cancelled, fixture.Project)).NotTo(Succeed())
}

func readFile(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path) // #nosec G304 -- The paths are constants.
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}
