// Package jumphost_test runs the jump host as a process, with OpenSSH as its client. All else about it is tested
// beside its code.
package jumphost_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestJumpHost(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Jump host process")
}

var executable string

var _ = BeforeSuite(func(ctx SpecContext) { executable = binary.Path(ctx) })

var _ = Describe("The bastion command", func() {
	var (
		host             *binary.Server
		hostKey, userKey fixture.SSHKey
		node, nodePort   string
	)
	start := func(flags ...string) *binary.Server {
		host = binary.Start(executable, append([]string{"bastion", "--host-key-file", hostKey.File, "--authorized-key-file", userKey.PublicFile,
			"--node-network=127.0.0.1/32", "--node-port", nodePort}, flags...)...)
		return host
	}
	// openSSH knows the jump host as "bastion".
	openSSH := func(ctx context.Context, key fixture.SSHKey, args ...string) (string, error) {
		address, port, _ := strings.Cut(host.Address, ":")
		config := filepath.Join(GinkgoT().TempDir(), "config")
		Expect(os.WriteFile(config, fmt.Appendf(nil, `
Host bastion
  HostName %s
  Port %s
Host *
  IdentityFile %s
  IdentitiesOnly yes
  BatchMode yes
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
`, address, port, key.File), 0o600)).To(Succeed())
		command := exec.CommandContext(ctx, "ssh", append([]string{"-F", config}, args...)...)
		command.Env = append(command.Environ(), "SSH_CONFIG="+config, "SHELL=/bin/sh", "SSH_AUTH_SOCK=")
		output, err := command.CombinedOutput()
		return string(output), err
	}

	BeforeEach(func() {
		hostKey, userKey, node = fixture.NewSSHKey(), fixture.NewSSHKey(), binary.LoopbackAddress()
		_, nodePort, _ = strings.Cut(node, ":")
		fixture.ServeNode(node)
	})

	It("lets OpenSSH through to a node, by -J and by -W, and exits with 0 at a signal", func(ctx SpecContext) {
		start().AwaitListening()
		Expect(openSSH(ctx, userKey, "-J", "gardener@bastion", "-p", nodePort, "gardener@127.0.0.1", "true")).To(HaveSuffix(fixture.NodeGreeting))
		Expect(openSSH(ctx, userKey, "-o", `ProxyCommand=ssh -F "$SSH_CONFIG" -W[%h]:%p gardener@bastion`,
			"-p", nodePort, "gardener@localhost", "true")).To(HaveSuffix(fixture.NodeGreeting))
		Expect(host.Output()).To(ContainSubstring(`"target":"` + node))

		host.Stop(time.Minute)
		Expect(host.Err()).To(MatchError(ContainSubstring("exit status 0")))
	}, SpecTimeout(time.Minute))

	It("refuses OpenSSH a wrong key, a shell, another port, another address and a reverse forward", func(ctx SpecContext) {
		start().AwaitListening()
		expectRefusal := func(message string, key fixture.SSHKey, args ...string) {
			GinkgoHelper()
			output, err := openSSH(ctx, key, append(args, "gardener@bastion")...)
			Expect(err).To(MatchError("exit status 255"))
			Expect(output).To(ContainSubstring(message))
		}
		expectRefusal("Permission denied (publickey)", fixture.NewSSHKey(), "-W", node)
		expectRefusal("only forwards", userKey, "-A")
		expectRefusal("only port", userKey, "-W", binary.LoopbackAddress())
		expectRefusal("remote port forwarding failed", userKey, "-N", "-o", "ExitOnForwardFailure=yes", "-R", binary.LoopbackAddress()+":"+node)

		start("--node-network=127.0.0.2/32").AwaitListening()
		expectRefusal("outside the node network", userKey, "-W", node)
	}, SpecTimeout(time.Minute))

	It("exits with 1 and the reason if a flag is bad", func() {
		Eventually(start("--node-network=10.0.0.1").Err).Should(MatchError(ContainSubstring("exit status 1")))
		Expect(host.Output()).To(ContainSubstring("is not a CIDR"))
	})
})
