package validation_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestValidation(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Validation")
}

var (
	exampleShoot   = fakegarden.Shoot()
	exampleProfile = fixture.Example("cloudprofile.yaml", "CloudProfile")
	profile        = fakegarden.Profile()
	policy         = validation.Policy{RequireTenant: true}
	workerless     = []string{"/spec/provider = {type: metal}", "/spec/networking", "/spec/credentialsBindingName"}
)

// Field paths as errors give them.
const (
	infrastructure = "spec.provider.infrastructureConfig"
	firewall       = infrastructure + ".firewall"
	controlPlane   = "spec.provider.controlPlaneConfig"
	pool           = "spec.provider.workers[0]"
	tenant         = "metadata.annotations[cluster.metal-stack.io/tenant]"
	installations  = "spec.providerConfig.metalControlPlanes"
	installation   = installations + "[production]"
	isolation      = installation + ".partitions[partition-a].networkIsolation"
)

// under prefixes each of the paths, which are separated by spaces.
func under(prefix, paths string) []string {
	var full []string
	for _, path := range strings.Fields(paths) {
		full = append(full, prefix+"."+path)
	}
	return full
}

// entry is a table's row: the fields that are refused after these edits, or nil if the object is valid.
func entry(text string, fields []string, edits ...string) TableEntry {
	return Entry(text, Offset(1), fields, edits)
}

func refusedFields(report validation.Report) (fields []string) {
	for _, err := range report.Errors {
		fields = append(fields, err.Field)
	}
	return fields
}

func expectRefused(report validation.Report, fields []string) {
	GinkgoHelper()
	Expect(refusedFields(report)).To(ConsistOf(fields), "%v", report.Errors)
}

func warnedFields(report validation.Report) (fields []string) {
	for _, warning := range report.Warnings {
		fields = append(fields, warning.Field)
	}
	return fields
}

func checkNew(m, profile fixture.Manifest) validation.Report {
	shoot, _ := fakegarden.Defaulted(m, profile, nil)
	return policy.CheckShoot(shoot, nil)
}

func checkEdit(m, profile fixture.Manifest, edits ...string) validation.Report {
	stored, _ := fakegarden.Defaulted(m, profile, nil)
	shoot, _ := fakegarden.Defaulted(m.With(edits...), profile, stored.Shoot)
	return policy.CheckShoot(shoot, &stored)
}

func expectOfNewShoot(fields, edits []string) {
	GinkgoHelper()
	expectRefused(checkNew(exampleShoot.With(edits...), profile), fields)
}
