package cloudprofile_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/credentials"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("The profile", func() {
	It("is complete, and keeps text that looks like a number", func() {
		addImages(metalsim.Image{ID: fixture.Image, Expires: future}, metalsim.Image{ID: "ubuntu-24.10", Expires: future}, firewallImage(fixture.FirewallImage, "supported", future))
		profile := generate("--name=own", "--region=no")
		Expect(profile.Notes).To(BeEmpty())
		Expect(profile.YAML).To(MatchYAML(`
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: own}
spec:
  type: metal
  kubernetes: {versions: [{version: 1.34.3, classification: supported}]}
  machineImages:
  - name: debian
    updateStrategy: patch
    versions: [{version: 12.0.20260901, classification: supported, expirationDate: "2120-03-01T12:00:00Z", architectures: [amd64], cri: [{name: containerd}]}]
  - name: ubuntu
    updateStrategy: patch
    versions: [{version: "24.10", classification: supported, expirationDate: "2120-03-01T12:00:00Z", architectures: [amd64], cri: [{name: containerd}]}]
  machineTypes: [{name: c1-medium-x86, cpu: "8", gpu: "0", memory: 32Gi, usable: true, architecture: amd64}]
  regions: [{name: "no", zones: [{name: partition-a}]}]
  providerConfig:
    apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1
    kind: CloudProfileConfig
    metalControlPlanes:
      "no":
        endpoint: ` + sim.URL() + `
        firewallImages: [firewall-ubuntu-3.0.20260901]
        firewallControllerVersions: [{version: v2.5.0, classification: supported, url: "https://images.metal-stack.io/firewall-controller/v2.5.0/firewall-controller"}]
        partitions: {partition-a: {firewallTypes: [c1-medium-x86]}}
`))
	})

	It("does not depend on the order of metal-api's lists or of the versions", func() {
		for _, id := range []string{"a", "b", "c", "d"} {
			Expect(sim.AddPartition(metalsim.Partition{ID: id})).To(Succeed())
			addMachine(id, metalsim.Size{ID: id})
			addMachine(fixture.Partition, metalsim.Size{ID: id})
			addImages(metalsim.Image{ID: id + "-1.0.1"}, metalsim.Image{ID: id + "-1.00.1"}, firewallImage(id+"-1.0.2", "supported", future))
		}
		first := generate("--kubernetes-version=1.34.3,1.35.4").Result
		for range 5 {
			Expect(generate("--kubernetes-version=1.35.4,1.34.3").Result).To(Equal(first))
		}
	})

	It("classifies the versions that the flags do not", func() {
		profile := generate("--kubernetes-version=1.34.9,1.34.10,1.34.11=preview,1.33.2,1.33.1=supported", "--firewall-controller-version=v2.9.0=deprecated,v2.10.0",
			"--firewall-controller-url=https://example.com/{version}")
		var versions []string
		for _, version := range profile.Kubernetes.Versions {
			versions = append(versions, version.Version+" "+string(*version.Classification)) //nolint:staticcheck // Its successor needs a feature gate.
		}
		for _, version := range profile.FirewallControllerVersions {
			versions = append(versions, version.URL+" "+string(*version.Classification))
		}
		Expect(versions).To(HaveExactElements("1.34.11 preview", "1.34.10 supported", "1.34.9 deprecated", "1.33.2 deprecated", "1.33.1 supported",
			"https://example.com/v2.10.0 supported", "https://example.com/v2.9.0 deprecated"))
	})
})

var _ = Describe("A wrong call", func() {
	DescribeTable("is refused before metal-api is asked:", func(args, message string) {
		args = strings.ReplaceAll(args, "HOST", strings.TrimPrefix(sim.URL(), "http://"))
		Expect(refusal(strings.Fields(args)...)).To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("s31337")))))
		Expect(sim.Calls()).To(BeEmpty())
	},
		func(args, _ string) string { return args },
		Entry(nil, "--endpoint=", "--endpoint: Required"),
		Entry(nil, "--endpoint=HOST", "http(s)://host"),
		Entry(nil, "--endpoint=http://user:s31337@HOST", "without credentials"),
		Entry(nil, "--endpoint=http://HOST?token=s31337", "without credentials"),
		Entry(nil, "--name=Metal", "--name"),
		Entry(nil, "--region=", "--region"),
		Entry(nil, "--arm64=[", "syntax error"),
		Entry(nil, "--request-timeout=0", "more than zero"),
		Entry(nil, "--kubernetes-version=", "is required"),
		Entry(nil, "--kubernetes-version=1.34", "three numbers"),
		Entry(nil, "--kubernetes-version=v1.34.3", "three numbers"),
		Entry(nil, "--kubernetes-version=1.34.3=", "classification"),
		Entry(nil, "--kubernetes-version=1.34.3,1.34.3=preview", "twice"),
		Entry(nil, "--kubernetes-version=1.34.3=supported,1.34.4=supported", "only one supported"),
		Entry(nil, "--firewall-controller-version=latest", "not a semantic version"),
		Entry(nil, "--firewall-controller-version=v2.5.0=preview", "needs a supported version"),
		Entry(nil, "--firewall-controller-version=v2.5.0,v2.4.0 --firewall-controller-url=https://example.com/one", "{version}"),
		Entry(nil, "--firewall-controller-url=https://user:s31337@example.com", "without credentials"),
	)

	DescribeTable("is refused for naming what metal-api lacks:", func(arg, message string) { Expect(refusal(arg)).To(MatchError(ContainSubstring(message))) },
		func(arg, _ string) string { return arg },
		Entry(nil, "--partition=x", fixture.Partition),
		Entry(nil, "--firewall-type=x", fixture.Size),
		Entry(nil, "--machine-image=x", "debian"),
		Entry(nil, "--arm64=x*", "no size and no image"),
	)
})

var _ = Describe("metal-api", func() {
	DescribeTable("yields no profile if it fails to", func(operation metalsim.Operation) {
		remove := sim.Inject(metalsim.Fault{Operation: operation, Effect: metalsim.Error(http.StatusUnprocessableEntity, "database is down")})
		Expect(refusal()).To(MatchError(ContainSubstring("database is down")))
		remove()
		answer(operation, "[null]")
		Expect(refusal()).To(MatchError(ContainSubstring("incomplete")))
	},
		Entry("list sizes", metalsim.ListSizes), Entry("list images", metalsim.ListImages),
		Entry("list partitions", metalsim.ListPartitions), Entry("count machines", metalsim.PartitionCapacity),
	)

	DescribeTable("yields no profile if it has", func(operation metalsim.Operation, body, message string) {
		answer(operation, body)
		Expect(refusal()).To(MatchError(ContainSubstring(message)))
	},
		Entry("no sizes", metalsim.ListSizes, "[]", "no size"),
		Entry("no machines", metalsim.PartitionCapacity, "null", "no partition with machines"),
		Entry("no machine image", metalsim.ListImages, "[]", "no machine image"),
		Entry("no firewall image", metalsim.ListImages, `[{"id": "debian-12.0.1", "features": ["machine"]}]`, "no firewall image"),
	)

	It("is not waited for without end", func() {
		sim.Inject(metalsim.Fault{Effect: metalsim.Hang()})
		Expect(refusal("--request-timeout=10ms")).To(MatchError(ContainSubstring("deadline exceeded")))
	})
})

var _ = Describe("Credentials", func() {
	type environment map[string]string
	read := func(variables environment) (err error) {
		access, err = credentials.FromEnv(func(name string) string { return variables[name] })
		return err
	}

	DescribeTable("may be", func(variables environment) {
		sim.AddHMACKey(metalsim.AuthTypeView, "view-s31337")
		sim.AddToken("token-s31337", metalsim.RoleNone)
		Expect(read(variables)).To(Succeed())
		Expect(string(generate().YAML)).NotTo(ContainSubstring("s31337"))
	},
		Entry("the admin's key", environment{"METAL_AUTH_HMAC": fixture.HMAC}),
		Entry("a key that can only view", environment{"METAL_AUTH_HMAC": "view-s31337", "METAL_AUTH_HMAC_AUTH_TYPE": "Metal-View"}),
		Entry("a token without a role", environment{"METAL_AUTH_TOKEN": "token-s31337\n"}),
	)

	DescribeTable("are refused, and not quoted, for", func(variables environment) {
		Expect(read(variables)).To(MatchError(And(ContainSubstring("METAL_AUTH_HMAC"), Not(ContainSubstring("s31337")))))
	},
		Entry("none", environment{}),
		Entry("both", environment{"METAL_AUTH_HMAC": "s31337", "METAL_AUTH_TOKEN": "s31337"}),
		Entry("an unknown type", environment{"METAL_AUTH_HMAC": "key", "METAL_AUTH_HMAC_AUTH_TYPE": "s31337"}),
	)

	It("are not quoted when the server repeats them", func() {
		access = metal.Credentials{Token: "s31337"}
		sim.Inject(metalsim.Fault{Effect: metalsim.Error(http.StatusForbidden, "cannot parse s31337")})
		Expect(refusal()).To(MatchError(HaveSuffix("cannot parse <token>")))
	})
})
