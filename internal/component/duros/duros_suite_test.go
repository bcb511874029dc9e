package duros_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestDuros(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "duros-controller")
}
