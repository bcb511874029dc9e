package takeover_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
)

var (
	paths programs.Paths
	// seed has no controllers, so the specs decide every status.
	seed apiServer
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
	seed.Server = apiserver.Start(ctx)
	readOnly = seed.kubeconfigWith(ctx, documentedRole())
})

// documentedRole is the manual's only block of YAML.
func documentedRole() *rbacv1.ClusterRole {
	manual, err := os.ReadFile("../../../docs/operations/takeover.md")
	Expect(err).NotTo(HaveOccurred())
	_, block, _ := strings.Cut(string(manual), "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	role := &rbacv1.ClusterRole{}
	Expect(yaml.UnmarshalStrict([]byte(block), role)).To(Succeed())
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

type apiServer struct{ apiserver.Server }

// kubeconfigWith returns the file of a new user who has only this role.
func (s apiServer) kubeconfigWith(ctx context.Context, role *rbacv1.ClusterRole) string {
	Expect(s.Create(ctx, role)).To(Succeed())
	Expect(s.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: role.Name}},
	})).To(Succeed())
	user, err := s.Environment.AddUser(envtest.User{Name: role.Name}, nil)
	Expect(err).NotTo(HaveOccurred())
	kubeconfig, err := user.KubeConfig()
	Expect(err).NotTo(HaveOccurred())
	return writeFile(string(kubeconfig))
}

func writeFile(content string) string {
	path := filepath.Join(GinkgoT().TempDir(), "file.yaml")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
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
