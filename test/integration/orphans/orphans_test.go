package orphans_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/orphans"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

func TestOrphans(t *testing.T) {
	logf.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "orphans")
}

const view, edit = metalsim.AuthTypeView, metalsim.AuthTypeEdit

func documentedRole() *rbacv1.ClusterRole {
	return apiserver.DocumentedRole("../../../docs/operations/orphans.md")
}

// What the command frees is tested beside internal/cli/orphans. These specs need the binary, or a real API server's answers.
var _ = Describe("The command", Ordered, ContinueOnFailure, func() {
	var (
		garden apiserver.Server
		sim    *metalsim.Simulator
		// leastRole is the kubeconfig of a user with no more than the role in the manual.
		executable, leastRole, uid string
	)
	run := func(ctx context.Context, keyType string, args ...string) binary.Outcome {
		GinkgoHelper()
		command := exec.CommandContext(ctx, executable, append([]string{"orphans", "--kubeconfig", leastRole}, args...)...)
		command.Env = []string{"HOME=" + GinkgoT().TempDir(), "METAL_AUTH_HMAC_AUTH_TYPE=" + keyType, "METAL_AUTH_HMAC=key-of-" + keyType}
		command.Stdin = strings.NewReader("shoot--dev--gone\n")
		return binary.Run(command, "key-of-", runningshoot.UserData)
	}

	BeforeAll(func(ctx SpecContext) {
		executable, garden, sim = binary.Path(ctx), apiserver.StartGarden(ctx), runningshoot.StartMetal(4)
		DeferCleanup(sim.Close)
		sim.AddHMACKey(view, "key-of-"+view)
		sim.AddHMACKey(edit, "key-of-"+edit)
		leastRole = garden.KubeconfigWith(ctx, documentedRole())

		gone, neighbour := runningshoot.NewInMetal(ctx, sim, fixture.Project, "gone", 1), runningshoot.NewInMetal(ctx, sim, fixture.Project, "neighbour", 1)
		uid = gone.Owner.ID
		fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "static", gone.Owner.EgressTag())
		fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "ephemeral", gone.Owner.ServiceTag("default", "web"))
		Expect(garden.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "garden-dev"}})).To(Succeed())
		for _, m := range []fixture.Manifest{neighbour.Profile, neighbour.Manifest.With("/status/uid = " + neighbour.Owner.ID)} {
			object := &unstructured.Unstructured{}
			Expect(object.UnmarshalJSON(m)).To(Succeed())
			Expect(garden.Create(ctx, object)).To(Succeed())
		}
	})

	It("lists with the documented role and the key Metal-View, also as JSON", func(ctx SpecContext) {
		Eventually(ctx, run).WithArguments(view).Should(And(HaveField("Code", 1), HaveField("Stdout", HavePrefix(uid+"  shoot--dev--gone"))))
		var listing orphans.Listing
		Expect(json.Unmarshal([]byte(run(ctx, view, "-o", "json").Stdout), &listing)).To(Succeed())
		Expect(listing.Clusters).To(ConsistOf(And(HaveField("ID", uid), HaveField("Resources", HaveLen(5)))))
	})

	It("needs each right of that role, and frees nothing without one", func(ctx SpecContext) {
		Expect(documentedRole().Rules).To(ConsistOf(HaveField("Verbs", ConsistOf("list"))))
		for i, resource := range documentedRole().Rules[0].Resources {
			role := documentedRole()
			role.Name, role.Rules[0].Resources = "without-"+resource, slices.Delete(role.Rules[0].Resources, i, i+1)
			Eventually(ctx, run).WithArguments(edit, "--kubeconfig", garden.KubeconfigWith(ctx, role), "--free", uid, "--confirm", uid).
				Should(binary.Unusable(resource + `\S* is forbidden`))
		}
		Expect(sim.Machines()).To(HaveLen(4))
	})

	It("takes no answer from a pipe", func(ctx SpecContext) {
		Expect(run(ctx, edit, "--free", uid)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("--confirm"))))
		Expect(sim.Machines()).To(HaveLen(4))
	})

	It("tells on standard error what it is waiting for", func(ctx SpecContext) {
		DeferCleanup(sim.Inject(metalsim.Fault{Effect: metalsim.Hang()}))
		Expect(run(ctx, view, "--request-timeout=4s")).To(binary.Unusable("(?s)asking " + sim.URL() + ".*deadline exceeded"))
	})

	DescribeTable("refuses", func(ctx SpecContext, args []string, pattern string) {
		Expect(run(ctx, edit, args...)).To(binary.Unusable(pattern))
	},
		Entry("no kubeconfig", []string{"--kubeconfig="}, "--kubeconfig is required"),
		Entry("an unknown format", []string{"-o", "yaml"}, "text or json"),
		Entry("a UID without --free", []string{fixture.ClusterID}, "unexpected argument"),
		Entry("an empty UID", []string{"--free="}, "one whole Shoot UID"),
		Entry("two clusters", []string{"--free", fixture.ClusterID, "--free", fixture.ClusterID}, "one cluster"),
		Entry("a confirmation of something else", []string{"--free", fixture.ClusterID, "--confirm", "yes"}, "must repeat the UID"),
	)

	It("frees with that role and the key Metal-Edit, but not with Metal-View", func(ctx SpecContext) {
		free := []string{"--free", uid, "--confirm", uid, "--wait=0", "-o", "json"}
		Expect(run(ctx, view, free...)).To(binary.Unusable("lack a role"))

		Expect(run(ctx, edit, free...)).To(And(HaveField("Code", 1), HaveField("Stdout", ContainSubstring("waiting for their release"))))
		sim.FinishJobs()
		Expect(run(ctx, edit, free...)).To(And(HaveField("Code", 0), HaveField("Stdout", And(HavePrefix("{"), ContainSubstring(string(orphans.Freed))))))

		Expect(sim.Machines()).To(HaveLen(2))
		Expect(run(ctx, view)).To(HaveField("Code", 0))
	})
})
