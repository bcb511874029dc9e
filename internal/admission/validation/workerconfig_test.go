package validation_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A pool's providerConfig", func() {
	const (
		config      = fixture.Pool + "/providerConfig"
		configField = pool + ".providerConfig"
		layout      = config + "/filesystemLayout"
	)
	refused := func(paths string) []string { return under(configField, paths) }

	DescribeTable("in a new Shoot", expectOfNewShoot,
		entry("may have every field", nil, config+" = {kind: WorkerConfig, filesystemLayout: raid1, placement: Pool, powerCycleAfter: 5m, nodeTemplate: {capacity: {a.io/b: 2Ki, a.io/c: 0}}}"),
		entry("may be empty", nil, config+" = {}"),
		entry("is an object", []string{configField}, config+" = []"),
		entry("is of our kind", refused("apiVersion kind"), config+" = {apiVersion: aws/v1, kind: Other}"),
		entry("has no unknown field", refused("layout nodeTemplate.labels"), config+" = {layout: a, nodeTemplate: {labels: {}}}"),
		entry("has the right types", refused("filesystemLayout placement powerCycleAfter"), config+" = {filesystemLayout: 1, placement: [Pool], powerCycleAfter: soon}"),
		entry("has a layout without padding", refused("filesystemLayout"), layout+" = 'raid1 '"),
		entry("has a short layout", refused("filesystemLayout"), layout+" = "+strings.Repeat("a", 254)),
		entry("has a known placement", refused("placement"), config+"/placement = pool"),
		entry("leaves time for a reboot", refused("powerCycleAfter"), config+"/powerCycleAfter = 4m59s"),
		entry("has no power cycle at once", refused("powerCycleAfter"), config+"/powerCycleAfter = 0s"),
		entry("has only extended resources", refused("nodeTemplate.capacity[cpu] nodeTemplate.capacity[kubernetes.io/a] nodeTemplate.capacity[a.io/b/c]"),
			config+"/nodeTemplate/capacity = {cpu: 1, kubernetes.io/a: 1, a.io/b/c: 1}"),
		entry("has whole amounts", refused("nodeTemplate.capacity[a.io/b] nodeTemplate.capacity[a.io/c] nodeTemplate.capacity[a.io/d]"),
			config+"/nodeTemplate/capacity = {a.io/b: -1, a.io/c: 500m, a.io/d: '1e30'}"),
		entry("has no amount that never parses", refused("nodeTemplate.capacity.a.io/b"), config+"/nodeTemplate/capacity = {a.io/b: '1e2000000000'}"),
		entry("leaves the pool's tag to the provider", []string{pool + ".labels[metal.provider.extensions.gardener.cloud/pool]"},
			fixture.Pool+"/labels = {metal.provider.extensions.gardener.cloud/pool: other}"),
	)

	DescribeTable("that is stored and not understood blocks no other edit, but no new pool may copy it", func(stored string) {
		shoot := exampleShoot.With(config + " = " + stored)
		expectRefused(checkEdit(shoot, profile, fixture.Pool+"/maximum = 5"), nil)
		Expect(checkEdit(shoot, profile, fixture.Pool+"/name = other").Errors).NotTo(BeEmpty())
	},
		Entry(nil, "text"),
		Entry(nil, "{kind: Other, volume: {iops: 1}}"),
		Entry(nil, "{filesystemLayout: 7, placement: Rack, powerCycleAfter: 1s, nodeTemplate: {capacity: {cpu: 1}}}"),
	)

	It("leaves a cycled server the time to boot before its replacement, unless both times are as stored", func() {
		const after, settings = config + "/powerCycleAfter = ", fixture.Pool + "/machineControllerManager"
		const timeout = settings + "/machineHealthTimeout = "
		tight, refusal := exampleShoot.With(after+"15m", timeout+"30m"), refused("powerCycleAfter")
		expectRefused(checkNew(tight, profile), refusal)
		expectRefused(checkNew(tight.With(timeout+"30m1s"), profile), nil)
		expectRefused(checkNew(tight.With(settings+"/disableHealthTimeout = true"), profile), nil)
		expectRefused(checkNew(exampleShoot.With(after+"168h"), profile), refusal)

		expectRefused(checkEdit(tight, profile, fixture.Pool+"/maximum = 5"), nil)
		expectRefused(checkEdit(tight, profile, timeout+"20m"), refusal)
		expectRefused(checkEdit(tight, profile, after+"20m"), refusal)
	})

	It("may change its layout, unless the pool updates in place", func() {
		expectRefused(checkEdit(exampleShoot, profile, layout+" = raid1"), nil)

		plain := exampleShoot.With(fixture.Pool+"/updateStrategy = AutoInPlaceUpdate", fixture.Pool+"/machine/image/version = '12.0'")
		laidOut := plain.With(layout + " = raid1")
		expectRefused(checkNew(laidOut, profile), nil)
		expectRefused(checkEdit(laidOut, profile, config+"/placement = Pool"), nil)
		expectRefused(checkEdit(plain, profile, layout+" = raid1"), refused("filesystemLayout"))
		expectRefused(checkEdit(laidOut, profile, layout+" = raid0"), refused("filesystemLayout"))
		expectRefused(checkEdit(laidOut, profile, config), refused("filesystemLayout"))

		after := func(operation, state string) fixture.Manifest {
			return laidOut.With("/status/lastOperation = {type: " + operation + ", state: " + state + "}")
		}
		expectRefused(checkEdit(after("Create", "Failed"), profile, layout+" = raid0"), nil)
		expectRefused(checkEdit(after("Create", "Succeeded"), profile, layout+" = raid0"), refused("filesystemLayout"))
		expectRefused(checkEdit(after("Reconcile", "Failed"), profile, layout+" = raid0"), refused("filesystemLayout"))
	})
})
