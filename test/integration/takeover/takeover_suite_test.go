package takeover_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

var (
	paths programs.Paths
	// seed has no controllers, so the specs decide every status.
	seed apiserver.Server
	// readOnly is the kubeconfig of a user with no more than the role in the manual. Every check runs with it.
	readOnly string
)

func TestTakeover(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "takeover-check")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	var err error
	paths, err = programs.Ensure(ctx, GinkgoWriter, programs.Extension)
	Expect(err).NotTo(HaveOccurred())
	seed = apiserver.Start(ctx)
	readOnly = seed.KubeconfigWith(ctx, documentedRole())
})

// documentedRole is the manual's only block of YAML.
func documentedRole() *rbacv1.ClusterRole {
	role := apiserver.DocumentedRole("../../../docs/operations/takeover.md")
	Expect(role.Rules).To(HaveEach(And(
		HaveField("Verbs", HaveEach(BeElementOf("get", "list"))), HaveField("APIGroups", HaveEach(Not(BeElementOf("", "*")))))))
	return role
}

func gardenerCRDs(ctx context.Context) apiserver.CRDs {
	return apiserver.Gardener(ctx,
		"extensions.gardener.cloud_clusters", "extensions.gardener.cloud_infrastructures", "extensions.gardener.cloud_controlplanes",
		"extensions.gardener.cloud_workers", "extensions.gardener.cloud_dnsrecords", "resources.gardener.cloud_managedresources",
		"machine.sapcloud.io_machineclasses", "machine.sapcloud.io_machinedeployments")
}

type outcome struct {
	Code           int
	Stdout, Stderr string
}

// run runs the command, and expects it to print nothing of the firewall's user data.
func run(ctx context.Context, args ...string) outcome {
	GinkgoHelper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, paths[programs.Extension], append([]string{"takeover-check"}, args...)...)
	command.Env, command.Stdout, command.Stderr = []string{"HOME=" + GinkgoT().TempDir()}, &stdout, &stderr
	Expect(command.Run()).To(Or(Succeed(), BeAssignableToTypeOf(&exec.ExitError{})))
	Expect(stdout.String() + stderr.String()).NotTo(ContainSubstring(manifests.Token))
	return outcome{Code: command.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}
