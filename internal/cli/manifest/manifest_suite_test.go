package manifest_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
)

func TestManifest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manifest")
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func parse(content string) ([]manifest.Document, error) {
	return manifest.Parse("in.yaml", strings.NewReader(content))
}

func parseOne(content string) manifest.Document {
	GinkgoHelper()
	documents, err := parse(content)
	Expect(err).NotTo(HaveOccurred())
	Expect(documents).To(HaveLen(1))
	return documents[0]
}

func names(documents []manifest.Document, err error) ([]string, error) {
	var names []string
	for _, document := range documents {
		names = append(names, document.Name)
	}
	return names, err
}
