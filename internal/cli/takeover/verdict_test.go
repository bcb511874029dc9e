package takeover_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/takeover"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/incumbent/manifests"
)

const (
	inShoot      = "/spec/shoot"
	firewallSpec = "/spec/template/spec"
	keepHash     = "cluster.metal-stack.io/keep-worker-hash"
	useHash      = "cluster.metal-stack.io/use-worker-hash-default"
)

func withEarlierHash(s *manifests.SeedShoot) { s.UseEarlierHash() }

// onOldHash is a pool that has not rolled since Gardener changed its formula.
func onOldHash() edit {
	return all(withEarlierHash, reconciledBy("v1.138.3"), with("Worker", "/spec/pools/0/nodeAgentSecretName"))
}

func reconciledBy(gardener string) edit {
	return with("Cluster", inShoot+"/status/gardener/version = "+gardener)
}

func annotated(annotations map[string]string) edit {
	return with("Cluster", inShoot+"/metadata/annotations = "+string(fixture.Raw(annotations).Raw))
}

func lastOperation(kind, state string) edit {
	return with("Cluster", inShoot+"/status/lastOperation = {type: "+kind+", state: "+state+"}")
}

func hibernated() edit {
	return all(with("Cluster", inShoot+"/spec/hibernation/enabled = true"), with("MachineDeployment", "/spec/replicas = 0"), without("DNSRecord"))
}

func verdictOn(ctx context.Context, config *configv1alpha1.ControllerConfiguration, edits ...edit) takeover.Verdict {
	GinkgoHelper()
	result, err := takeover.Check(ctx, seedWith(newShoot(edits...)), config)
	Expect(err).NotTo(HaveOccurred())
	Expect(string(fixture.Raw(result).Raw)).NotTo(ContainSubstring(token))
	Expect(result.Shoots).To(HaveLen(1))
	return result.Shoots[0]
}

func saying(effect takeover.Effect, subject, pattern string) OmegaMatcher {
	return And(HaveField("Effect", effect), HaveField("Subject", HavePrefix(subject)), HaveField("Message", MatchRegexp(pattern)))
}

var _ = Describe("A shoot", func() {
	DescribeTable("passes without a remark", func(ctx SpecContext, change edit) {
		Expect(verdictOn(ctx, nil, change)).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty()), HaveField("Command", BeEmpty())))
	},
		Entry("as the incumbent leaves it", all()),
		Entry("when hibernated", hibernated()),
		Entry("with an earlier hash that is pinned", all(withEarlierHash, annotated(map[string]string{keepHash: ""}))),
		Entry("with the firewall's networks in another order", with("FirewallDeployment", firewallSpec+"/networks = [nodes, partition-storage, internet]")),
		Entry("without a class to name the node network", without("MachineClass")),
		Entry("with other node labels and template annotations", with("MachineDeployment",
			"/spec/template/metadata/annotations = {restartedAt: monday}", "/spec/template/spec/nodeTemplate/metadata/labels = {a: b}")),
		Entry("with a removed field", with("Cluster", inShoot+fixture.Firewall+"/removed = true")),
		Entry("after a finished migration", lastOperation("Restore", "Succeeded")),
	)

	DescribeTable("gets annotations that end its finding, with", func(ctx SpecContext, change edit, effect takeover.Effect, pattern, hash string) {
		verdict := verdictOn(ctx, nil, change)
		Expect(verdict.Findings).To(ConsistOf(saying(effect, "pool default", pattern+".*; the annotations prevent that")))
		Expect(verdict.Annotations).To(Equal(map[string]string{keepHash: "true", useHash: hash}))
		Expect(verdictOn(ctx, nil, change, annotated(verdict.Annotations)).Findings).To(BeEmpty())
	},
		Entry("an earlier hash", withEarlierHash, takeover.Rolls, `class from \S+-1a2b3 to \S+-bf1c6, which replaces 2 machines`, "1a2b3"),
		Entry("a stated hash but no pin", all(withEarlierHash, annotated(map[string]string{useHash: "fffff"})), takeover.Rolls, "class from", "1a2b3"),
		Entry("a pin on the wrong hash", annotated(map[string]string{keepHash: "", useHash: "fffff"}), takeover.Fails, `runs with hash "bf1c6"`, "bf1c6"),
		Entry("the old hash", onOldHash(), takeover.Fails, "old hash.*upgrade to Gardener 1.146 rolls it", "1a2b3"),
		Entry("the old hash while hibernated", all(hibernated(), onOldHash()), takeover.Fails, "old hash", "1a2b3"),
		Entry("the old hash and a wrong pin", all(onOldHash(), annotated(map[string]string{keepHash: "", useHash: "fffff"})), takeover.Fails, `runs with hash "1a2b3"`, "1a2b3"),
		Entry("an in-place pool of another hash", with("Worker", "/spec/pools/0/updateStrategy = AutoInPlaceUpdate", "/spec/pools/0/kubernetesVersion = 1.34.3"),
			takeover.Rolls, "class from", "bf1c6"),
	)

	DescribeTable("has a finding that no annotation ends, with", func(ctx SpecContext, change edit, effect takeover.Effect, subject, pattern string) {
		Expect(verdictOn(ctx, nil, change)).To(And(HaveField("Findings", ConsistOf(saying(effect, subject, pattern))), HaveField("Command", BeEmpty())))
	},
		Entry("a further label in the template", with("MachineDeployment", "/spec/template/metadata/labels/team = a"), takeover.Rolls, "pool default", "template labels.*no annotation"),
		Entry("an API group in the template", with("MachineDeployment", "/spec/template/spec/class/apiGroup = machine.sapcloud.io"), takeover.Rolls, "pool default", "apiGroup"),
		Entry("a class that is named otherwise", with("MachineDeployment", "/spec/template/spec/class/name = by-hand"), takeover.Rolls, "pool default", "no annotation"),
		Entry("more replicas than the maximum", with("MachineDeployment", "/spec/replicas = 5"), takeover.Deletes, "pool default", "5 replicas and the maximum 3"),
		Entry("a MachineDeployment without a pool", with("Worker", "/spec/pools/0/name = renamed"), takeover.Deletes, "MachineDeployment", "free its 2 machines"),
		Entry("another firewall size", with("FirewallDeployment", firewallSpec+"/size = small"), takeover.Rolls, "firewall", "^size from small to n1-medium-x86;"),
		Entry("a newer patch that the incumbent ignored", with("Cluster", inShoot+fixture.Firewall+"/image = firewall-ubuntu-3.0.20261201"),
			takeover.Rolls, "firewall", "^image from firewall-ubuntu-3.0.20260901 to firewall-ubuntu-3.0.20261201;"),
		Entry("another firewall network, also when hibernated", all(hibernated(), with("FirewallDeployment", firewallSpec+"/networks/0 = dmz")), takeover.Rolls, "firewall", "^networks from"),
		Entry("two firewall replicas", with("FirewallDeployment", "/spec/replicas = 2"), takeover.Deletes, "firewall", "free all but 1"),
		Entry("a firewall in another project", with("FirewallDeployment", firewallSpec+"/project = other"), takeover.Fails, "firewall", "cannot change"),
		Entry("nodes but no FirewallDeployment", without("FirewallDeployment"), takeover.Rolls, "firewall", "adopt"),
		Entry("an unknown firewall-controller", with("Cluster", inShoot+fixture.Firewall+"/controllerVersion = v9"), takeover.Fails, "firewall", "controllerVersion"),
		Entry("a Shoot that does not decode", with("Cluster", inShoot+fixture.Firewall+"/networks = internet"), takeover.Fails, "Shoot", "firewall.networks: must be a list"),
		Entry("a partition that left the profile", with("Cluster", "/spec/cloudProfile"+fixture.Installation+"/partitions"), takeover.Fails, "Shoot", "partition-a"),
		Entry("an Infrastructure that does not decode", with("Infrastructure", "/spec/providerConfig/projectID = 7"), takeover.Fails, "Infrastructure", "projectID"),
		Entry("a ControlPlane that does not decode", with("ControlPlane", "/spec/providerConfig/featureGates = []"), takeover.Fails, "ControlPlane", "featureGates"),
		Entry("a Worker status that does not decode", with("Worker", "/status/providerStatus = {machineImages: 7}"), takeover.Fails, "Worker", "machineImages"),
		Entry("no node CIDR", with("Infrastructure", "/status/nodesCIDR"), takeover.Fails, "node network", "no node CIDR"),
		Entry("a default external network that the firewall lacks", with("ControlPlane", "/spec/providerConfig/cloudControllerManager/defaultExternalNetwork = dmz"),
			takeover.Fails, "ControlPlane", "cloudControllerManager.defaultExternalNetwork"),
		Entry("a device pattern outside /dev", with("ControlPlane", "/spec/providerConfig/csiLvm/devicePattern = /etc/*"), takeover.Fails, "ControlPlane", "csiLvm.devicePattern"),
		Entry("no domain", with("Cluster", inShoot+"/spec/dns"), takeover.Fails, "ControlPlane", "spec.dns.domain"),
		Entry("an API server outside its allowed networks", with("DNSRecord", "/spec/values = [203.0.113.1]"), takeover.Fails, "ControlPlane", "203.0.113.1"),
		Entry("a time server outside its allowed networks, also when hibernated", all(hibernated(), with("Cluster", "/spec/cloudProfile"+fixture.Isolation+"/ntpServers = [203.0.113.1]")),
			takeover.Fails, "ControlPlane", "allow-to-ntp"),
		Entry("a CRD that we lack", with("ManagedResource", "/status/resources/0/name = addresspools.metallb.io"), takeover.Deletes, "CRD addresspools.metallb.io", "all its resources"),
		Entry("no Cluster", without("Cluster"), takeover.Fails, "Cluster", "missing"),
		Entry("a Cluster that does not decode", with("Cluster", inShoot+"/spec/region = []", inShoot+"/metadata/annotations/secret = "+token), takeover.Fails, "Cluster", "region"),
		Entry("a migration under way", lastOperation("Migrate", "Succeeded"), takeover.Rolls, "Shoot", "migration"),
		Entry("a restore under way", lastOperation("Restore", "Error"), takeover.Rolls, "Shoot", "migration"),
	)

	DescribeTable("passes with a warning", func(ctx SpecContext, change edit, subject, pattern string) {
		Expect(verdictOn(ctx, nil, change)).To(And(HaveField("Findings", BeEmpty()), HaveField("Warnings", ContainElement(saying("", subject, pattern)))))
	},
		Entry("when hibernated with an earlier hash", all(hibernated(), withEarlierHash), "pool default", "no machine to replace"),
		Entry("with a layout that the incumbent ignored", with("Worker", "/spec/pools/0/providerConfig = {filesystemLayout: raid1}"), "pool default", `"raid1" is ignored so far`),
		Entry("with such a layout and an earlier hash that is pinned",
			all(withEarlierHash, annotated(map[string]string{keepHash: ""}), with("Worker", "/spec/pools/0/providerConfig = {filesystemLayout: raid1}")), "pool default", `"raid1" is ignored so far`),
		Entry("with a providerConfig that does not decode", with("Worker", "/spec/pools/0/providerConfig = {placement: 7}"), "pool default", "ignore.*placement"),
		Entry("on an older Gardener", reconciledBy("v1.138.3"), "Gardener", "v1.138.3 is untested"),
		Entry("on a newer Gardener", reconciledBy("v1.999.0"), "Gardener", "v1.999.0 is untested"),
		Entry("on a Kubernetes that only an older Gardener has", with("Cluster", inShoot+"/spec/kubernetes/version = 1.32.9"), "Shoot", "Kubernetes 1.32.9 is untested"),
		Entry("with the old hash pinned", all(onOldHash(), annotated(map[string]string{keepHash: ""})), "pool default", "old hash.*keep the shoot pinned"),
		Entry("when it has only a Cluster", without("Infrastructure", "ControlPlane", "Worker", "FirewallDeployment", "MachineDeployment"), "Infrastructure", "does not exist yet"),
		Entry("before its firewall exists", without("FirewallDeployment", "MachineDeployment", "MachineClass"), "firewall", "allocate one"),
		Entry("with a new pool", without("MachineDeployment"), "pool default", "allocate 2 machines"),
		Entry("during a roll", with("MachineDeployment", "/status = {replicas: 3, updatedReplicas: 1}"), "pool default", "roll is under way"),
		Entry("when Gardener's flow has failed before the Worker", lastOperation("Reconcile", "Error"), "Shoot", "has not reached the Worker"),
		Entry("with an edit that Gardener has not begun", with("Cluster", inShoot+"/metadata/generation = 2"), "Shoot", "has not reached the Worker"),
		Entry("after a failed operation", with("Worker", "/status/lastOperation/state = Error"), "Worker", "at once"),
		Entry("while it is being deleted, whatever its pools", all(withEarlierHash, with("Cluster", inShoot+`/metadata/deletionTimestamp = "2026-01-01T00:00:00Z"`)), "Shoot", "being deleted"),
		Entry("with a state that does not decode", with("Infrastructure", "/status/state/firewalls = ['spec: "+token+"']"), "Infrastructure", `firewalls\[0\]`),
		Entry("with a leftover status that does not decode", with("Infrastructure", "/status/providerStatus = {firewall: 7}"), "Infrastructure", "providerStatus"),
	)

	Describe("with the provider's configuration", func() {
		withDuros := func(s *manifests.SeedShoot) {
			s.Manifests["Duros"] = fixture.FromYAML("{apiVersion: storage.metal-stack.io/v1, kind: Duros, metadata: {name: shoot-default-storage, namespace: " + s.Namespace + "}, spec: {}}")
		}
		offering := func(endpoint string) *configv1alpha1.ControllerConfiguration {
			config := &configv1alpha1.ControllerConfiguration{}
			config.Storage.Duros = configv1alpha1.DurosConfiguration{Enabled: true, PartitionConfig: map[string]configv1alpha1.DurosPartitionConfiguration{
				"partition-a": {Endpoints: []string{endpoint}, StorageClasses: []configv1alpha1.DurosStorageClass{{Name: "gold"}}},
			}}
			return config
		}

		It("must keep its Duros, within its allowed networks", func(ctx SpecContext) {
			Expect(verdictOn(ctx, nil, withDuros).Warnings).To(ConsistOf(saying("", "Duros", "--config-file")))
			Expect(verdictOn(ctx, offering("198.51.100.10:4420"), withDuros).Findings).To(BeEmpty())
			Expect(verdictOn(ctx, offering("203.0.113.1:4420"), withDuros).Findings).To(ConsistOf(saying(takeover.Fails, "ControlPlane", "allow-to-storage")))
			Expect(verdictOn(ctx, &configv1alpha1.ControllerConfiguration{}, withDuros).Findings).To(ConsistOf(saying(takeover.Deletes, "Duros", "no class")))
		})

		It("warns of another image", func(ctx SpecContext) {
			config := &configv1alpha1.ControllerConfiguration{}
			Expect(verdictOn(ctx, config).Warnings).To(BeEmpty())
			config.MachineImages = []metalv1alpha1.MachineImage{{Name: "debian", Version: "12.0.20260901", Image: "debian-12"}}
			Expect(verdictOn(ctx, config).Warnings).To(ConsistOf(saying("", "pool default", "debian-12 instead of debian-12.0.20260901")))
		})
	})
})
