package defaulting_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestDefaulting(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Defaulting")
}
