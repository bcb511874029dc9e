package admission_test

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

var _ = Describe("Admission and validate agree on", func() {
	audit := func(config string) string { return extension("metal-audit", config) }

	DescribeTable("metal-audit with", func(ctx SpecContext, fields, edits []string) { expectVerdict(ctx, exampleShoot.With(edits...), fields) },
		verdict("no workers", nil, append(workerless, audit("{outputs: [{type: stdout}]}"))...),
		verdict("a plain receiver", nil, audit(`{webhookMode: blocking, replicas: 10, outputs: [{type: https, url: "https://a.example.com:8443/in"}]}`)),
		verdict("mistakes while it is disabled", nil, "/spec/extensions = [{type: metal-audit, disabled: true, providerConfig: {replicas: 0}}]"),
		verdict("no configuration", under(extensionConfig, "outputs"), "/spec/extensions = [{type: metal-audit}]"),
		verdict("a bad mode, count and field", under(extensionConfig, "webhookMode replicas outputs[0].type output"),
			audit("{webhookMode: strict, replicas: 0, output: x, outputs: [{type: kafka}]}")),
		verdict("URLs that are plain, empty or hold credentials", under(extensionConfig, "outputs[0].url outputs[1].url outputs[2].url"), audit(
			`{outputs: [{type: https, url: "http://a.example.com"}, {name: b, type: https}, {name: c, type: https, url: "https://u:p@a.example.com"}]}`)),
		verdict("resources that the Shoot does not list", under(extensionConfig, "outputs[0].tokenResourceName outputs[0].caResourceName"),
			audit(`{outputs: [{type: splunk, url: "https://a.example.com", caResourceName: x}]}`)),
		verdict("settings of other types, and a name twice", under(extensionConfig, "outputs[0] outputs[0].index outputs[1].name outputs[1].type"),
			audit(`{outputs: [{type: stdout, url: "https://a.example.com", index: i}, {type: stdout}]}`)),
		verdict("nine outputs", under(extensionConfig, "outputs"), audit("{outputs: ["+strings.Repeat("{type: stdout}, ", 9)+"]}")),
	)

	It("refusing a ConfigMap as a token, but not as a CA", func(ctx SpecContext) {
		configMap := renamed(fixture.FromYAML("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: garden-dev}}"))
		owner.eventuallyCreate(ctx, configMap)
		m := exampleShoot.With("/spec/resources = [{name: c, resourceRef: {apiVersion: v1, kind: ConfigMap, name: "+nameOf(configMap)+"}}]",
			audit(`{outputs: [{type: https, url: "https://a.example.com", caResourceName: c}]}`))
		Eventually(func() error { return owner.try(ctx, renamed(m)).err }).Should(Succeed())
		expectVerdict(ctx, m.With("/spec/extensions/0/providerConfig/outputs/0/tokenResourceName = c"), under(extensionConfig, "outputs[0].tokenResourceName"))
	})

	It("warning of metal-audit without a policy, and refusing it beside audit", func(ctx SpecContext) {
		m := renamed(exampleShoot.With(audit("{outputs: [{type: stdout}]}")))
		Expect(owner.try(ctx, m).warnings).To(ContainElement(ContainSubstring("default policy logs nothing")))
		Expect(validateManifests(ctx, profile, m).Warnings).To(ContainElement(HaveField("Field", "spec.kubernetes.kubeAPIServer.auditConfig.auditPolicy")))
		Expect(validateManifests(ctx, profile, m.With("/spec/kubernetes/kubeAPIServer/auditConfig/auditPolicy/configMapRef/name = policy")).Warnings).
			NotTo(ContainElement(HaveField("Field", HaveSuffix("auditPolicy"))))
		Expect(validateManifests(ctx, profile, m.With("/spec/extensions/- = {type: audit}")).Findings).To(ConsistOf(HaveField("Message", ContainSubstring("one audit webhook"))))
	})

	list := func(entries string) string { return extension("metal-environments", "{environments: ["+entries+"]}") }
	one := func(fields string) string { return list("{app: a, name: b, " + fields + "}") }
	many := func(count int) string {
		var entries strings.Builder
		for i := range count {
			fmt.Fprintf(&entries, "{app: a, name: n%d, adminGroups: [%s]}, ", i, strings.Repeat("g", 200))
		}
		return list(entries.String())
	}
	It("warning of an edit that deletes a namespace", func(ctx SpecContext) {
		shoot := renamed(exampleShoot).With(list("{app: a, name: kept}, {app: a, name: gone, deletionPolicy: Delete}"))
		owner.eventuallyCreate(ctx, shoot)
		Expect(owner.edit(ctx, shoot, list("{app: a, name: gone, deletionPolicy: Delete}")).warnings).NotTo(ContainElement(ContainSubstring("DELETES")))
		Expect(owner.edit(ctx, shoot, "/spec/extensions/0/disabled = true").warnings).To(ContainElement(HaveSuffix("the namespaces a-gone")))
	})

	const first, forbidden = extensionConfig + ".environments[0]", fixture.ControlPlane + "/networkAccessType = forbidden"

	DescribeTable("metal-environments with", func(ctx SpecContext, fields, edits []string) { expectVerdict(ctx, exampleShoot.With(edits...), fields) },
		verdict("none", nil, "/spec/extensions = [{type: metal-environments}]"),
		verdict("500", nil, many(500)),
		verdict("501", under(extensionConfig, "environments"), many(501)),
		verdict("two that share a namespace", under(extensionConfig, "environments[1].name"), list("{app: a-b, name: c}, {app: a, name: b-c}")),
		verdict("reserved names", under(extensionConfig, "environments[0].name environments[1].name environments[2].name"),
			list("{app: kube, name: system}, {app: metallb, name: system}, {app: gardener-x, name: z}")),
		verdict("a name of 64 characters", under(first, "name"), list("{app: "+strings.Repeat("a", 62)+", name: b}")),
		verdict("names that are none", under(first, "app name"), list("{app: Shop}")),
		verdict("bad groups", under(first, "adminGroups[0] adminGroups[2] readerGroups[0] readerGroups[1]"),
			one(`adminGroups: ["system:authenticated", x, x], readerGroups: ["", "a\n"]`)),
		verdict("unknown choices, and the account of every pod", under(first, "podSecurity deletionPolicy pipelineServiceAccounts[0].name"),
			one("podSecurity: open, deletionPolicy: delete, pipelineServiceAccounts: [{name: default}]")),
		verdict("rules that admit nothing", under(first, "egress[0].ports egress[1].cidrs"), one("egress: [{cidrs: [192.0.2.0/24]}, {ports: [{port: 1}]}]")),
		verdict("what the firewall cannot render", under(first+".egress[0]", "cidrs[0] cidrs[1] cidrs[2] ports[0].protocol ports[1].port ports[2].endPort"),
			one(`egress: [{cidrs: ["2001:db8::/64", 192.0.2.1, 192.0.2.1/24], ports: [{port: 1, protocol: SCTP}, {port: 0}, {port: 9, endPort: 8}]}]`)),
		verdict("any network in a baseline shoot", nil, one("egress: [{cidrs: [0.0.0.0/0], ports: [{port: 1, endPort: 65535, protocol: UDP}]}]")),
		verdict("networks beyond a forbidden shoot's", under(first+".egress[0]", "cidrs[1] cidrs[2]"), forbidden,
			one("egress: [{cidrs: [192.0.2.128/25, 192.0.2.0/23, 203.0.113.0/24], ports: [{port: 1}]}]")),
		verdict("bad aliases", under(first, "aliases[0].host aliases[1].name aliases[2].name aliases[2].host"),
			one(`aliases: [{name: a, host: 192.0.2.1}, {name: a, host: a.example.com.}, {name: 1a, host: "https://a"}]`)),
		verdict("quantities that would take hours to read", under(first+".limits.max", "cpu memory"), one(`limits: {max: {cpu: "1e-999999999", memory: "1E999999999"}}`)),
		verdict("limits that no LimitRange can have", under(first+".limits", "defaultRequest[cpu] default[memory] max[pods]"),
			one("limits: {defaultRequest: {cpu: 2}, default: {memory: -1}, max: {cpu: 1, pods: 1}}")),
	)
})
