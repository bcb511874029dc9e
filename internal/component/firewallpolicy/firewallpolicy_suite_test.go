package firewallpolicy_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestFirewallPolicy(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Firewall policies")
}
