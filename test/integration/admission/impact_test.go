package admission_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// planEdit runs the command on what the garden holds and what the user is about to send.
func planEdit(ctx context.Context, stored, edited fixture.Manifest, beside fixture.Manifest) (result plan.Plan) {
	GinkgoHelper()
	file := filepath.Join(GinkgoT().TempDir(), "stored.json")
	Expect(os.WriteFile(file, stored, 0o600)).To(Succeed())
	stdout, stderr, exitCode := execute(ctx, fixture.Stream(beside, edited), nil, "plan", "-o", "json", "--fail-on-replace", "--from", file, "-")
	Expect(exitCode).To(BeElementOf(0, 3), stdout+stderr)
	Expect(json.Unmarshal([]byte(stdout), &result)).To(Succeed())
	Expect(result.Wipes).To(Equal(exitCode == 3))
	return result
}

var _ = Describe("An edit that wipes servers", Ordered, ContinueOnFailure, func() {
	inPlaceProfile := renamed(profile)
	shoot := shootOn(inPlaceProfile).With("/spec/provider/workers/- = {name: kept, minimum: 2, maximum: 2, updateStrategy: AutoInPlaceUpdate, machine: {type: c1-medium-x86}}")
	BeforeAll(func(ctx SpecContext) {
		owner.eventuallyCreate(ctx, inPlaceProfile)
		owner.eventuallyCreate(ctx, shoot)
	})

	DescribeTable("is warned of in a dry run, in plan's words:", func(ctx SpecContext, subjects []string, edits ...string) {
		stored, reply := owner.tryEdit(ctx, shoot, edits...)
		Expect(reply.err).To(Succeed())

		var (
			wiped    []string
			warnings []OmegaMatcher
		)
		for _, change := range planEdit(ctx, stored, stored.With(edits...), inPlaceProfile).Shoots[0].Changes {
			if change.Wipes() {
				wiped = append(wiped, change.Subject())
				warnings = append(warnings, HavePrefix("%s: %s; caused by %s", change.Subject(), change.Verdict(), change.Causes[0].Field))
			}
		}
		Expect(wiped).To(ConsistOf(subjects))
		Expect(slices.DeleteFunc(reply.warnings, func(text string) bool { return !strings.Contains(text, "caused by") })).To(ConsistOf(warnings))
	},
		Entry("a minor version, except in place", []string{"pool default", "pool large"}, "/spec/kubernetes/version = 1.35.4"),
		Entry("a recreated firewall", []string{"firewall"}, fixture.Firewall+"/networks/- = dmz", fixture.Firewall+"/updateStrategy = Recreate"),
	)

	DescribeTable("is planned from the user's file as from what the garden makes of it:", func(ctx SpecContext, edits ...string) {
		var stored fixture.Manifest
		file := shoot.With(edits...)
		defaulted := owner.update(ctx, shoot, func(read fixture.Manifest) fixture.Manifest {
			stored = read
			return file.With("/metadata/resourceVersion = "+stored.At("/metadata/resourceVersion"), "/metadata/annotations = "+stored.At("/metadata/annotations"))
		}, client.DryRunAll).accepted()
		wanted := planEdit(ctx, stored, defaulted, inPlaceProfile).Shoots[0].Changes
		Expect(planEdit(ctx, stored, file, inPlaceProfile).Shoots[0].Changes).To(Equal(wanted))
		Expect(planEdit(ctx, shoot, file, inPlaceProfile).Shoots[0].Changes).To(Equal(wanted))
	},
		Entry("unchanged"),
		Entry("without a Kubernetes version", "/spec/kubernetes/version"),
		Entry("without an image", fixture.Pool+"/machine/image"),
		Entry("with a pool's own kubelet", fixture.Pool+"/kubernetes/kubelet/maxPods = 50"),
		Entry("with a part of the reservation", "/spec/kubernetes/kubelet/kubeReserved/cpu = 100m"),
	)

	It("is refused by Gardener and by plan alike if a pool cannot take it in place", func(ctx SpecContext) {
		const edit = "/spec/provider/workers/2/machine/type = c1-large-x86"
		stored, reply := owner.tryEdit(ctx, shoot, edit)
		Expect(reply.refusedFields()).To(ConsistOf("spec.provider.workers[2].machine.type"))
		file := filepath.Join(GinkgoT().TempDir(), "edited.json")
		Expect(os.WriteFile(file, stored.With(edit), 0o600)).To(Succeed())
		stdout, _, exitCode := execute(ctx, fixture.Stream(stored, inPlaceProfile), nil, "plan", "--from", "-", file)
		Expect(stdout).To(ContainSubstring("spec.provider.workers[2].machine.type"))
		Expect(exitCode).To(Equal(1))
	})
})

var _ = Describe("The commands", func() {
	DescribeTable("plan exits with 2", func(ctx SpecContext, message string, args ...string) {
		stdout, stderr, exitCode := execute(ctx, fixture.Stream(exampleShoot), nil, append([]string{"plan"}, args...)...)
		Expect(stdout + stderr).To(ContainSubstring(message))
		Expect(exitCode).To(Equal(2))
	},
		Entry("without a path", "name the files"),
		Entry("without the profile", "give the CloudProfile too", "-"),
		Entry("for a guard that could never fail", "needs --from", "--fail-on-replace", "-"),
		Entry("for a guard that finds no old Shoot", "nothing to compare", "--fail-on-replace", "--from", filepath.Join(fixture.Examples(), "cloudprofile.yaml"), "-"),
		Entry("for a missing old file", "missing.yaml: no such file", "--from", "missing.yaml", "-"),
		Entry("for standard input on both sides", "cannot hold both", "--from", "-", "-"),
		Entry("for a date that is none", "2006-01-02", "--at", "tomorrow", "-"),
		Entry("for a date that has passed", "only looks ahead", "--at", "2020-01-01", "-"),
		Entry("for an endpoint without credentials", "METAL_AUTH_HMAC", "--endpoint", "http://127.0.0.1:1", "-"),
		Entry("for an unknown format", "text, json or yaml", "-o", "xml", "-"),
	)

	It("plan looks ahead, asks metal-api with a key that can only view, and still prints the plan if that is refused", func(ctx SpecContext) {
		sim := fixture.StartMetal()
		sim.AddHMACKey(metalsim.AuthTypeView, "view-key")
		expiring := exampleProfile.With("/spec/kubernetes/versions/1/expirationDate = '2100-01-01T00:00:00Z'")
		running := exampleShoot.With("/metadata/creationTimestamp = '2026-01-01T00:00:00Z'", "/metadata/resourceVersion = '7'")
		planWith := func(key string) (stdout, stderr string, exitCode int) {
			return execute(ctx, fixture.Stream(expiring, running), []string{"METAL_AUTH_HMAC_AUTH_TYPE=Metal-View", "METAL_AUTH_HMAC=" + key}, "plan", "--at", "2100-01-01", "--endpoint", sim.URL(), "-")
		}
		stdout, stderr, exitCode := planWith("view-key")
		Expect(exitCode).To(BeZero(), stderr)
		Expect(stdout).To(MatchRegexp(`c1-large-x86: .*; 0 free\n +would STARVE: garden-dev/demo, pool large.*\n +c1-medium-x86: .*; 4 free\n$`))

		stdout, stderr, exitCode = planWith("s31337")
		Expect(exitCode).To(Equal(2))
		Expect(stdout).To(ContainSubstring("maintenance within a day of 2100-01-01"))
		Expect(stderr).To(And(ContainSubstring("rejected the credentials"), Not(ContainSubstring("s31337"))))
	})

	It("orphans reads the real garden, and lists only the cluster that it does not have", func(ctx SpecContext) {
		sim, stored := fixture.StartMetal(), object(owner.eventuallyCreate(ctx, renamed(exampleShoot)).accepted())
		for _, id := range []string{string(stored.GetUID()), fixture.ClusterID} {
			fixture.AllocateIP(sim, fixture.Project, fixture.Internet, "static", metal.Owner{ID: id}.EgressTag())
		}
		stdout, stderr, exitCode := execute(ctx, "", []string{"METAL_AUTH_HMAC=" + fixture.HMAC}, "orphans", "--kubeconfig", garden.Kubeconfig, "--endpoint", sim.URL())
		Expect(exitCode).To(Equal(1), stderr)
		Expect(stdout).To(And(ContainSubstring(fixture.ClusterID), Not(ContainSubstring(string(stored.GetUID())))))
	})

	It("compute the same hashes in every time zone", func(ctx SpecContext) {
		rotated := exampleShoot.With("/status/credentials/rotation/certificateAuthorities = {phase: Completed, lastInitiationTime: '2026-01-01T00:00:00Z'}")
		objectsIn := func(zone string) string {
			stdout, stderr, exitCode := execute(ctx, fixture.Stream(rotated), []string{"TZ=" + zone}, "plan", "-o", "yaml", filepath.Join(fixture.Examples(), "cloudprofile.yaml"), "-")
			Expect(exitCode).To(BeZero(), stderr)
			return stdout
		}
		Expect(time.LoadLocation("Asia/Tokyo")).Error().NotTo(HaveOccurred())
		Expect(objectsIn("Asia/Tokyo")).To(Equal(objectsIn("UTC")))
	})

	It("all have help with an example", func(ctx SpecContext) {
		overview, _, _ := execute(ctx, "", nil, "--help")
		commands := regexp.MustCompile(`(?m)^  ([a-z-]+) {2,}[A-Z]`).FindAllStringSubmatch(overview, -1)
		Expect(len(commands)).To(BeNumerically(">", 6))
		for _, command := range commands {
			if name := command[1]; name != "help" {
				help, _, _ := execute(ctx, "", nil, name, "--help")
				Expect(help).To(MatchRegexp(`Examples:\n(  .*\n)*.*gardener-extension `+name), name)
			}
		}
	})
})
