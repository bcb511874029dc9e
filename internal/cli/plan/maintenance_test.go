package plan_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/plan"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const (
	created      = "/metadata/creationTimestamp = '2026-01-01T00:00:00Z'"
	debian       = "/spec/machineImages/0/versions"
	newImage     = debian + "/0 = {version: 12.0.20261201, cri: [{name: containerd}]}"
	manual       = "/spec/maintenance/autoUpdate = {kubernetesVersion: false, machineImageVersion: false}"
	automatic    = "/spec/maintenance/autoUpdate = {kubernetesVersion: true, machineImageVersion: true}"
	maintain     = annotate + "gardener.cloud~1operation = maintain"
	olderImage   = imageVersion + "12.0.20260601"
	autoFirewall = firewall + "/autoUpdateMachineImage = true"

	tonight = "2100-06-01"
	anyway  = " due anyway"
	brought = " brought on"
)

// running has the window from 22 to 23 o'clock.
var running = shoot.With(created, "/metadata/resourceVersion = '7'", "/spec/maintenance/timeWindow = {begin: 220000+0000, end: 230000+0000}")

func olderImageExpires(date string) string { return debian + "/1/expirationDate = '" + date + "'" }

func kubernetesExpires(date string) edits {
	var all edits
	for _, index := range []string{"1", "2", "3"} {
		all = append(all, "/spec/kubernetes/versions/"+index+"/expirationDate = '"+date+"'")
	}
	return all
}

// forecastOf has a line for each change and failure of the first shoot's maintenances.
func forecastOf(result plan.Plan) (lines []string) {
	for _, run := range result.Shoots[0].Maintenance {
		day := "now"
		if run.Window != nil {
			day = run.Window.Begin.Format(time.DateOnly)
		}
		for _, change := range run.Changes {
			line := day + " " + change.Subject() + " " + string(change.Effect) + " " + change.Causes[0].To
			if change.BroughtOn {
				line += brought
			} else if change.Wipes() {
				line += anyway
			}
			lines = append(lines, line)
		}
		if run.Failure != "" {
			lines = append(lines, day+" fails")
		}
	}
	return lines
}

var _ = Describe("The maintenance", func() {
	DescribeTable("of a running shoot", func(shootEdits, profileEdits edits, until string, wanted ...string) {
		if until != "" {
			var err error
			options.Until, err = time.Parse(time.DateOnly, until)
			Expect(err).NotTo(HaveOccurred())
		}
		result := planOf("", profile.With(profileEdits...), running.With(shootEdits...))
		Expect(forecastOf(result)).To(HaveExactElements(wanted))
		Expect(result).To(And(HaveField("Wipes", false), HaveField("Shoots", ConsistOf(HaveField("New", false)))))
	},
		Entry("leaves the newest versions", nil, nil, "2101-01-01"),
		Entry("updates the image by default", edits{olderImage}, nil, "", tonight+" pool default replace 12.0.20260901"+anyway),
		Entry("does not without automatic updates", edits{olderImage, manual}, nil, ""),
		Entry("skips a preview", nil, edits{newImage, debian + "/0/classification = preview"}, ""),
		Entry("applies a patch of Kubernetes live", edits{version + "1.34.1"}, nil, "", tonight+" pool default live 1.34.3"),
		Entry("forces an expired image out", edits{olderImage, manual}, edits{olderImageExpires("2100-01-01T00:00:00Z")}, "", tonight+" pool default replace 12.0.20260901"+anyway),
		Entry("counts an expiry during the window", edits{olderImage, manual}, edits{olderImageExpires("2100-06-01T22:30:00Z")}, "", tonight+" pool default replace 12.0.20260901"+anyway),
		Entry("does not look past the next window", edits{olderImage, manual}, edits{olderImageExpires("2100-06-01T23:00:00Z")}, ""),
		Entry("looks ahead to a date", edits{olderImage, manual}, edits{olderImageExpires("2100-09-01T00:00:00Z")}, "2100-09-01", "2100-09-01 pool default replace 12.0.20260901"+anyway),
		Entry("and no further", edits{olderImage, manual}, edits{olderImageExpires("2100-09-01T00:00:00Z")}, "2100-08-31"),
		Entry("takes one expired minor version a night", edits{version + "1.33.5", manual}, kubernetesExpires("2100-07-01T00:00:00Z"), "2101-01-01",
			"2100-07-01 pool default replace 1.34.3"+anyway, "2100-07-02 pool default replace 1.35.4"+anyway),
		Entry("waits for a version that is released later", nil,
			edits{newImage, debian + "/0/lifecycle = [{classification: preview}, {classification: supported, startTime: '2100-08-01T00:00:00Z'}]"}, "2101-01-01",
			"2100-08-01 pool default replace 12.0.20261201"+anyway),
		Entry("fails once where no version is left", edits{pool + "/machine/image = {name: ubuntu, version: 24.4.20260901}"},
			edits{"/spec/machineImages/1/versions/0/expirationDate = '2100-01-01T00:00:00Z'", olderImageExpires("2100-09-01T00:00:00Z")}, "2101-01-01", tonight+" fails"),
		Entry("fails if the garden refuses its update", edits{manual},
			append(kubernetesExpires("2100-01-01T00:00:00Z"), debian+"/0/kubeletVersionConstraint = '< 1.35'"), "", tonight+" fails"),
		Entry("replaces a SecretBinding on the way to 1.34", edits{version + "1.33.5", "/spec/credentialsBindingName", "/spec/secretBindingName = metal"},
			edits{"/spec/kubernetes/versions/3/expirationDate = '2100-01-01T00:00:00Z'"}, "", tonight+" pool default replace 1.34.3"+anyway),
		Entry("starts at once with the operation", edits{olderImage, maintain}, nil, "", "now pool default replace 12.0.20260901"+anyway),
		Entry("starts a rotation that waits for the window", edits{annotate + "maintenance.gardener.cloud~1operation = rotate-ca-start"}, nil, "2101-01-01",
			tonight+" pool default replace rotate-ca-start"+anyway),
		Entry("wipes nothing under the pin", edits{olderImage, annotate + "cluster.metal-stack.io~1keep-worker-hash = ''"}, nil, "", tonight+" pool default live 12.0.20260901"),
		Entry("or in hibernation", edits{olderImage, hibernated, autoFirewall}, nil, "", tonight+" pool default live 12.0.20260901"),
		Entry("keeps an in-place pool's image, as our admission does", inPlace, edits{debian + "/0/inPlaceUpdates = {supported: true, minVersionForUpdate: '12.0'}"}, ""),
		Entry("may update the firewall, and says so once", edits{autoFirewall}, edits{olderImageExpires("2100-09-01T00:00:00Z")}, "2101-01-01", tonight+" firewall replace "+anyway),
		Entry("leaves a shoot in deletion", edits{olderImage, "/metadata/deletionTimestamp = '2026-02-01T00:00:00Z'"}, nil, ""),
	)

	DescribeTable("after an edit", func(stored, shootEdits, storedProfile, profileEdits edits, wanted ...string) {
		old, oldProfile := running.With(stored...), profile.With(storedProfile...)
		result := planOf(fixture.Stream(oldProfile, old), oldProfile.With(profileEdits...), old.With(shootEdits...))
		Expect(forecastOf(result)).To(HaveExactElements(wanted))
		Expect(result.Wipes).To(Equal(result.Shoots[0].Changes[0].Wipes() || strings.Contains(strings.Join(wanted, ""), brought)))
	},
		Entry("that adds an image", nil, nil, nil, edits{newImage}, tonight+" pool default replace 12.0.20261201"+brought),
		Entry("that releases a preview", nil, nil, edits{newImage, debian + "/0/classification = preview"}, edits{debian + "/0/classification = supported"},
			tonight+" pool default replace 12.0.20261201"+brought),
		Entry("that adds an image which a shoot does not take", edits{manual}, nil, nil, edits{newImage}),
		Entry("that changes only the target of a roll", edits{olderImage}, nil, nil, edits{newImage}, tonight+" pool default replace 12.0.20261201"+anyway),
		Entry("that lets an image expire in months", edits{olderImage, manual}, nil, nil, edits{olderImageExpires("2100-09-01T00:00:00Z")},
			"2100-09-01 pool default replace 12.0.20260901"+brought),
		Entry("that lets it expire sooner", edits{olderImage, manual}, nil, edits{olderImageExpires("2100-09-01T00:00:00Z")}, edits{olderImageExpires("2100-08-31T00:00:00Z")},
			"2100-08-31 pool default replace 12.0.20260901"+brought),
		Entry("that lets it expire later", edits{olderImage, manual}, nil, edits{olderImageExpires("2100-09-01T00:00:00Z")}, edits{olderImageExpires("2100-10-01T00:00:00Z")}),
		Entry("that lets a Kubernetes version expire which the shoot gets first", edits{version + "1.34.1"}, nil, nil, kubernetesExpires("2100-07-01T00:00:00Z"),
			tonight+" pool default live 1.34.3", "2100-07-01 pool default replace 1.35.4"+brought),
		Entry("that drops the patch which an expiry would have led to", edits{version + "1.34.1", manual}, nil, kubernetesExpires("2100-07-01T00:00:00Z")[1:2], edits{"/spec/kubernetes/versions/1"},
			"2100-07-01 pool default replace 1.35.4"+brought),
		Entry("that moves the shoot to a patch which expires", edits{version + "1.34.1", manual}, edits{version + "1.34.3"}, kubernetesExpires("2100-07-01T00:00:00Z")[:1], nil,
			"2100-07-01 pool default replace 1.35.4"+brought),
		Entry("that gives an expiring image its first successor", edits{manual}, nil, edits{debian + "/0/expirationDate = '2100-07-01T00:00:00Z'"}, edits{newImage},
			"2100-07-01 pool default replace 12.0.20261201"+brought),
		Entry("that adds a pool whose image expires one day", edits{olderImage, manual},
			edits{"/spec/provider/workers/- = {name: new, minimum: 1, maximum: 1, machine: {type: c1-large-x86, image: {name: debian, version: 12.0.20260601}}}"},
			edits{olderImageExpires("2100-09-01T00:00:00Z")}, nil),
		Entry("that adds an image for a Shoot that rotates its encryption key", edits{"/spec/maintenance/autoRotation/credentials/etcdEncryptionKey = {rotationPeriod: 24h}"}, nil, nil, edits{newImage},
			tonight+" pool default replace 12.0.20261201"+brought),
		Entry("that adds a second roll", edits{olderImage}, nil, nil, kubernetesExpires("2100-07-01T00:00:00Z"),
			tonight+" pool default replace 12.0.20260901"+anyway, "2100-07-01 pool default replace 1.35.4"+brought),
		Entry("that turns automatic updates on", edits{olderImage, manual}, edits{automatic}, nil, nil, tonight+" pool default replace 12.0.20260901"+brought),
		Entry("that turns them on for the firewall", nil, edits{autoFirewall}, nil, nil, tonight+" firewall replace "+brought),
		Entry("that asks for the maintenance now", edits{olderImage}, edits{maintain}, nil, nil, "now pool default replace 12.0.20260901"+brought),
		Entry("that asks for one with nothing to do", nil, edits{maintain}, nil, nil),
		Entry("beside a request that the garden has", edits{olderImage, maintain}, nil, nil, nil, "now pool default replace 12.0.20260901"+anyway),
		Entry("that sets a label", edits{olderImage, autoFirewall}, edits{pool + "/labels/a = b"}, nil, nil,
			tonight+" pool default replace 12.0.20260901"+anyway, tonight+" firewall replace "+anyway),
		Entry("that moves the window", edits{olderImage}, edits{"/spec/maintenance/timeWindow = {begin: 150000+0200, end: 160000+0200}"}, nil, nil,
			tonight+" pool default replace 12.0.20260901"+anyway),
		Entry("that orders a rotation, which the edit's own verdict counts", nil, edits{annotate + "maintenance.gardener.cloud~1operation = rotate-ca-start"}, nil, nil),
	)

	DescribeTable("is in the window", func(window, lastRun, wanted string) {
		s := running.With(olderImage, "/spec/maintenance/timeWindow = "+window, "/status/lastMaintenance = "+lastRun)
		Expect(planOf("", profile, s).Shoots[0].Maintenance[0].When()).To(Equal(wanted))
	},
		Entry("of tomorrow if today's is over", "{begin: 030000+0100, end: 040000+0100}", "null", "on 2100-06-02, 02:00 to 03:00 UTC"),
		Entry("that is open", "{begin: 110000+0000, end: 130000+0000}", "null", "on 2100-06-01, 11:00 to 13:00 UTC"),
		Entry("of tomorrow if it has run in the open one", "{begin: 110000+0000, end: 130000+0000}",
			"{triggeredTime: '2100-06-01T11:30:00Z', state: Succeeded, description: done}", "on 2100-06-02, 11:00 to 13:00 UTC"),
		Entry("of tomorrow in the last quarter of an hour, in which Gardener starts none", "{begin: 111000+0000, end: 121000+0000}", "null", "on 2100-06-02, 11:10 to 12:10 UTC"),
		Entry("that spans midnight", "{begin: 233000+0000, end: 013000+0000}", "null", "on 2100-06-01, 23:30 to 01:30 UTC"),
		Entry("that the garden will pick", "null", "null", "within a day of 2100-06-01 12:00 UTC (the Shoot names no window)"),
	)

	It("is printed with its window, its cause and what is to blame", func() {
		result := planOf(fixture.Stream(profile, running), profile.With(newImage))
		Expect(printed(result.WriteText)).To(Equal(`Shoot garden-dev/demo
  pool default: changes nothing
  firewall: changes nothing
  maintenance on 2100-06-01, 22:00 to 23:00 UTC
    pool default: ` + rolls + `; BROUGHT ON by this edit
      spec.provider.workers[0].machine.image.version: 12.0.20260901 -> 12.0.20261201
      note: nodes with local volumes are protected and will wait for consent, unless the operator has turned that off
`))
	})

	It("does not make a running shoot of the dry run of a creation", func() {
		Expect(planOf("", profile, shoot.With(created)).Shoots).To(ConsistOf(HaveField("New", true)))
	})

	It("is not left out for a Shoot whose NamespacedCloudProfile is missing", func() {
		inputs, checked := load(fixture.Stream(profile, running, running.With("/metadata/name = other", "/spec/cloudProfile = {kind: NamespacedCloudProfile, name: own}")), profile.With(newImage))
		result, err := plan.Make(inputs, checked.Warnings, options)
		Expect(err).To(MatchError(HavePrefix("Shoot garden-dev/other: its profile is not among the inputs")))
		Expect(result.Shoots).To(HaveLen(1))
	})

	It("follows a NamespacedCloudProfile that puts off an expiry", func() {
		expired := profile.With(olderImageExpires("2100-01-01T00:00:00Z"))
		own := fixture.FromYAML(`{apiVersion: core.gardener.cloud/v1beta1, kind: NamespacedCloudProfile, metadata: {name: own, namespace: garden-dev},
 spec: {parent: {kind: CloudProfile, name: metal}, machineImages: [{name: debian, versions: [{version: 12.0.20260601, expirationDate: '2101-01-01T00:00:00Z'}]}]}}`)
		s := running.With(olderImage, manual, "/spec/cloudProfile = {kind: NamespacedCloudProfile, name: own}")
		Expect(forecastOf(planOf("", expired, own, s))).To(BeEmpty())
		Expect(forecastOf(planOf(fixture.Stream(expired, own, s), own.With("/spec/machineImages")))).To(ConsistOf(tonight + " pool default replace 12.0.20260901" + brought))
	})
})
