package decoding_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

func TestDecoding(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Decoding")
}

func read(content string) ([]decoding.Document, error) {
	return decoding.Read(strings.NewReader(content))
}

func readOne(content string) decoding.Document {
	GinkgoHelper()
	documents, err := read(content)
	Expect(err).NotTo(HaveOccurred())
	Expect(documents).To(HaveLen(1))
	return documents[0]
}

func texts(problems []decoding.Problem) (all []string) {
	for _, problem := range problems {
		all = append(all, problem.String())
	}
	return all
}
