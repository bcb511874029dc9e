package machinedriver_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestMachineDriver(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Machine driver")
}
