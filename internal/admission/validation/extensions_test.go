package validation_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

const extensionConfig = "spec.extensions[0].providerConfig"

func extension(extensionType, config string) string {
	return fmt.Sprintf("/spec/extensions = [{type: %s, providerConfig: %s}]", extensionType, config)
}

var _ = Describe("A Shoot's extensions are validated:", func() {
	audit := func(config string) string { return extension("metal-audit", config) }

	DescribeTable("metal-audit with", expectOfNewShoot,
		entry("no workers", nil, append(workerless, audit("{outputs: [{type: stdout}]}"))...),
		entry("a plain receiver", nil, audit(`{webhookMode: blocking, replicas: 10, outputs: [{type: https, url: "https://a.example.com:8443/in"}]}`)),
		entry("mistakes while it is disabled", nil, "/spec/extensions = [{type: metal-audit, disabled: true, providerConfig: {replicas: 0}}]"),
		entry("no configuration", under(extensionConfig, "outputs"), "/spec/extensions = [{type: metal-audit}]"),
		entry("a bad mode, count and field", under(extensionConfig, "webhookMode replicas outputs[0].type output"),
			audit("{webhookMode: strict, replicas: 0, output: x, outputs: [{type: kafka}]}")),
		entry("URLs that are plain, empty or hold credentials", under(extensionConfig, "outputs[0].url outputs[1].url outputs[2].url"), audit(
			`{outputs: [{type: https, url: "http://a.example.com"}, {name: b, type: https}, {name: c, type: https, url: "https://u:p@a.example.com"}]}`)),
		entry("resources that the Shoot does not list", under(extensionConfig, "outputs[0].tokenResourceName outputs[0].caResourceName"),
			audit(`{outputs: [{type: splunk, url: "https://a.example.com", caResourceName: x}]}`)),
		entry("settings of other types, and a name twice", under(extensionConfig, "outputs[0] outputs[0].index outputs[1].name outputs[1].type"),
			audit(`{outputs: [{type: stdout, url: "https://a.example.com", index: i}, {type: stdout}]}`)),
		entry("nine outputs", under(extensionConfig, "outputs"), audit("{outputs: ["+strings.Repeat("{type: stdout}, ", 9)+"]}")),
	)

	It("a ConfigMap can hold a CA, but not a token", func() {
		m := exampleShoot.With("/spec/resources = [{name: c, resourceRef: {apiVersion: v1, kind: ConfigMap, name: c}}]",
			audit(`{outputs: [{type: https, url: "https://a.example.com", caResourceName: c}]}`))
		expectRefused(checkNew(m, profile), nil)
		expectRefused(checkNew(m.With("/spec/extensions/0/providerConfig/outputs/0/tokenResourceName = c"), profile), under(extensionConfig, "outputs[0].tokenResourceName"))
	})

	It("metal-audit gets a warning without a policy, and is refused beside audit", func() {
		m := exampleShoot.With(audit("{outputs: [{type: stdout}]}"))
		Expect(warnedFields(checkNew(m, profile))).To(ConsistOf("spec.kubernetes.kubeAPIServer.auditConfig.auditPolicy"))
		Expect(checkNew(m.With("/spec/kubernetes/kubeAPIServer/auditConfig/auditPolicy/configMapRef/name = policy"), profile).Warnings).To(BeEmpty())
		Expect(checkNew(m.With("/spec/extensions/- = {type: audit}"), profile).Errors).To(ConsistOf(MatchError(ContainSubstring("one audit webhook"))))
	})

	DescribeTable("an extension gets a warning until the storage that it replaces is disabled:", func(extensionType, gate string) {
		m := exampleShoot.With("/spec/extensions = [{type: " + extensionType + "}]")
		Expect(checkNew(m, profile).Warnings).To(ConsistOf(And(HaveField("Field", controlPlane+".featureGates."+gate), HaveField("Message", ContainSubstring(extensionType)))))
		Expect(checkNew(m.With(fixture.ControlPlane+"/featureGates/"+gate+" = true"), profile)).To(BeZero())
	},
		Entry(nil, "csi-driver-lvm", "disableCsiLvm"),
		Entry(nil, "duros", "disableDuros"),
	)

	list := func(entries string) string { return extension("metal-environments", "{environments: ["+entries+"]}") }
	one := func(fields string) string { return list("{app: a, name: b, " + fields + "}") }
	many := func(count int) string {
		var entries strings.Builder
		for i := range count {
			fmt.Fprintf(&entries, "{app: a, name: n%d, adminGroups: [%s]}, ", i, strings.Repeat("g", 200))
		}
		return list(entries.String())
	}
	It("an edit that deletes a namespace gets a warning", func() {
		shoot := exampleShoot.With(list("{app: a, name: kept}, {app: a, name: gone, deletionPolicy: Delete}"))
		Expect(checkEdit(shoot, profile, list("{app: a, name: gone, deletionPolicy: Delete}")).Warnings).To(BeEmpty())
		Expect(checkEdit(shoot, profile, "/spec/extensions/0/disabled = true").Warnings).To(ConsistOf(HaveField("Message", HaveSuffix("the namespaces a-gone"))))
	})

	It("an edit that ends a pipeline's tokens gets a warning", func() {
		withAdmins := func(groups string) string {
			return one("pipelineServiceAccounts: [{name: ci}], adminGroups: " + groups)
		}
		shoot := exampleShoot.With(withAdmins("[a, b]"))
		Expect(checkEdit(shoot, profile, withAdmins("[c, b, a]")).Warnings).To(BeEmpty())
		Expect(checkEdit(shoot, profile, withAdmins("[a]")).Warnings).To(ConsistOf(HaveField("Message", HaveSuffix("pipeline accounts in a-b"))))
	})
	It("an exposure that needs no allowance gets a warning", func() {
		Expect(checkEdit(exampleShoot, profile, one("allowedExposure: [NodePort]")).Warnings).To(ConsistOf(HaveField("Message", ContainSubstring("is not confined"))))
	})

	const first, forbidden = extensionConfig + ".environments[0]", fixture.ControlPlane + "/networkAccessType = forbidden"

	DescribeTable("metal-environments with", expectOfNewShoot,
		entry("none", nil, "/spec/extensions = [{type: metal-environments}]"),
		entry("500", nil, many(500)),
		entry("501", under(extensionConfig, "environments"), many(501)),
		entry("two that share a namespace", under(extensionConfig, "environments[1].name"), list("{app: a-b, name: c}, {app: a, name: b-c}")),
		entry("reserved names", under(extensionConfig, "environments[0].name environments[1].name environments[2].name"),
			list("{app: kube, name: system}, {app: metallb, name: system}, {app: gardener-x, name: z}")),
		entry("a name of 64 characters", under(first, "name"), list("{app: "+strings.Repeat("a", 62)+", name: b}")),
		entry("names that are none", under(first, "app name"), list("{app: Shop}")),
		entry("bad groups", under(first, "adminGroups[0] adminGroups[2] readerGroups[0] readerGroups[1]"),
			one(`adminGroups: ["system:authenticated", x, x], readerGroups: ["", "a\n"]`)),
		entry("unknown choices, and the account of every pod", under(first, "podSecurity deletionPolicy pipelineServiceAccounts[0].name"),
			one("podSecurity: open, deletionPolicy: delete, pipelineServiceAccounts: [{name: default}]")),
		entry("rules that admit nothing", under(first, "egress[0].ports egress[1].cidrs"), one("egress: [{cidrs: [192.0.2.0/24]}, {ports: [{port: 1}]}]")),
		entry("what the firewall cannot render", under(first+".egress[0]", "cidrs[0] cidrs[1] cidrs[2] ports[0].protocol ports[1].port ports[2].endPort"),
			one(`egress: [{cidrs: ["2001:db8::/64", 192.0.2.1, 192.0.2.1/24], ports: [{port: 1, protocol: SCTP}, {port: 0}, {port: 9, endPort: 8}]}]`)),
		entry("any network in a baseline shoot", nil, one("egress: [{cidrs: [0.0.0.0/0], ports: [{port: 1, endPort: 65535, protocol: UDP}]}]")),
		entry("networks beyond a forbidden shoot's", under(first+".egress[0]", "cidrs[1] cidrs[2]"), forbidden,
			one("egress: [{cidrs: [192.0.2.128/25, 192.0.2.0/23, 203.0.113.0/24], ports: [{port: 1}]}]")),
		entry("bad aliases", under(first, "aliases[0].host aliases[1].name aliases[2].name aliases[2].host"),
			one(`aliases: [{name: a, host: 192.0.2.1}, {name: a, host: a.example.com.}, {name: 1a, host: "https://a"}]`)),
		entry("quantities that would take hours to read", under(first+".limits.max", "cpu memory"), one(`limits: {max: {cpu: "1e-999999999", memory: "1E999999999"}}`)),
		entry("a quota", nil, one("quota: {pods: 0, requests.cpu: 500m, limits.memory: 1.1Gi, count/jobs.batch: 3, requests.hugepages-2Mi: 1Gi, a.storageclass.storage.k8s.io/requests.storage: 1Ti}")),
		entry("a quota that no ResourceQuota can have", under(first, "quota[count/] quota[count/jobs.batch] quota[cpu] quota[pod] quota[pods]"),
			one("quota: {count/: 1, count/jobs.batch: 500m, cpu: -1, pod: 1, pods: 1.5}")),
		entry("a quota that would take hours to read", under(first, "quota.cpu"), one(`quota: {cpu: "1e999999999"}`)),
		entry("a bad default quota", under(extensionConfig, "defaultQuota[pod]"), extension("metal-environments", "{defaultQuota: {pod: 1}}")),
		entry("bad exposures", under(first, "allowedExposure[1] allowedExposure[2] allowedExposure[3]"),
			one(`egress: [{cidrs: [192.0.2.0/24], ports: [{port: 1}]}], allowedExposure: [NodePort, NodePort, Ingress, ""]`)),
		entry("bad names of bindings", under(first, "allowedRoleBindings[1] allowedRoleBindings[2] allowedRoleBindings[3]"),
			one(`allowedRoleBindings: ["team:audit", "team:audit", a/b, environment-admins]`)),
		entry("limits that no LimitRange can have", under(first+".limits", "defaultRequest[cpu] default[memory] max[pods]"),
			one("limits: {defaultRequest: {cpu: 2}, default: {memory: -1}, max: {cpu: 1, pods: 1}}")),
	)
})
