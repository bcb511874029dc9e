package admission_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/yamlfile"
)

// execute runs the binary with nothing of the developer's environment.
func execute(ctx context.Context, stdin string, environment []string, args ...string) (stdout, stderr string, exitCode int) {
	var out, errOut strings.Builder
	command := exec.CommandContext(ctx, binary, args...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = append([]string{"KUBECONFIG=" + garden.Kubeconfig}, environment...), strings.NewReader(stdin), &out, &errOut
	_ = command.Run() // The exit code says how it went.
	return out.String(), errOut.String(), command.ProcessState.ExitCode()
}

func validateManifests(ctx context.Context, manifests ...fixture.Manifest) (result validate.Result) {
	GinkgoHelper()
	stdout, stderr, exitCode := execute(ctx, fixture.Stream(manifests...), nil, "validate", "-o", "json", "-")
	Expect(json.Unmarshal([]byte(stdout), &result)).To(Succeed(), stderr)
	Expect(exitCode).To(Equal(min(len(result.Findings), 1)), stderr)
	return result
}

// expectAgreement demands that admission and validate refuse the same fields, with the same messages and warnings.
func expectAgreement(ctx context.Context, m fixture.Manifest, wanted []string, beside ...fixture.Manifest) {
	GinkgoHelper()
	m = renamed(m)
	reply := owner.try(ctx, m)
	Expect(reply.refusedFields()).To(ConsistOf(wanted), "admission said: %v", reply.err)

	result := validateManifests(ctx, append(beside, profile, m)...)
	var fields []string
	for _, finding := range slices.DeleteFunc(result.Findings, func(finding validate.Finding) bool { return finding.Name != nameOf(m) }) {
		fields = append(fields, strings.Replace(finding.Field, "stringData[", "data[", 1))
		Expect(reply.err).To(MatchError(ContainSubstring(finding.Message)))
	}
	Expect(fields).To(ConsistOf(wanted), "validate disagrees")
	for _, warning := range result.Warnings {
		Expect(reply.warnings).To(ContainElement(HaveSuffix(warning.Message)))
	}
}

var _ = Describe("Admission and validate agree on", func() {
	entry := func(text string, fields []string, edits ...string) TableEntry {
		return Entry(text, Offset(1), fields, edits)
	}
	const controlPlane = "spec.provider.controlPlaneConfig"

	DescribeTable("a Shoot with", func(ctx SpecContext, fields, edits []string) {
		expectAgreement(ctx, exampleShoot.With(edits...), fields)
	},
		entry("nothing but what is required", nil, fixture.Firewall+"/image", fixture.Firewall+"/size", fixture.ControlPlane, "/spec/networking",
			fixture.Pool+"/machine/image", "/spec/kubernetes", fixture.Infrastructure+"/kind", fixture.Infrastructure+"/apiVersion"),
		entry("IPv6", []string{"spec.networking.ipFamilies[0]"}, "/spec/networking = {ipFamilies: [IPv6]}"),
		entry("mistakes of every sort at once",
			[]string{tenant, infrastructure + ".projectID", firewall + ".sise", firewall + ".firewallHealthTimeout", firewall + ".networks", controlPlane + ".iamconfig", pool + ".volume"},
			fixture.Tenant, fixture.Infrastructure+"/projectID = 1", fixture.Firewall+"/sise = x", fixture.Firewall+"/firewallHealthTimeout = soon",
			fixture.Firewall+"/networks = []", fixture.ControlPlane+"/iamconfig = {}", fixture.Pool+"/volume = {size: 50Gi}"),
		entry("a mistake that Gardener itself finds", under(pool, "maximum"), fixture.Pool+"/minimum = 9"),
		entry("no workers", nil, "/spec/provider = {type: metal}", "/spec/networking", "/spec/credentialsBindingName"),
		entry("mistakes in both of our extensions", []string{"spec.extensions[0].providerConfig.outputs", "spec.extensions[1].providerConfig.environments[0].name"},
			"/spec/extensions = [{type: metal-audit}, {type: metal-environments, providerConfig: {environments: [{app: kube, name: system}]}}]"),
	)

	DescribeTable("refusing, each in its own words, a Shoot with", func(ctx SpecContext, edit, field string) {
		m := exampleShoot.With(edit)
		Expect(owner.try(ctx, m).err).To(MatchError(ContainSubstring(field[strings.LastIndex(field, ".")+1:])))
		Expect(validateManifests(ctx, profile, m).Findings).To(ConsistOf(HaveField("Field", field)))
	},
		Entry("a number for a version", fixture.Pool+"/machine/image/version = 24.4", pool+".machine.image.version"),
		Entry("an unknown field", "/spec/regoin = x", "spec.regoin"),
	)

	It("a CloudProfile", func(ctx SpecContext) {
		expectAgreement(ctx, exampleProfile.With(fixture.Installation+"/endpoint", fixture.Isolation+`/ntpServers/- = "2001:db8::1"`), under(installation, "endpoint"))
	})

	It("an edit of a CloudProfile, with the garden's own copies as the old side", func(ctx SpecContext) {
		own := renamed(profile)
		owner.eventuallyCreate(ctx, own)
		shoot := owner.eventuallyCreate(ctx, shootOn(own)).accepted()
		edited := filepath.Join(GinkgoT().TempDir(), "profile.json")
		for edit, refusal := range map[string]string{
			"/spec/machineImages/0/versions/0":                 "version is still in use by shoot",
			fixture.Isolation + "/dnsServers = [198.51.100.1]": "field is immutable",
		} {
			// The garden's cache may lack the Shoot at first, so the edit is only tried.
			Eventually(func() error {
				return garden.Client.Update(ctx, object(owner.get(ctx, own).accepted().With(edit)), client.DryRunAll)
			}).Should(MatchError(ContainSubstring(refusal)))
			Expect(os.WriteFile(edited, own.With(edit), 0o600)).To(Succeed())
			stdout, stderr, exitCode := execute(ctx, fixture.Stream(owner.get(ctx, own).accepted(), shoot), nil, "plan", "--from", "-", edited)
			Expect(stdout + stderr).To(ContainSubstring(refusal))
			Expect(exitCode).To(Equal(validate.ExitFindings))
		}
	})

	It("a NamespacedCloudProfile", func(ctx SpecContext) {
		expectAgreement(ctx, fakegarden.NamespacedProfile().With(fixture.Installation+"/endpoint = https://other.example.com"), under(installation, "endpoint"))
	})

	DescribeTable("credentials with", func(ctx SpecContext, data, field string) {
		expectAgreement(ctx, boundSecret("any", data), strings.Fields(field))

		// A Secret that is not bound yet is not validated. Its binding is refused instead.
		secret := renamed(exampleSecret).With("/stringData = " + data)
		owner.eventuallyCreate(ctx, secret)
		for reference, binding := range map[string]fixture.Manifest{"credentialsRef": exampleBinding, "secretRef": secretBinding} {
			binding = renamed(binding).With("/" + reference + "/name = " + nameOf(secret))
			refused := owner.try(ctx, binding).refusedFields()
			Expect(refused).To(HaveLen(len(strings.Fields(field))))
			Expect(refused).NotTo(ContainElement(Not(Equal(reference))))
			Expect(validateManifests(ctx, secret, binding).Findings).To(HaveLen(len(refused)))
		}
	},
		Entry("an HMAC key among others", `{metalAPIHMac: key, metalAPIKey: "", other: x}`, ""),
		Entry("only a token", "{metalAPIKey: token}", "data[metalAPIKey]"),
	)

	It("every file in example", func(ctx SpecContext) {
		_, stderr, exitCode := execute(ctx, "", nil, "validate", fixture.Examples())
		Expect(exitCode).To(BeZero(), stderr)

		files, err := manifest.Files(fixture.Examples())
		Expect(err).NotTo(HaveOccurred())
		documents, err := yamlfile.Read(files...)
		Expect(err).NotTo(HaveOccurred())
		Expect(garden.EnsureProject(ctx, "garden")).To(Succeed())
		var kinds []string
		for _, document := range documents {
			// The others are for the provider and for gardener-operator.
			if garden.Client.Scheme().Recognizes(document.GroupVersionKind) {
				switch {
				case document.GroupVersionKind.Kind == "ControllerRegistration":
					// One registration may serve a kind, and the garden has this very one.
					Expect(owner.replace(ctx, document.JSON).err).To(Succeed())
				case document.Name == "splunk-token" || document.Name == "seeds" || document.GroupVersionKind.Kind == "InternalSecret": // What follows refers to it.
					owner.eventuallyCreate(ctx, document.JSON)
				case document.GroupVersionKind.Kind == "ManagedSeed":
					// It needs its Shoot with a domain, and this garden has no seed to give it one.
					owner.eventuallyCreate(ctx, fixture.Example("seed/shoot.yaml", "Shoot").With("/spec/dns = {domain: seed-a.example.com, providers: [{type: unmanaged, primary: true}]}"))
					Eventually(func() error { return owner.try(ctx, document.JSON).err }).Should(Succeed())
				default:
					Eventually(func() error { return owner.try(ctx, renamed(document.JSON)).err }).Should(Succeed(), document.String())
				}
				kinds = append(kinds, document.GroupVersionKind.Kind)
			}
		}
		Expect(kinds).To(ContainElements("CloudProfile", "InternalSecret", "Secret", "CredentialsBinding", "ControllerDeployment", "ControllerRegistration", "ManagedSeed", "Shoot", "Shoot", "Shoot"))
	})
})

var secretBinding = fixture.FromYAML(`{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding, metadata: {name: metal, namespace: garden-dev},
  provider: {type: metal}, secretRef: {name: metal}}`)
