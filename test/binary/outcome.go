package binary

import (
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Outcome is how a command has ended.
type Outcome struct {
	Code           int
	Stdout, Stderr string
}

// Run runs a command to its end. It fails the spec if the command prints one of the secrets.
func Run(command *exec.Cmd, secrets ...string) Outcome {
	GinkgoHelper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	Expect(command.Run()).To(Or(Succeed(), BeAssignableToTypeOf(&exec.ExitError{})))
	for _, secret := range secrets {
		Expect(stdout.String() + stderr.String()).NotTo(ContainSubstring(secret))
	}
	return Outcome{Code: command.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// Unusable matches the Outcome of a command that has failed with such a message, and printed no result.
func Unusable(pattern string) OmegaMatcher {
	return And(HaveField("Code", 2), HaveField("Stdout", BeEmpty()), HaveField("Stderr", MatchRegexp(pattern)))
}
