package plan_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var (
	profile = fixture.Example("cloudprofile.yaml", "CloudProfile").With(
		"/spec/kubernetes/versions/- = {version: 1.34.1}", "/spec/kubernetes/versions/- = {version: 1.33.5}",
		fixture.Installation+"/partitions/partition-a/firewallTypes/- = c1-large-x86",
	)
	// shoot has one pool of 2 to 3 machines.
	shoot  = fixture.Example("shoot.yaml", "Shoot").With("/spec/provider/workers/1", "/spec/kubernetes/kubelet/maxPods = 110")
	config = fixture.Example("controller-config.yaml", "ControllerConfiguration")
)

func TestPlan(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Plan")
}

// options has a time that lies ahead of the real one, by which Gardener's validation judges versions.
var options plan.Options

var _ = BeforeEach(func() {
	settings, err := defaulting.FromEnvironment(nil)
	Expect(err).NotTo(HaveOccurred())
	options = plan.Options{Now: time.Date(2100, time.June, 1, 12, 0, 0, 0, time.UTC), Defaults: settings}
})

// load reads the old manifests from a file, unless there are none.
func load(old string, current ...fixture.Manifest) (validate.Inputs, validate.Result) {
	GinkgoHelper()
	var from []string
	if old != "" {
		from = []string{filepath.Join(GinkgoT().TempDir(), "old.yaml")}
		Expect(os.WriteFile(from[0], []byte(old), 0o600)).To(Succeed())
	}
	return validate.Load(validate.Options{Paths: []string{"-"}, Stdin: strings.NewReader(fixture.Stream(current...)), Defaults: options.Defaults}, from)
}

func planOf(old string, current ...fixture.Manifest) plan.Plan {
	GinkgoHelper()
	inputs, checked := load(old, current...)
	Expect(checked).To(And(HaveField("Findings", BeEmpty()), HaveField("Errors", BeEmpty())))
	result, err := plan.Make(inputs, checked.Warnings, options)
	Expect(err).NotTo(HaveOccurred())
	return result
}

func errorOf(inputs validate.Inputs) error {
	_, err := plan.Make(inputs, nil, options)
	return err
}

func printed(write func(io.Writer) error) string {
	GinkgoHelper()
	var out strings.Builder
	Expect(write(&out)).To(Succeed())
	return out.String()
}
