package admission_test

import (
	"fmt"
	"slices"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/maintenance"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// versionsOf returns the versions that a maintenance may change, by the fields' paths.
func versionsOf(m fixture.Manifest) map[string]string {
	spec := fakegarden.Decode[gardencorev1beta1.Shoot](m).Spec
	versions := map[string]string{"spec.kubernetes.version": spec.Kubernetes.Version}
	for i, pool := range spec.Provider.Workers {
		path := fmt.Sprintf("spec.provider.workers[%d]", i)
		if versions[path+".machine.image.version"] = *pool.Machine.Image.Version; pool.Kubernetes != nil {
			versions[path+".kubernetes.version"] = *pool.Kubernetes.Version
		}
	}
	return versions
}

var _ = Describe("gardener-controller-manager's maintenance", func() {
	type edits = []string
	const (
		debian   = "/spec/machineImages/0/versions"
		newBuild = debian + "/- = {version: 12.0.20261201}"
		debian13 = debian + "/- = {version: 13.0.20261201}"
		expired  = "/expirationDate = '2026-01-01T00:00:00Z'"
		manual   = "/spec/maintenance/autoUpdate = {kubernetesVersion: false, machineImageVersion: false}"
		// marker comes with each edit, and shows when a cache has that edit.
		marker = "/spec/machineTypes/- = {name: marker, cpu: 1, gpu: 0, memory: 1Gi}"
	)

	DescribeTable("does what plan and admission have said of a profile's edit:", func(ctx SpecContext, shootEdits, profileEdits edits, rolled int, updates ...string) {
		own := renamed(profile)
		child := renamed(fakegarden.NamespacedProfile()).With("/spec/parent/name = "+nameOf(own), "/spec/providerConfig")
		shoot := shootOn(own).With(shootEdits...)
		for _, m := range []fixture.Manifest{own, child, shoot} {
			owner.eventuallyCreate(ctx, m)
		}
		stored, edited := owner.get(ctx, shoot).accepted(), own.With(append(profileEdits, marker)...)

		result := planEdit(ctx, fixture.Manifest(fixture.Stream(owner.get(ctx, own).accepted(), stored)), edited, stored)
		predicted, predictedRun, predictedRolls := versionsOf(stored), maintenance.Run{}, 0
		if runs := result.Shoots[0].Maintenance; len(runs) > 0 {
			predictedRun = runs[0]
		}
		for _, change := range predictedRun.Changes {
			for _, cause := range change.Causes {
				predicted[cause.Field] = cause.To
			}
			if change.Effect == impact.Replace {
				predictedRolls++
			}
		}
		Expect(predictedRolls).To(Equal(rolled))
		Expect(result.Wipes).To(Equal(rolled > 0))

		applied := owner.replace(ctx, edited)
		Expect(applied.err).To(Succeed())
		Expect(slices.ContainsFunc(applied.warnings, func(text string) bool { return strings.Contains(text, "will ROLL 1 shoot") })).To(Equal(rolled > 0))
		Eventually(func() string { return owner.get(ctx, child).At("/status") }).Should(ContainSubstring("marker"))
		Eventually(func() error {
			return owner.try(ctx, shootWith(own, "{type: marker, image: {name: debian, version: 12.0.20260601}}").With("/spec/kubernetes/version")).err
		}).Should(Succeed())

		maintained := owner.maintain(ctx, shoot)
		failed := maintained.At("/status/lastMaintenance/state") == `"Failed"`
		Expect(failed).To(Equal(predictedRun.Failure != ""), "%s", maintained.At("/status/lastMaintenance"))
		Expect(versionsOf(maintained)).To(Equal(predicted))
		var happened []string
		for path, version := range versionsOf(maintained) {
			if version != versionsOf(stored)[path] {
				happened = append(happened, version)
			}
		}
		Expect(happened).To(ConsistOf(updates))
	},
		Entry("a new build", nil, edits{newBuild}, 1, "12.0.20261201"),
		Entry("a new build without automatic updates", edits{manual}, edits{newBuild}, 0),
		Entry("a preview", nil, edits{debian + "/- = {version: 12.0.20261201, classification: preview}"}, 0),
		Entry("a new major version", nil, edits{debian13}, 0),
		Entry("one with Gardener's default strategy", nil, edits{debian13, "/spec/machineImages/0/updateStrategy"}, 1, "13.0.20261201"),
		Entry("an expired build", edits{manual}, edits{newBuild, debian + "/0" + expired}, 1, "12.0.20261201"),
		Entry("an expired image without a successor", nil, edits{"/spec/machineImages/1/versions/0" + expired}, 0),
		Entry("a patch of Kubernetes", nil, edits{"/spec/kubernetes/versions/- = {version: 1.34.9}"}, 0, "1.34.9"),
		Entry("an expired minor version", edits{manual}, edits{"/spec/kubernetes/versions/1" + expired}, 2, "1.35.4"),
		Entry("one that only a pool has", edits{fixture.Pool + "/kubernetes/version = 1.33.5"}, edits{"/spec/kubernetes/versions/2" + expired}, 1, "1.34.3"),
		Entry("one whose successor the garden refuses for the Shoot", edits{manual},
			edits{"/spec/kubernetes/versions/1" + expired, debian + "/0/kubeletVersionConstraint = '< 1.35'"}, 0),
	)
})
