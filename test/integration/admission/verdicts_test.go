package admission_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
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

// expectVerdict holds admission and validate to the same fields, reasons and warnings.
func expectVerdict(ctx context.Context, m fixture.Manifest, wanted []string, beside ...fixture.Manifest) {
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

// verdict is an entry: the refused fields, or nil, for a manifest with these edits.
func verdict(text string, fields []string, edits ...string) TableEntry {
	return Entry(text, Offset(1), fields, edits)
}

var workerless = []string{"/spec/provider = {type: metal}", "/spec/networking", "/spec/credentialsBindingName"}

var _ = Describe("Admission and validate agree on", func() {
	DescribeTable("a Shoot with", func(ctx SpecContext, fields, edits []string) { expectVerdict(ctx, exampleShoot.With(edits...), fields) },
		verdict("nothing but what is required", nil, fixture.Firewall+"/image", fixture.Firewall+"/size", fixture.ControlPlane, "/spec/networking",
			fixture.Pool+"/machine/image", "/spec/kubernetes", fixture.Infrastructure+"/kind", fixture.Infrastructure+"/apiVersion"),
		verdict("partial versions", nil, `/spec/kubernetes/version = "1.34"`, fixture.Pool+`/machine/image/version = "12"`),
		verdict("no workers", nil, workerless...),
		verdict("its own partition as its zone", nil, fixture.Pool+"/zones = [partition-a]"),
		verdict("an empty tenant", nil, fixture.Tenant+` = ""`),
		verdict("the nulls and retired gates of stored shoots", nil, fixture.Firewall+"/rateLimits = null", fixture.Firewall+"/egressRules = null",
			fixture.Firewall+`/controllerVersion = ""`, fixture.ControlPlane+"/featureGates = {clusterAudit: true, auditToSplunk: null, machineControllerManagerOOT: true}"),
		verdict("every optional field", nil, fixture.Firewall+"/rateLimits = [{networkID: internet, rateLimit: 1}]", fixture.Firewall+"/controllerVersion = v2.4.0",
			fixture.Firewall+"/egressRules = [{networkID: internet, ips: [192.0.2.1]}]", fixture.Firewall+"/firewallHealthTimeout = 1h",
			fixture.ControlPlane+"/cloudControllerManager = {defaultExternalNetwork: internet, featureGates: {AllAlpha: false}}",
			fixture.ControlPlane+`/customDefaultStorageClass/className = ""`, fixture.ControlPlane+"/networkAccessType = restricted"),
		verdict("any firewall size where the partition lists none", nil, fixture.Infrastructure+"/partitionID = partition-b", fixture.Firewall+"/size = any"),
		verdict("four firewalls that are recreated", nil, fixture.Firewall+"/replicas = 4", fixture.Firewall+"/updateStrategy = Recreate"),
		verdict("Cilium", nil, "/spec/networking/type = cilium"),

		verdict("no tenant", []string{tenant}, fixture.Tenant),
		verdict("no workers and no tenant", []string{tenant}, append(workerless, fixture.Tenant)...),
		verdict("no infrastructureConfig", []string{infrastructure}, fixture.Infrastructure),
		verdict("an empty infrastructureConfig", under(infrastructure, "projectID partitionID firewall.networks"), fixture.Infrastructure+" = {}"),
		verdict("configurations of other kinds", []string{infrastructure + ".apiVersion", controlPlane + ".kind"},
			fixture.Infrastructure+"/apiVersion = aws.provider.extensions.gardener.cloud/v1alpha1", fixture.ControlPlane+"/kind = InfrastructureConfig"),
		verdict("a project in white space", under(infrastructure, "projectID"), fixture.Infrastructure+`/projectID = "a\n"`),
		verdict("an unknown partition", under(infrastructure, "partitionID"), fixture.Infrastructure+"/partitionID = nowhere", fixture.Firewall+"/image"),
		verdict("a zone that no control plane serves", under(infrastructure, "partitionID"), fixture.Infrastructure+"/partitionID = unserved"),
		verdict("a partition of another region", under(infrastructure, "partitionID"), fixture.Infrastructure+"/partitionID = partition-far"),
		verdict("no firewall size where there is no default", under(firewall, "size"), fixture.Infrastructure+"/partitionID = partition-b", fixture.Firewall+"/size"),
		verdict("a firewall that is not on offer", under(firewall, "image size controllerVersion"),
			fixture.Firewall+"/image = x-1.0", fixture.Firewall+"/size = x", fixture.Firewall+"/controllerVersion = v9"),
		verdict("rules for networks that are not attached", under(firewall, "networks[1] rateLimits[0].networkID rateLimits[1].networkID egressRules[0].networkID"),
			fixture.Firewall+`/networks/- = ""`, fixture.Firewall+"/rateLimits = [{networkID: x}, {}]", fixture.Firewall+"/egressRules = [{networkID: x, ips: [192.0.2.1]}]"),
		verdict("bad egress IPs", under(firewall, "egressRules[0].ips egressRules[1].ips[0] egressRules[1].ips[1]"),
			fixture.Firewall+`/egressRules = [{networkID: internet}, {networkID: internet, ips: [192.0.2.0/24, "2001:db8::1"]}]`),
		verdict("no firewall, and an unknown strategy", under(firewall, "replicas updateStrategy"), fixture.Firewall+"/replicas = 0", fixture.Firewall+"/updateStrategy = recreate"),
		verdict("five firewalls", under(firewall, "replicas"), fixture.Firewall+"/replicas = 5"),
		verdict("a timeout that has always passed", under(firewall, "firewallCreateTimeout"), fixture.Firewall+"/firewallCreateTimeout = -1m"),
		verdict("an unknown networkAccessType", under(controlPlane, "networkAccessType"), fixture.ControlPlane+"/networkAccessType = closed"),
		verdict("isolation where there is none", under(controlPlane, "networkAccessType"),
			fixture.Infrastructure+"/partitionID = partition-b", fixture.ControlPlane+"/networkAccessType = forbidden"),
		verdict("an external network that is not attached, and an unknown gate", under(controlPlane+".cloudControllerManager", "defaultExternalNetwork featureGates.Nonsense"),
			fixture.ControlPlane+"/cloudControllerManager = {defaultExternalNetwork: dmz, featureGates: {Nonsense: true}}"),
		verdict("bad storage settings", under(controlPlane, "customDefaultStorageClass.className csiLvm.devicePattern"),
			fixture.ControlPlane+"/customDefaultStorageClass/className = Gold", fixture.ControlPlane+"/csiLvm/devicePattern = /etc/*"),
		verdict("a default class that it disables", under(controlPlane, "customDefaultStorageClass.className"),
			fixture.ControlPlane+"/customDefaultStorageClass/className = csi-lvm", fixture.ControlPlane+"/featureGates/disableCsiLvm = true"),
		verdict("a volume and another zone", under(pool, "volume zones[0]"), fixture.Pool+"/volume = {size: 50Gi}", fixture.Pool+"/zones = [partition-b]"),
		verdict("labels that would replace machine tags", under(pool, "labels[cluster.metal-stack.io/id] labels[topology.kubernetes.io/zone]"),
			fixture.Pool+"/labels = {cluster.metal-stack.io/id: other, topology.kubernetes.io/zone: x, team: a}"),
		verdict("a pool's malformed mirror", under(pool, "machine.image.providerConfig.networkIsolation.registryMirrors[0].mirrorOf[0]"),
			fixture.ControlPlane+"/networkAccessType = restricted",
			fixture.Pool+`/machine/image/providerConfig/networkIsolation/registryMirrors = [{endpoint: "https://m.example.com", mirrorOf: [../etc]}]`),
		verdict("IPv6", []string{"spec.networking.ipFamilies[0]"}, "/spec/networking = {ipFamilies: [IPv6]}"),
		verdict("dual-stack", []string{"spec.networking.ipFamilies[1]"}, "/spec/networking/ipFamilies = [IPv4, IPv6]"),
		verdict("mistakes of every sort at once",
			[]string{tenant, infrastructure + ".projectID", firewall + ".sise", firewall + ".firewallHealthTimeout", firewall + ".networks", controlPlane + ".iamconfig", pool + ".volume"},
			fixture.Tenant, fixture.Infrastructure+"/projectID = 1", fixture.Firewall+"/sise = x", fixture.Firewall+"/firewallHealthTimeout = soon",
			fixture.Firewall+"/networks = []", fixture.ControlPlane+"/iamconfig = {}", fixture.Pool+"/volume = {size: 50Gi}"),
		verdict("a mistake that Gardener itself finds", under(pool, "maximum"), fixture.Pool+"/minimum = 9"),
	)

	DescribeTable("refusing, each in its own words, a Shoot with", func(ctx SpecContext, edit, field string) {
		m := exampleShoot.With(edit)
		Expect(owner.try(ctx, m).err).To(MatchError(ContainSubstring(field[strings.LastIndex(field, ".")+1:])))
		Expect(validateManifests(ctx, profile, m).Findings).To(ConsistOf(HaveField("Field", field)))
	},
		Entry("an unknown region", "/spec/region = nowhere", "spec.region"),
		Entry("an unknown Kubernetes version", "/spec/kubernetes/version = 1.34.99", "spec.kubernetes.version"),
		Entry("an unknown machine type", fixture.Pool+"/machine/type = x", pool+".machine.type"),
		Entry("an unknown image version", fixture.Pool+"/machine/image/version = 1.2.3", pool+".machine.image.version"),
		Entry("a number for a version", fixture.Pool+"/machine/image/version = 24.4", pool+".machine.image.version"),
		Entry("nodes in the range of its pods", "/spec/networking/nodes = 10.240.0.0/22", "spec.networking.pods"),
		Entry("an unknown field", "/spec/regoin = x", "spec.regoin"),
	)

	const mirror = fixture.Isolation + "/registryMirrors/0"
	DescribeTable("a CloudProfile with", func(ctx SpecContext, fields, edits []string) {
		expectVerdict(ctx, exampleProfile.With(edits...), fields)
	},
		verdict("no isolation and no lists", nil, fixture.Installation+"/partitions/partition-a = {}", fixture.Installation+"/firewallImages"),
		verdict("ports and addresses in its endpoints", nil, fixture.Installation+`/endpoint = "http://[::1]:8080/metal/"`, mirror+"/mirrorOf/- = 192.0.2.1:5000"),
		verdict("what deserves only a warning", nil, fixture.Isolation+`/ntpServers/- = "2001:db8::1"`, fixture.Installation+"/firewallControllerVersions/1/url"),

		verdict("no providerConfig", []string{"spec.providerConfig"}, "/spec/providerConfig"),
		verdict("no control plane", []string{installations}, fixture.Installations+" = {}"),
		verdict("an unknown field and a text for a port", under(installations+".production", "iamconfig partitions.partition-a.networkIsolation.registryMirrors[0].port"),
			fixture.Installation+"/iamconfig = {}", mirror+`/port = "443"`),
		verdict("a partition that is no zone", under(installation, "partitions[nowhere]"), fixture.Installation+"/partitions/nowhere = {}"),
		verdict("a partition under two control planes", under(installations+"[second]", "partitions[partition-a]"), fixture.Installations+"/second = "+exampleProfile.At(fixture.Installation)),
		verdict("no supported controller", under(installation, "firewallControllerVersions"), fixture.Installation+"/firewallControllerVersions/0"),
		verdict("a controller twice, and an unknown classification", under(installation, "firewallControllerVersions[1].version firewallControllerVersions[1].classification"),
			fixture.Installation+"/firewallControllerVersions/1/version = v2.5.0", fixture.Installation+"/firewallControllerVersions/1/classification = stable"),
		verdict("no endpoint", under(installation, "endpoint"), fixture.Installation+"/endpoint"),
		verdict("an endpoint without a scheme", under(installation, "endpoint"), fixture.Installation+"/endpoint = metal.example.com:8080"),
		verdict("an endpoint with an impossible port", under(installation, "endpoint"), fixture.Installation+"/endpoint = https://metal.example.com:70000"),
		verdict("an empty isolation", under(isolation, "dnsServers ntpServers allowedNetworks.ingress allowedNetworks.egress registryMirrors"), fixture.Isolation+" = {}"),
		verdict("bad servers and networks", under(isolation, "dnsServers ntpServers[0] allowedNetworks.egress[0]"),
			fixture.Isolation+"/dnsServers = [1.1.1.1, 1.1.1.2, 1.1.1.3, 1.1.1.4]", fixture.Isolation+"/ntpServers = [ntp.example.com]", fixture.Isolation+"/allowedNetworks/egress = [10.0.0.1]"),
		verdict("an empty mirror", under(isolation+".registryMirrors[0]", "name endpoint ip port mirrorOf"), fixture.Isolation+"/registryMirrors = [{}]"),
		verdict("a negative port", under(isolation, "registryMirrors[0].port"), mirror+"/port = -1"),
		verdict("a port above 65535", under(isolation, "registryMirrors[0].port"), mirror+"/port = 65536"),
		verdict("registries that are no hosts", under(isolation+".registryMirrors[0]", "endpoint mirrorOf[0] mirrorOf[1] mirrorOf[2] mirrorOf[3] mirrorOf[4]"),
			mirror+"/endpoint = ftp://m.example.com", mirror+`/mirrorOf = ["quay io", "https://quay.io", quay.io/org, "", "quay.io:"]`),
		verdict("two mirrors of one registry", under(isolation, "registryMirrors[1].mirrorOf[0]"),
			fixture.Isolation+`/registryMirrors/- = {name: b, endpoint: "https://b.example.com", ip: 192.0.2.2, port: 443, mirrorOf: [quay.io]}`),
	)

	DescribeTable("a NamespacedCloudProfile with", func(ctx SpecContext, fields, edits []string) {
		expectVerdict(ctx, namespacedProfile.With(edits...), fields)
	},
		verdict("no providerConfig", nil),
		verdict("additions", nil, additions...),
		verdict("a copy of its parent's providerConfig", nil, "/spec/providerConfig = "+profile.At("/spec/providerConfig")),
		verdict("what only the parent may set", under(installation, "endpoint nftablesExporter partitions[partition-a].networkIsolation firewallControllerVersions[0]"),
			fixture.Installation+"/endpoint = https://other.example.com", fixture.Installation+"/nftablesExporter/version = v1", fixture.Isolation+" = {}",
			fixture.Installation+`/firewallControllerVersions = [{version: v2.5.0, url: "https://other.example.com"}]`),
		verdict("places that its parent lacks", []string{installations + "[own]", installation + ".partitions[own]", "spec.providerConfig.typo"},
			fixture.Installations+"/own = {}", fixture.Installation+"/partitions/own = {}", "/spec/providerConfig/typo = 1"),
	)

	DescribeTable("credentials with", func(ctx SpecContext, data, field string) {
		expectVerdict(ctx, boundSecret("any", data), strings.Fields(field))

		// A Secret that is not bound yet passes, and its binding answers for it.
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
		Entry("a line break after the key", `{metalAPIHMac: "key\n"}`, ""),
		Entry("no key", "{other: x}", "data[metalAPIHMac]"),
		Entry("both keys", "{metalAPIHMac: key, metalAPIKey: token}", "data[metalAPIKey]"),
		Entry("only a token", "{metalAPIKey: token}", "data[metalAPIKey]"),
	)

	It("a binding to credentials of another kind", func(ctx SpecContext) {
		internal := renamed(exampleSecret).With("/apiVersion = core.gardener.cloud/v1beta1", "/kind = InternalSecret")
		owner.eventuallyCreate(ctx, internal)
		binding := exampleBinding.With("/credentialsRef/apiVersion = core.gardener.cloud/v1beta1", "/credentialsRef/kind = InternalSecret", "/credentialsRef/name = "+nameOf(internal))
		expectVerdict(ctx, binding, []string{"credentialsRef.kind"})
	})

	It("every file in example", func(ctx SpecContext) {
		_, stderr, exitCode := execute(ctx, "", nil, "validate", fixture.Examples())
		Expect(exitCode).To(BeZero(), stderr)

		files, err := manifest.Files(fixture.Examples())
		Expect(err).NotTo(HaveOccurred())
		documents, err := yamlfile.Read(files...)
		Expect(err).NotTo(HaveOccurred())
		var kinds []string
		for _, document := range documents {
			// The others are for the provider and for gardener-operator.
			if garden.Client.Scheme().Recognizes(document.GroupVersionKind) {
				switch {
				case document.GroupVersionKind.Kind == "ControllerRegistration":
					// One registration may serve a kind, and the garden has this very one.
					Expect(owner.replace(ctx, document.JSON).err).To(Succeed())
				case document.Name == "splunk-token": // The Shoot that follows refers to it.
					owner.eventuallyCreate(ctx, document.JSON)
				default:
					Eventually(func() error { return owner.try(ctx, renamed(document.JSON)).err }).Should(Succeed(), document.String())
				}
				kinds = append(kinds, document.GroupVersionKind.Kind)
			}
		}
		Expect(kinds).To(ContainElements("CloudProfile", "Secret", "CredentialsBinding", "ControllerDeployment", "ControllerRegistration", "Shoot", "Shoot", "Shoot"))
	})
})

var secretBinding = fixture.FromYAML(`{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding, metadata: {name: metal, namespace: garden-dev},
  provider: {type: metal}, secretRef: {name: metal}}`)
