package admission_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

var _ = Describe("The admission command", func() {
	It("registers its webhooks under the known names, failing closed", func(ctx SpecContext) {
		mutating, validating := &admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionregistrationv1.ValidatingWebhookConfiguration{}
		Expect(garden.Client.Get(ctx, client.ObjectKey{Name: configurationName}, mutating)).To(Succeed())
		Expect(garden.Client.Get(ctx, client.ObjectKey{Name: configurationName}, validating)).To(Succeed())
		webhook := func(name, path, label string) OmegaMatcher {
			return And(HaveField("Name", HavePrefix(name+".")), HaveField("ClientConfig.URL", HaveValue(HaveSuffix(path))),
				HaveField("ObjectSelector.MatchLabels", Equal(map[string]string{label: "true"})), HaveField("FailurePolicy", HaveValue(BeEquivalentTo("Fail"))))
		}
		Expect(mutating.Webhooks).To(ConsistOf(webhook("mutator", "/webhooks/mutate", "provider.extensions.gardener.cloud/metal")))
		Expect(validating.Webhooks).To(ConsistOf(
			webhook("validator", "/webhooks/validate", "provider.extensions.gardener.cloud/metal"),
			webhook("secrets.validator", "/webhooks/validate/secrets", "provider.shoot.gardener.cloud/metal"),
		))
	})

	It("does not start with an override that it cannot parse", func(ctx SpecContext) {
		_, stderr, exitCode := execute(ctx, "", []string{"DEFAULTER_CILIUMMTU=big"}, "admission")
		Expect(exitCode).To(Equal(1))
		Expect(stderr).To(ContainSubstring(`DEFAULTER_CILIUMMTU: "big" must be a whole number`))
	})

	It("runs in a garden that is not virtual too, with the operator's policy", func(ctx SpecContext) {
		lenient, err := sandbox.StartGarden(ctx, sandbox.GardenOptions{Dir: GinkgoT().TempDir(), AdmissionValues: "requireTenantAnnotation: false", WithoutOperator: true})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(lenient.Stop)
		Expect(lenient.EnsureProject(ctx, namespace)).To(Succeed())
		someone, shoot := &user{client: lenient.Client}, exampleShoot.With(fixture.Tenant)
		for _, m := range []fixture.Manifest{profile, exampleSecret, exampleBinding, shoot} {
			someone.eventuallyCreate(ctx, m)
		}
		Expect(someone.edit(ctx, shoot, fixture.Infrastructure+"/projectID = other").refusedFields()).To(ConsistOf(infrastructure + ".projectID"))
	})
})

var _ = Describe("The validate command", func() {
	noTenant := fixture.Stream(profile, exampleShoot.With(fixture.Tenant))

	DescribeTable("exits with", func(ctx SpecContext, stdin string, environment, args []string, code int, output string) {
		stdout, stderr, exitCode := execute(ctx, stdin, environment, append([]string{"validate"}, args...)...)
		Expect(stdout + stderr).To(ContainSubstring(output))
		Expect(exitCode).To(Equal(code))
	},
		Entry("0 under the garden's policy", noTenant, nil, []string{"--require-tenant-annotation=false", "-"}, 0, "2 objects checked, 0 skipped: 0 findings, 1 warning"),
		Entry("1 on a finding", noTenant, nil, []string{"-"}, 1, "<stdin>:4: error: Shoot garden-dev/demo: "+tenant+": Required value"),
		Entry("1 where the garden's defaults collide with the Shoot", fixture.Stream(exampleShoot.With("/spec/networking = {nodes: 10.0.0.0/22}")),
			[]string{"DEFAULTER_PODSCIDR=10.0.0.0/12"}, []string{"-"}, 1, "spec.networking."),
		Entry("2 for a missing file", "", nil, []string{"missing.yaml"}, 2, "missing.yaml: no such file"),
		Entry("2 for nothing to check", "", nil, []string{"-o", "json", "-"}, 2, `"errors": [`+"\n"+`    "<stdin>: nothing to check`),
		Entry("2 without a path", "", nil, nil, 2, "name the files"),
		Entry("2 for an unknown flag", "", nil, []string{"--strict", "-"}, 2, "unknown flag"),
		Entry("2 for an unknown format", "", nil, []string{"-o", "yaml", "-"}, 2, "text or json"),
		Entry("2 for a bad override", noTenant, []string{"DEFAULTER_MAXPODS=x"}, []string{"-"}, 2, "DEFAULTER_MAXPODS"),
	)

	It("accepts what kubectl get prints", func(ctx SpecContext) {
		shoot := renamed(exampleShoot).With(sparse...)
		owner.eventuallyCreate(ctx, shoot)
		var items []unstructured.Unstructured
		for _, m := range []fixture.Manifest{profile, exampleSecret, exampleBinding, shoot} {
			items = append(items, *object(owner.get(ctx, m).accepted()))
		}
		result := validateManifests(ctx, fixture.Manifest(fmt.Sprintf(`{"apiVersion": "v1", "kind": "List", "metadata": {}, "items": %s}`, fixture.Raw(items).Raw)))
		Expect(result).To(And(HaveField("Checked", 4), HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))
	})
})
