package process_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	// These specs start processes. The import puts them into the integration tier.
	_ "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

func TestProcess(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Sandbox processes")
}
