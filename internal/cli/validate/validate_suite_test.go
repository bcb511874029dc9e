package validate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var (
	profile       = fixture.Example("cloudprofile.yaml", "CloudProfile")
	shoot         = fixture.Example("shoot.yaml", "Shoot")
	secretBinding = fixture.FromYAML("{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding, metadata: {name: a}, provider: {type: metal}, secretRef: {name: a}}")
	config        = fixture.Example("controller-config.yaml", "ControllerConfiguration")

	secret, binding = fixture.PlainCredentials()
)

func TestValidate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Validate")
}

func options(stdin string, paths ...string) validate.Options {
	settings, err := defaulting.FromEnvironment(nil)
	utilruntime.Must(err)
	return validate.Options{Paths: paths, Stdin: strings.NewReader(stdin), Defaults: settings, Policy: validation.Policy{RequireTenant: true}}
}

func run(stdin string, paths ...string) validate.Result {
	return validate.Run(options(stdin, paths...))
}

type manifests = []fixture.Manifest

// load reads the old manifests from a file, unless there are none.
func load(old manifests, current ...fixture.Manifest) (validate.Inputs, validate.Result) {
	GinkgoHelper()
	var from []string
	if old != nil {
		from = []string{filepath.Join(GinkgoT().TempDir(), "old.yaml")}
		Expect(os.WriteFile(from[0], []byte(fixture.Stream(old...)), 0o600)).To(Succeed())
	}
	inputs, result := validate.Load(options(fixture.Stream(current...), "-"), from)
	Expect(result.Errors).To(BeEmpty())
	return inputs, result
}

func check(manifests ...fixture.Manifest) validate.Result {
	return run(fixture.Stream(manifests...), "-")
}

func fields(findings []validate.Finding) []string {
	var paths []string
	for _, finding := range findings {
		paths = append(paths, finding.Field)
	}
	return paths
}
