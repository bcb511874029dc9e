package validate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func list(item string, count int) string {
	return "[" + strings.Repeat(item+",", count) + "]"
}

var _ = Describe("The limits", func() {
	It("bound the findings of one object", func() {
		Expect(check(profile, shoot.With(fixture.Firewall+"/networks = "+list("''", 5000))).Findings).To(HaveLen(201))
		Expect(check(profile, shoot.With(fixture.Firewall+"/networks = "+list("1", 5000))).Findings).To(HaveLen(101))
		Expect(check(profile, shoot.With(fixture.Firewall+"/networks = "+list("a-long-name", 6000))).Findings).To(ConsistOf(HaveField("Message", ContainSubstring("Too long"))))
	})

	It("bound the findings of all objects", func() {
		result := check(shoot.With("/metadata/name = "+strings.Repeat("x", 1<<18), fixture.Firewall+"/networks = "+list("''", 200)))
		Expect(len(result.Findings)).To(BeNumerically("<", 64))
		Expect(result.Errors).To(ConsistOf("the findings fill more than 16 MiB, so the check ended at <stdin>:2"))
	})

	It("refuse an object of ours that is too large, and skip another provider's", func() {
		foreign := fixture.FromYAML("{apiVersion: core.gardener.cloud/v1beta1, kind: CloudProfile, spec: {type: aws, regions: " + list("{}", 50_000) + "}}")
		result := check(foreign, shoot.With("/spec/provider/workers = "+list("{}", 50_000)))
		Expect(result.Findings).To(ConsistOf(And(HaveField("Kind", "Shoot"), HaveField("Message", HavePrefix("is too large to check")))))
		Expect(result.Skipped).To(Equal(1))
	})

	It("keep a profile with very many versions from Gardener's validation, and say so", func() {
		result := check(profile.With("/spec/kubernetes/versions = " + list("{version: 1.34.3, classification: supported}", 1001)))
		Expect(result.Findings).To(BeEmpty())
		Expect(result.Warnings).To(ConsistOf(HaveField("Message", HavePrefix("has more than 1000 versions"))))
	})

	It("refuse a Shoot with very many pools", func() {
		Expect(fields(check(profile, shoot.With("/spec/provider/workers = "+list("{}", 501))).Findings)).To(ConsistOf("spec.provider.workers"))
	})

	It("hold for all files together", func() {
		dir := GinkgoT().TempDir()
		for i := range 3 {
			Expect(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), []byte(strings.Repeat("[]", 10_000)), 0o600)).To(Succeed())
		}
		result := run("", dir)
		Expect(result.Errors).To(ConsistOf(HavePrefix("the inputs together have more than 15000 objects")))
		Expect(result.ExitCode()).To(Equal(validate.ExitUnusable))
	})

	It("count the list items of the kinds that are checked, and of no others", func() {
		items := `, "spec": ` + strings.Replace(list("0", 150_000), "]", "0]}", 1)
		Expect(run(`{"apiVersion": "v1", "kind": "Secret"`+items, "-").Errors).To(ConsistOf(ContainSubstring("150000 list items")))
		Expect(run(string(profile)+`{"apiVersion": "v1", "kind": "ConfigMap"`+items, "-").ExitCode()).To(Equal(validate.ExitValid))
	})

	DescribeTable("refuse a quantity with which Gardener would compute for ever:", func(edit, field string) {
		Expect(fields(check(profile, shoot.With(edit)).Findings)).To(ConsistOf(field))
	},
		Entry("a huge one", "/spec/kubernetes/kubelet/kubeReserved/cpu = 1e2000000000", "spec.kubernetes.kubelet.kubeReserved.cpu"),
		Entry("one in a provider configuration", "/spec/extensions = [{type: metal-environments, providerConfig: {defaultLimits: {max: {cpu: '1e-2000000000'}}}}]",
			"spec.extensions[0].providerConfig.defaultLimits.max.cpu"),
		Entry("one in a pool's string field", fixture.Pool+"/kubernetes/kubelet/evictionSoft/nodeFSAvailable = '1e2000000000'",
			"spec.provider.workers[0].kubernetes.kubelet.evictionSoft.nodeFSAvailable"),
		Entry("one in a string field", "/spec/kubernetes/kubelet/evictionHard/memoryAvailable = '1e-2000000000'", "spec.kubernetes.kubelet.evictionHard.memoryAvailable"),
	)
})
