package e2e_test

import (
	"context"
	"encoding/json"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/status"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
)

// status runs the command for the shoot.
func (s *testShoot) status(ctx context.Context) status.Shoot {
	GinkgoHelper()
	command := exec.CommandContext(ctx, binary.Path(ctx), "status", "--kubeconfig", s.sandbox.SeedKubeconfig, "-o", "json", s.Namespace)
	command.Stderr = GinkgoWriter
	output, _ := command.Output() // A finding is an exit code too.
	var result status.Result
	Expect(json.Unmarshal(output, &result)).To(Succeed())
	return result.Shoots[0]
}
