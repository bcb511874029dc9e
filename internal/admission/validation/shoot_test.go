package validation_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A new Shoot", func() {
	DescribeTable("is validated with", expectOfNewShoot,
		entry("nothing but what is required", nil, fixture.Firewall+"/image", fixture.Firewall+"/size", fixture.ControlPlane, "/spec/networking",
			fixture.Pool+"/machine/image", "/spec/kubernetes", fixture.Infrastructure+"/kind", fixture.Infrastructure+"/apiVersion"),
		entry("partial versions", nil, `/spec/kubernetes/version = "1.34"`, fixture.Pool+`/machine/image/version = "12"`),
		entry("no workers", nil, workerless...),
		entry("its own partition as its zone", nil, fixture.Pool+"/zones = [partition-a]"),
		entry("an empty tenant", nil, fixture.Tenant+` = ""`),
		entry("the nulls and retired gates of stored shoots", nil, fixture.Firewall+"/rateLimits = null", fixture.Firewall+"/egressRules = null",
			fixture.Firewall+`/controllerVersion = ""`, fixture.ControlPlane+"/featureGates = {clusterAudit: true, auditToSplunk: null, machineControllerManagerOOT: true}"),
		entry("every optional field", nil, fixture.Firewall+"/rateLimits = [{networkID: internet, rateLimit: 1}]", fixture.Firewall+"/controllerVersion = v2.4.0",
			fixture.Firewall+"/egressRules = [{networkID: internet, ips: [192.0.2.1]}]", fixture.Firewall+"/firewallHealthTimeout = 1h",
			fixture.ControlPlane+"/cloudControllerManager = {defaultExternalNetwork: internet, featureGates: {AllAlpha: false}}",
			fixture.ControlPlane+`/customDefaultStorageClass/className = ""`, fixture.ControlPlane+"/networkAccessType = restricted"),
		entry("any firewall size where the partition lists none", nil, fixture.Infrastructure+"/partitionID = partition-b", fixture.Firewall+"/size = any"),
		entry("four firewalls that are recreated", nil, fixture.Firewall+"/replicas = 4", fixture.Firewall+"/updateStrategy = Recreate"),
		entry("Cilium", nil, "/spec/networking/type = cilium"),

		entry("no tenant", []string{tenant}, fixture.Tenant),
		entry("no workers and no tenant", []string{tenant}, append(workerless, fixture.Tenant)...),
		entry("no infrastructureConfig", []string{infrastructure}, fixture.Infrastructure),
		entry("an empty infrastructureConfig", under(infrastructure, "projectID partitionID firewall.networks"), fixture.Infrastructure+" = {}"),
		entry("configurations of other kinds", []string{infrastructure + ".apiVersion", controlPlane + ".kind"},
			fixture.Infrastructure+"/apiVersion = aws.provider.extensions.gardener.cloud/v1alpha1", fixture.ControlPlane+"/kind = InfrastructureConfig"),
		entry("a project in white space", under(infrastructure, "projectID"), fixture.Infrastructure+`/projectID = "a\n"`),
		entry("an unknown partition", under(infrastructure, "partitionID"), fixture.Infrastructure+"/partitionID = nowhere", fixture.Firewall+"/image"),
		entry("a zone that no control plane serves", under(infrastructure, "partitionID"), fixture.Infrastructure+"/partitionID = unserved"),
		entry("a partition of another region", under(infrastructure, "partitionID"), fixture.Infrastructure+"/partitionID = partition-far"),
		entry("no firewall size where there is no default", under(firewall, "size"), fixture.Infrastructure+"/partitionID = partition-b", fixture.Firewall+"/size"),
		entry("a firewall that is not on offer", under(firewall, "image size controllerVersion"),
			fixture.Firewall+"/image = x-1.0", fixture.Firewall+"/size = x", fixture.Firewall+"/controllerVersion = v9"),
		entry("rules for networks that are not attached", under(firewall, "networks[1] rateLimits[0].networkID rateLimits[1].networkID egressRules[0].networkID"),
			fixture.Firewall+`/networks/- = ""`, fixture.Firewall+"/rateLimits = [{networkID: x}, {}]", fixture.Firewall+"/egressRules = [{networkID: x, ips: [192.0.2.1]}]"),
		entry("bad egress IPs", under(firewall, "egressRules[0].ips egressRules[1].ips[0] egressRules[1].ips[1]"),
			fixture.Firewall+`/egressRules = [{networkID: internet}, {networkID: internet, ips: [192.0.2.0/24, "2001:db8::1"]}]`),
		entry("no firewall, and an unknown strategy", under(firewall, "replicas updateStrategy"), fixture.Firewall+"/replicas = 0", fixture.Firewall+"/updateStrategy = recreate"),
		entry("five firewalls", under(firewall, "replicas"), fixture.Firewall+"/replicas = 5"),
		entry("a timeout that has always passed", under(firewall, "firewallCreateTimeout"), fixture.Firewall+"/firewallCreateTimeout = -1m"),
		entry("an unknown networkAccessType", under(controlPlane, "networkAccessType"), fixture.ControlPlane+"/networkAccessType = closed"),
		entry("an unknown networkAccessType where there is no isolation", under(controlPlane, "networkAccessType"),
			fixture.Infrastructure+"/partitionID = partition-b", fixture.ControlPlane+"/networkAccessType = closed"),
		entry("isolation where there is none", under(controlPlane, "networkAccessType"),
			fixture.Infrastructure+"/partitionID = partition-b", fixture.ControlPlane+"/networkAccessType = forbidden"),
		entry("an external network that is not attached, and an unknown gate", under(controlPlane+".cloudControllerManager", "defaultExternalNetwork featureGates.Nonsense"),
			fixture.ControlPlane+"/cloudControllerManager = {defaultExternalNetwork: dmz, featureGates: {Nonsense: true}}"),
		entry("bad storage settings", under(controlPlane, "customDefaultStorageClass.className csiLvm.devicePattern"),
			fixture.ControlPlane+"/customDefaultStorageClass/className = Gold", fixture.ControlPlane+"/csiLvm/devicePattern = /etc/*"),
		entry("a default class that it disables", under(controlPlane, "customDefaultStorageClass.className"),
			fixture.ControlPlane+"/customDefaultStorageClass/className = csi-lvm", fixture.ControlPlane+"/featureGates/disableCsiLvm = true"),
		entry("a volume and another zone", under(pool, "volume zones[0]"), fixture.Pool+"/volume = {size: 50Gi}", fixture.Pool+"/zones = [partition-b]"),
		entry("labels that would replace machine tags", under(pool, "labels[cluster.metal-stack.io/id] labels[topology.kubernetes.io/zone]"),
			fixture.Pool+"/labels = {cluster.metal-stack.io/id: other, topology.kubernetes.io/zone: x, team: a}"),
		entry("a pool's malformed mirror", under(pool, "machine.image.providerConfig.networkIsolation.registryMirrors[0].mirrorOf[0]"),
			fixture.ControlPlane+"/networkAccessType = restricted",
			fixture.Pool+`/machine/image/providerConfig/networkIsolation/registryMirrors = [{endpoint: "https://m.example.com", mirrorOf: [../etc]}]`),
		entry("IPv6", []string{"spec.networking.ipFamilies[0]"}, "/spec/networking = {ipFamilies: [IPv6]}"),
		entry("dual-stack", []string{"spec.networking.ipFamilies[1]"}, "/spec/networking/ipFamilies = [IPv4, IPv6]"),
		entry("mistakes of every sort at once",
			[]string{tenant, infrastructure + ".projectID", firewall + ".sise", firewall + ".firewallHealthTimeout", firewall + ".networks", controlPlane + ".iamconfig", pool + ".volume"},
			fixture.Tenant, fixture.Infrastructure+"/projectID = 1", fixture.Firewall+"/sise = x", fixture.Firewall+"/firewallHealthTimeout = soon",
			fixture.Firewall+"/networks = []", fixture.ControlPlane+"/iamconfig = {}", fixture.Pool+"/volume = {size: 50Gi}"),
	)

	It("is told the allowed values of a choice", func() {
		report := checkNew(exampleShoot.With(fixture.Firewall+"/size = x", fixture.ControlPlane+"/networkAccessType = x"), profile)
		Expect(report.Errors.ToAggregate()).To(MatchError(And(ContainSubstring(`firewallTypes: "n1-medium-x86"`), ContainSubstring(`"baseline", "restricted", "forbidden"`))))
	})

	It("is refused in a partition that two metal-apis claim", func() {
		ambiguous := profile.With(fixture.Installations + "/second = {endpoint: 'https://other.example.com', partitions: {partition-a: {}}}")
		Expect(checkNew(exampleShoot, ambiguous).Errors).To(ConsistOf(MatchError(ContainSubstring("under two control planes"))))
	})

	DescribeTable("is refused as forbidden if the allowed networks leave out", func(edit, message string) {
		cutOff, forbidden := profile.With(fixture.Isolation+edit), exampleShoot.With(fixture.ControlPlane+"/networkAccessType = forbidden")
		Expect(checkNew(forbidden, cutOff).Errors).To(ConsistOf(And(HaveField("Field", controlPlane+".networkAccessType"), MatchError(ContainSubstring(message)))))

		By("accepting a restricted shoot, and an edit of a stored forbidden one")
		expectRefused(checkNew(forbidden.With(fixture.ControlPlane+"/networkAccessType = restricted"), cutOff), nil)
		expectRefused(checkEdit(forbidden, cutOff, fixture.Pool+"/maximum = 9"), nil)

		By("refusing that shoot's move to a profile without an isolation")
		stored, _ := fakegarden.Defaulted(forbidden, cutOff, nil)
		moved, _ := fakegarden.Defaulted(forbidden, profile.With(fixture.Isolation), stored.Shoot)
		expectRefused(policy.CheckShoot(moved, &stored), []string{controlPlane + ".networkAccessType"})
	},
		Entry("a DNS server", "/dnsServers/- = 203.0.113.1", "allow-to-dns needs 203.0.113.1"),
		Entry("an NTP server", "/ntpServers/- = 203.0.113.2", "allow-to-ntp needs 203.0.113.2"),
		Entry("a mirror", "/registryMirrors/0/ip = 203.0.113.3", "allow-to-registry needs 203.0.113.3"),
	)

	It("needs no tenant if the operator says so, but cannot remove one", func() {
		without, _ := fakegarden.Defaulted(exampleShoot.With(fixture.Tenant), profile, nil)
		with, _ := fakegarden.Defaulted(exampleShoot, profile, nil)
		expectRefused(validation.Policy{}.CheckShoot(without, nil), nil)
		expectRefused(validation.Policy{}.CheckShoot(with, &without), nil)
		expectRefused(validation.Policy{}.CheckShoot(without, &with), []string{tenant})
	})

	const consent = "/annotations/metal.provider.extensions.gardener.cloud~1allow-wipe = "
	DescribeTable("is warned of a consent with the value", func(value string, fields ...string) {
		report := checkNew(exampleShoot.With("/metadata"+consent+value, fixture.Pool+consent+value), profile)
		expectRefused(report, nil)
		Expect(warnedFields(report)).To(ConsistOf(fields))
	},
		Entry("true", "'true'"),
		Entry("false", "'false'", pool+".annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"),
		Entry("another spelling", "'True'",
			"metadata.annotations[metal.provider.extensions.gardener.cloud/allow-wipe]", pool+".annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"),
		Entry("nothing", "''",
			"metadata.annotations[metal.provider.extensions.gardener.cloud/allow-wipe]", pool+".annotations[metal.provider.extensions.gardener.cloud/allow-wipe]"),
	)

	DescribeTable("is refused with a request for the newest firewall image that has", func(value string) {
		expectOfNewShoot([]string{"metadata.annotations[metal.provider.extensions.gardener.cloud/update-firewall-image]"},
			[]string{"/metadata/annotations/metal.provider.extensions.gardener.cloud~1update-firewall-image = " + value})
	},
		Entry("a value that is no time", "'true'"),
		Entry("an empty value", "''"),
		Entry("a time in the future", "'2126-01-01T00:00:00Z'"),
	)
})

var _ = Describe("An update of a Shoot", func() {
	DescribeTable("that is valid is checked for", func(fields, edits []string) {
		shoot := exampleShoot.With(fixture.ControlPlane + " = {cloudControllerManager: {defaultExternalNetwork: internet}}")
		expectRefused(checkEdit(shoot, profile, edits...), fields)
	},
		entry("the access type that it has anyway", nil, fixture.ControlPlane+"/networkAccessType = baseline"),
		entry("dropping the controlPlaneConfig", nil, fixture.ControlPlane),
		entry("its own partition as its zone", nil, fixture.Pool+"/zones = [partition-a]"),
		entry("every immutable field at once", []string{tenant, infrastructure + ".projectID", infrastructure + ".partitionID", controlPlane + ".networkAccessType", controlPlane + ".networkAccessType"},
			fixture.Tenant+" = other", fixture.Infrastructure+"/projectID = other", fixture.Infrastructure+"/partitionID = partition-b", fixture.ControlPlane+"/networkAccessType = restricted"),
		entry("removing the tenant", []string{tenant}, fixture.Tenant),
		entry("removing the project", under(infrastructure, "projectID"), fixture.Infrastructure+"/projectID"),
		entry("a network that an unchanged field still needs", under(controlPlane, "cloudControllerManager.defaultExternalNetwork"), fixture.Firewall+"/networks = [dmz]"),
	)

	It("cannot lift an isolation by dropping the controlPlaneConfig", func() {
		report := checkEdit(exampleShoot.With(fixture.ControlPlane+"/networkAccessType = forbidden"), profile, fixture.ControlPlane)
		Expect(report.Errors).To(ConsistOf(MatchError(ContainSubstring(`networkAccessType: Invalid value: "baseline": field is immutable; it is "forbidden"`))))
	})

	DescribeTable("that is invalid already is checked for", func(fields, edits []string) {
		shoot := exampleShoot.With(fixture.Tenant, fixture.ControlPlane+"/networkAccessType = restriced", fixture.ControlPlane+"/iamconfig = {}",
			fixture.Firewall+"/logAcceptedConnections = sometimes", fixture.Firewall+"/networks = [internet, dmz]",
			fixture.Firewall+"/rateLimits = [{networkID: gone}, {networkID: internet}]", fixture.Firewall+"/egressRules = [{networkID: dmz, ips: [bad, 192.0.2.1]}]",
			fixture.Pool+"/labels = {cluster.metal-stack.io/name: x}", fixture.Pool+"/volume = {size: 50Gi}")
		expectRefused(checkEdit(shoot, profile, edits...), fields)
	},
		entry("a label", nil, "/metadata/labels/a = b"),
		entry("scaling the pool that is at fault", nil, fixture.Pool+"/maximum = 9"),
		entry("other fields of the configurations that are at fault", nil, fixture.Firewall+"/networks/- = storage", fixture.ControlPlane+"/featureGates/disableCsiLvm = true"),
		entry("reordered lists", nil, fixture.Firewall+"/networks = [dmz, internet]", fixture.Firewall+"/rateLimits = [{networkID: internet}, {networkID: gone}]",
			fixture.Firewall+"/egressRules/0/ips = [192.0.2.1, bad]", "/spec/provider/workers/1", "/spec/provider/workers/0 = {name: first, minimum: 1, maximum: 1, machine: {type: c1-large-x86}}"),
		entry("a first tenant", nil, fixture.Tenant+" = example"),
		entry("correcting the typo to what it has meant", nil, fixture.ControlPlane+"/networkAccessType = restricted"),
		entry("correcting the typo to something else", under(controlPlane, "networkAccessType"), fixture.ControlPlane+"/networkAccessType = baseline"),
		entry("one mistake in place of another", []string{firewall + ".egressRules[0].ips[0]", pool + ".labels[cluster.metal-stack.io/name]"},
			fixture.Firewall+"/egressRules/0/ips = [worse]", fixture.Pool+"/labels = {cluster.metal-stack.io/name: other}"),
		entry("the same mistake once more", []string{firewall + ".rateLimits[2].networkID", "spec.provider.workers[1].volume"},
			fixture.Firewall+"/rateLimits/- = {networkID: gone}", "/spec/provider/workers/1/volume = {size: 50Gi}"),
	)
})
