package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func asYAML(m fixture.Manifest) string {
	GinkgoHelper()
	text, err := yaml.JSONToYAML(m)
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}

var _ = Describe("The input", func() {
	bad := shoot.With(fixture.Firewall + "/size = tiny")
	const badField = "spec.provider.infrastructureConfig.firewall.size"

	DescribeTable("gives the same verdict as", func(text func() string) {
		result := run(text(), "-")
		Expect(result.Errors).To(BeEmpty())
		Expect(fields(result.Findings)).To(ConsistOf(badField))
		Expect(result.Checked).To(Equal(2))
	},
		Entry("several documents, in any order", func() string { return asYAML(bad) + "---\n# nothing\n---\n" + asYAML(profile) + "---\n" }),
		Entry("a Windows file", func() string { return "\ufeff" + strings.ReplaceAll(asYAML(profile)+"---\n"+asYAML(bad), "\n", "\r\n") }),
		Entry("a List in JSON", func() string {
			return fmt.Sprintf(`{"apiVersion": "v1", "kind": "List", "items": [%s, %s]}`, profile, bad)
		}),
		Entry("JSON objects in a row, with the escapes of any writer", func() string {
			return string(profile) + "\n\t" + strings.Replace(string(bad), `"example"`, `"\ud83d\ude00 a\/b \\/"`, 1) + `{"kind": "Other"}`
		}),
		Entry("among unrelated objects", func() string {
			return fixture.Stream(profile, bad,
				fixture.FromYAML("{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {key: '!'}}"),
				fixture.FromYAML("{apiVersion: aws.provider.extensions.config.gardener.cloud/v1alpha1, kind: ControllerConfiguration, other: 1}"),
				fixture.FromYAML("{kind: Kustomization, resources: [a]}"),
				fixture.FromYAML("{apiVersion: core.gardener.cloud/v1beta1, kind: Shoot, spec: {provider: {type: aws}, nonsense: 1}}"),
				fixture.FromYAML("{replicaCount: 2}"), fixture.FromYAML("[{op: add}]"),
			) + "---\napiVersion: v1\nkind: ConfigMap\ndata: {a: b, a: c}\n---\npassword: !vault x\n---\nkind: AllowList\nitems: {a: !reference [b]}"
		}),
	)

	It("includes a folder's subfolders, and no file twice", func() {
		dir := GinkgoT().TempDir()
		for name, m := range map[string]fixture.Manifest{"profile.json": profile, "a/b/shoot.YML": bad} {
			Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)).To(Succeed())
			Expect(os.WriteFile(filepath.Join(dir, name), m, 0o600)).To(Succeed())
		}

		result := run("", dir, dir+"/./profile.json")
		Expect(result.Checked).To(Equal(2))
		Expect(result.Findings).To(HaveExactElements(validate.Finding{
			File: filepath.Join(dir, "a/b/shoot.YML"), Line: 1, Kind: "Shoot", Namespace: "garden-dev", Name: "demo", Field: badField,
			Message: `Unsupported value: "tiny": must be one of the partition's firewallTypes: "n1-medium-x86"`,
		}))
	})

	DescribeTable("has a finding for", func(edit func(string) string, wanted ...string) {
		result := run(asYAML(profile)+"---\n"+edit(asYAML(shoot)), "-")
		Expect(fields(result.Findings)).To(ConsistOf(wanted))
		Expect(result.ExitCode()).To(Equal(validate.ExitFindings))
	},
		Entry("an unknown field", replace("  region:", "  regoin: x\n  region:"), "spec.regoin"),
		Entry("a duplicate key", replace("  region:", "  region: x\n  region:"), "spec.region"),
		Entry("a duplicate key in a provider configuration", replace("projectID:", "projectID: a\n      projectID:"), "spec.provider.infrastructureConfig.projectID"),
		Entry("a number for a string", replace("24.4.20260901", "24.4"), "spec.provider.workers[1].machine.image.version"),
		Entry("all of these at once, with the rules", replace("24.4.20260901", "24.4", "  region:", "  regoin: x\n  regoin: x\n  region:", "n1-medium-x86", "tiny", "minimum: 2", "minimum: 20"),
			"spec.provider.workers[0].maximum", "spec.regoin", "spec.regoin", "spec.provider.workers[1].machine.image.version", badField),
		Entry("a custom tag", replace("name: default", "name: !env default"), "spec.provider.workers[0].name"),
		Entry("a mistyped apiVersion", replace("core.gardener.cloud/v1beta1", "core.gardener.cloud/v1"), "apiVersion"),
		Entry("a kind in lower case", replace("kind: Shoot", "kind: shoot"), "kind"),
		Entry("a kind that Gardener does not have", replace("kind: Shoot", "kind: Shot"), "kind"),
		Entry("no kind", replace("kind: Shoot\n", ""), "kind"),
		Entry("a mistyped provider", replace("type: metal", "type: metall"), "spec.provider.type"),
		Entry("a Shoot behind a forgotten separator", func(text string) string { return text + "apiVersion: v1\nkind: ConfigMap\n" }, "kind"),
	)

	DescribeTable("cannot be used if it is", func(text, message string) {
		result := run(text, "-")
		Expect(result.Errors).To(ConsistOf(ContainSubstring(message)))
		Expect(result.ExitCode()).To(Equal(validate.ExitUnusable))
	},
		Entry("empty", "", "nothing to check"),
		Entry("only unrelated", "{apiVersion: v1, kind: ConfigMap}", "nothing to check"),
		Entry("prose", "Hello", "nothing to check"),
		Entry("not YAML", "a: [", "<stdin>: not valid YAML"),
	)

	It("is named if it holds nothing, even beside others", func() {
		dir := GinkgoT().TempDir()
		empty := filepath.Join(dir, "empty.yaml")
		Expect(os.WriteFile(empty, []byte("# nothing\n---\n"), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "profile.yaml"), profile, 0o600)).To(Succeed())

		Expect(run(string(profile), "-", empty).Errors).To(ConsistOf(empty + ": nothing to check: it holds no object"))
		Expect(run("{kind: List, items: []}", "-", dir).Errors).To(ConsistOf(HavePrefix("<stdin>: nothing to check")))
		inFolder := run("", dir)
		Expect(inFolder.Warnings).To(ConsistOf(HaveField("File", empty)))
		Expect(inFolder.ExitCode()).To(Equal(validate.ExitValid))
	})

	It("has an invisible character named, and shown in the field that it has changed", func() {
		var out strings.Builder
		Expect(run(replace("  region:", "  \u00a0region:")(asYAML(shoot)), "-").WriteText(&out)).To(Succeed())
		Expect(out.String()).To(And(MatchRegexp(`line \d+ has the invisible character U\+00A0`), ContainSubstring(`"spec.\u00a0region": unknown field`)))
	})

	It("is still checked beside a file that is missing", func() {
		result := run(fixture.Stream(profile, bad), "-", "missing.yaml")
		Expect(result.Errors).To(ConsistOf(ContainSubstring("missing.yaml")))
		Expect(result.Findings).To(HaveLen(1))
		Expect(result.ExitCode()).To(Equal(validate.ExitUnusable))
	})

	It("cannot forge a line of the output with a file's name", func() {
		folder := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(folder, "a\n::error::.yaml"), []byte(fixture.Stream(profile, bad)), 0o600)).To(Succeed())
		var out strings.Builder
		Expect(run("", folder).WriteText(&out)).To(Succeed())
		Expect(out.String()).To(And(ContainSubstring(`a\n::error::.yaml":`), Not(ContainSubstring("\n::error::"))))
	})

	It("cannot forge a line of the output with a field's name", func() {
		var out strings.Builder
		Expect(check(profile, shoot.With(`/spec/a`+"\n::error::"+` = 1`)).WriteText(&out)).To(Succeed())
		Expect(out.String()).To(Equal(`<stdin>:4: error: Shoot garden-dev/demo: "spec.a\n::error::": unknown field` +
			"\n2 objects checked, 0 skipped: 1 finding, 0 warnings\n"))
	})
})

func replace(oldAndNew ...string) func(string) string {
	return strings.NewReplacer(oldAndNew...).Replace
}
