package status_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"testing"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/status"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

func TestStatus(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "status")
}

// create puts a shoot into a seed that has no controllers.
func create(ctx context.Context, seed client.Client, s *runningshoot.Shoot) {
	GinkgoHelper()
	Expect(seed.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})).To(Succeed())
	for _, object := range s.Objects() {
		created := object.DeepCopyObject().(client.Object)
		Expect(seed.Create(ctx, created)).To(Succeed())
		// A Cluster and a Secret have no status, and that of a MachineDeployment or a MachineSet is not read.
		switch object.(type) {
		case *machinev1alpha1.MachineDeployment, *machinev1alpha1.MachineSet:
		default:
			object.SetResourceVersion(created.GetResourceVersion())
			Expect(client.IgnoreNotFound(seed.Status().Update(ctx, object))).To(Succeed())
		}
	}
}

func documentedRole() *rbacv1.ClusterRole {
	return apiserver.DocumentedRole("../../../docs/operations/status.md")
}

// What the command shows is tested beside internal/cli/status. These specs need the binary, or a real API server's answers.
var _ = Describe("The command", Ordered, ContinueOnFailure, func() {
	var (
		seed apiserver.Server
		sim  *metalsim.Simulator
		s    *runningshoot.Shoot
		// readOnly is the kubeconfig of a user with no more than the role in the manual.
		executable, readOnly string
	)
	run := func(ctx context.Context, args ...string) binary.Outcome {
		GinkgoHelper()
		command := exec.CommandContext(ctx, executable, append([]string{"status", "--kubeconfig", readOnly}, args...)...)
		command.Env = []string{"HOME=" + GinkgoT().TempDir()}
		return binary.Run(command, fixture.HMAC, runningshoot.UserData)
	}

	BeforeAll(func(ctx SpecContext) {
		executable, seed, sim = binary.Path(ctx), apiserver.StartSeed(ctx), runningshoot.StartMetal(3)
		DeferCleanup(sim.Close)
		readOnly = seed.KubeconfigWith(ctx, documentedRole())
		s = runningshoot.New(ctx, sim, fixture.Project, "web", 2)
		sim.FinishJobs()
		create(ctx, seed, s)
	})

	It("reads all of a healthy seed and shoot with the documented role", func(ctx SpecContext) {
		Eventually(ctx, run).Should(And(HaveField("Code", 0), HaveField("Stdout", HaveSuffix("0 troubled, 0 unknown, 0 waiting, 1 ok\n"))))
		Expect(run(ctx, s.Namespace)).To(And(HaveField("Code", 0), HaveField("Stdout", And(ContainSubstring(s.ServerOf(1)), Not(ContainSubstring("unknown"))))))
	})

	It("needs each right of that role, and shows the rest without one", func(ctx SpecContext) {
		for i, rule := range documentedRole().Rules {
			Expect(rule.Verbs).To(HaveExactElements("list"))
			if slices.Contains(rule.Resources, "secrets") {
				Expect(rule.ResourceNames).To(HaveExactElements("cloudprovider"))
			}
			for j, resource := range rule.Resources {
				role := documentedRole()
				role.Name, role.Rules[i].Resources[j] = "without-"+resource, "others"
				forbidden := resource + `\S* (\S+ )?is forbidden`
				outcome := And(HaveField("Code", 1), HaveField("Stdout", And(HavePrefix(s.Namespace+": running, unknown"), ContainSubstring(s.ServerOf(0)), MatchRegexp(forbidden))))
				if resource == "clusters" {
					outcome = binary.Unusable(forbidden)
				}
				Eventually(ctx, run).WithArguments("--kubeconfig", seed.KubeconfigWith(ctx, role), s.Namespace).Should(outcome)
			}
		}
	})

	It("exits with 1 for a dead server, and prints JSON on request", func(ctx SpecContext) {
		Expect(sim.SetSilent(s.ServerOf(0), true)).To(Succeed())
		DeferCleanup(sim.SetSilent, s.ServerOf(0), false)
		got := run(ctx, "-o", "json")
		Expect(got.Code).To(Equal(1))
		var result status.Result
		Expect(json.Unmarshal([]byte(got.Stdout), &result)).To(Succeed())
		Expect(result.Shoots).To(ConsistOf(And(HaveField("State", status.Troubled), HaveField("Troubles", ConsistOf(HaveField("Message", ContainSubstring("silent")))))))
	})

	It("tells on standard error what it is waiting for", func(ctx SpecContext) {
		DeferCleanup(sim.Inject(metalsim.Fault{Effect: metalsim.Hang()}))
		Expect(run(ctx, "--request-timeout=5s", "-o", "json")).To(And(
			HaveField("Code", 1), HaveField("Stderr", ContainSubstring("asking metal-api: 0 of 1")), HaveField("Stdout", And(HavePrefix("{"), ContainSubstring("deadline exceeded")))))
	})

	DescribeTable("prints no status when called with", func(ctx SpecContext, args []string, pattern string) {
		Expect(run(ctx, args...)).To(binary.Unusable(pattern))
	},
		Entry("no kubeconfig", []string{"--kubeconfig="}, "--kubeconfig is required"),
		Entry("an unknown format", []string{"-o", "yaml"}, "text or json"),
		Entry("an unknown shoot", []string{"shoot--dev--web", "shoot--dev--gone"}, "no shoot in the namespace shoot--dev--gone;"),
	)
})
