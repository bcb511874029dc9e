package malformed_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// fuzzConfigurations runs check on any JSON at any site. Nothing else gets past an API server.
func fuzzConfigurations(f *testing.F, check func(Gomega, landscape, []byte)) {
	for i, at := range sites {
		f.Add(uint8(i), []byte(at.valid))
	}
	f.Fuzz(func(t *testing.T, choice uint8, config []byte) {
		if json.Valid(config) {
			check(NewWithT(t), landscapeWith(sites[int(choice)%len(sites)], config), config)
		}
	})
}

func FuzzAdmission(f *testing.F) {
	fuzzConfigurations(f, func(g Gomega, l landscape, _ []byte) { l.throughAdmission(g) })
}

func FuzzSeedWebhook(f *testing.F) {
	fuzzConfigurations(f, func(g Gomega, l landscape, config []byte) {
		l.throughSeedWebhook(g, nil)
		l.throughSeedWebhook(g, config)
	})
}

func FuzzValidateConfiguration(f *testing.F) {
	fuzzConfigurations(f, func(g Gomega, l landscape, _ []byte) { l.throughValidate(g) })
}

func FuzzValidateFile(f *testing.F) {
	for _, name := range []string{"shoot.yaml", "cloudprofile.yaml", "credentials.yaml", "controller-config.yaml"} {
		f.Add(string(must(os.ReadFile(filepath.Join(fixture.Examples(), name)))))
	}
	f.Fuzz(func(t *testing.T, text string) {
		validateText(NewWithT(t), fixture.Stream(exampleProfile, exampleShoot)+"---\n"+text)
	})
}
