package takeover_test

import (
	"context"
	"encoding/json"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/takeover"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/manifests"
)

func unusable(pattern string) OmegaMatcher {
	return And(HaveField("Code", 2), HaveField("Stdout", BeEmpty()), HaveField("Stderr", MatchRegexp(pattern)))
}

func create(ctx context.Context, s *manifests.SeedShoot) {
	GinkgoHelper()
	Expect(seed.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})).To(Succeed())
	for _, object := range s.Objects() {
		status := object.Object["status"]
		Expect(seed.Create(ctx, object)).To(Succeed())
		if status != nil {
			object.Object["status"] = status
			Expect(seed.Status().Update(ctx, object)).To(Succeed())
		}
	}
}

// The verdicts are tested beside internal/cli/takeover. These specs need the binary, or a real API server's answers.
var _ = Describe("The command", Ordered, func() {
	It("gives no verdict on a cluster that is no seed, or never ran the extension", func(ctx SpecContext) {
		Expect(run(ctx, "--kubeconfig", readOnly)).To(unusable("is this a seed's kubeconfig"))
		Expect(seed.Install(gardenerCRDs(ctx))).To(Succeed())
		Eventually(ctx, run).WithArguments("--kubeconfig", readOnly).Should(unusable("no CRD for FirewallDeployments"))
		metalCRDs, err := apiserver.MetalCRDs()
		Expect(err).NotTo(HaveOccurred())
		Expect(seed.Install(metalCRDs)).To(Succeed())
	})

	It("passes a seed on which nothing rolls", func(ctx SpecContext) {
		create(ctx, manifests.NewSeedShoot())
		Expect(run(ctx, "--kubeconfig", readOnly, "--config-file", "../../../example/controller-config.yaml")).To(
			Equal(outcome{Stdout: "1 shoot checked, 0 skipped: 0 findings, 0 warnings\n"}))
	})

	It("exits with 1 for a finding, and prints JSON on request", func(ctx SpecContext) {
		s := manifests.NewSeedShoot()
		s.UseEarlierHash()
		create(ctx, s)
		got := run(ctx, "--kubeconfig", readOnly, "-o", "json")
		Expect(got).To(And(HaveField("Code", 1), HaveField("Stderr", BeEmpty())))

		var result takeover.Result
		Expect(json.Unmarshal([]byte(got.Stdout), &result)).To(Succeed())
		Expect(result.GardenerVersion).To(HavePrefix("v1."))
		Expect(result.Shoots).To(ContainElement(And(HaveField("Namespace", s.Namespace), HaveField("Findings", HaveLen(1)))))
	})

	DescribeTable("gives no verdict without the right to read", func(ctx SpecContext, resource string) {
		role := documentedRole()
		role.Name = "without-" + resource
		for i, rule := range role.Rules {
			if j := slices.Index(rule.Resources, resource); j >= 0 {
				role.Rules[i].Resources[j] = "others"
			}
		}
		kubeconfig := seed.KubeconfigWith(ctx, role)
		// The binding takes a moment to count.
		Eventually(ctx, run).WithArguments("--kubeconfig", kubeconfig).Should(unusable(resource + `\S* (\S+ )?is forbidden`))
	},
		Entry(nil, "machinedeployments"), Entry(nil, "dnsrecords"), Entry(nil, "customresourcedefinitions"),
	)

	DescribeTable("gives no verdict when called with", func(ctx SpecContext, args []string, pattern string) {
		Expect(run(ctx, append([]string{"--kubeconfig", readOnly}, args...)...)).To(unusable(pattern))
	},
		Entry("no kubeconfig", []string{"--kubeconfig="}, "--kubeconfig is required"),
		Entry("a missing file", []string{"--kubeconfig", "missing.yaml"}, "missing.yaml"),
		Entry("an unknown context", []string{"--context", "garden"}, "garden"),
		Entry("another kind as the configuration", []string{"--config-file", "../../../example/shoot.yaml"}, "ControllerConfiguration"),
		Entry("an unknown format", []string{"-o", "yaml"}, "text or json"),
		Entry("an unknown flag", []string{"--fix"}, "unknown flag"),
		Entry("an argument", []string{"seed.yaml"}, "unexpected argument"),
	)
})
