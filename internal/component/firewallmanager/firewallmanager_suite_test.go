package firewallmanager_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestFirewallManager(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "firewall-controller-manager")
}
