package decoding_test

import (
	"strings"
	"testing"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

var _ = Describe("Inspect", func() {
	inspect := func(spec string) (profile gardencorev1beta1.CloudProfile, problems []string) {
		problems = texts(decoding.Inspect(readOne("spec: {"+spec+"}").JSON, &profile))
		return profile, problems
	}

	It("fills in all that fits, names all else, and leaves embedded objects raw", func() {
		profile, problems := inspect("regions: [{name: 1}, {name: a, title: b}], type: [], providerConfig: {anything: 1}")
		Expect(problems).To(HaveExactElements(HavePrefix("spec.regions[0].name: "), "spec.type: must be a string", `unknown field "spec.regions[1].title"`))
		Expect(profile.Spec.Regions).To(Equal([]gardencorev1beta1.Region{{}, {Name: "a"}}))
		Expect(profile.Spec.ProviderConfig.Raw).To(MatchJSON(`{"anything": 1}`))
	})

	DescribeTable("names the field of",
		func(spec, problem string) {
			_, problems := inspect(spec)
			Expect(problems).To(HaveExactElements(HavePrefix(problem)))
		},
		Entry("a name in the wrong case", "Type: 1", `unknown field "spec.Type"`),
		Entry("a number for a string", "machineImages: [{versions: [{version: '22.4'}, {version: 24.4}]}]",
			"spec.machineImages[0].versions[1].version: must be a string, not a number; put quotes around it"),
		Entry("a boolean for a string", "regions: [{labels: {a/0: no}}]", "spec.regions[0].labels.a/0: must be a string, not true or false; put quotes around it"),
		Entry("a string for a boolean", "machineTypes: [{usable: 'true'}]", "spec.machineTypes[0].usable: must be true or false, not a string"),
		Entry("a fraction for a whole number", "limits: {maxNodesTotal: 1.5}", "spec.limits.maxNodesTotal: must be a whole number (int32)"),
		Entry("an object for a list", "regions: {name: a}", "spec.regions: must be a list"),
		Entry("a list for an object", "kubernetes: [a]", "spec.kubernetes: must be an object"),
		Entry("a bad time", "kubernetes: {versions: [{expirationDate: 2030-01-31}]}", "spec.kubernetes.versions[0].expirationDate: must be a time such as"),
		Entry("a bad quantity", "machineTypes: [{memory: 32GB}]", "spec.machineTypes[0].memory: quantities must match"),
		Entry("a huge quantity", "machineTypes: [{memory: 1e2000000000}]", "spec.machineTypes[0].memory: must be a quantity"),
		Entry("a tiny quantity behind a pointer", "machineTypes: [{storage: {size: '1e-2000000000'}}]", "spec.machineTypes[0].storage.size: must be a quantity"),
		Entry("a long quantity", "machineTypes: [{cpu: '"+strings.Repeat("9", 100)+"'}]", "spec.machineTypes[0].cpu: must be a quantity"),
	)

	It("goes on after a bad duration, and leaves it unset", func() {
		var into struct {
			A metav1.Duration
			B *metav1.Duration
			C string
		}
		Expect(decoding.KnownFields([]byte(`{"A": "often", "B": "9999999999h", "C": "kept"}`), &into)).To(HaveExactElements(HaveField("Field", "A"), HaveField("Field", "B")))
		Expect(into.B).To(BeNil())
		Expect(into.C).To(Equal("kept"))
	})

	It("bounds a quantity in a map, also when it decodes leniently", func() {
		Expect(decoding.Leniently([]byte(`{"spec": {"hard": {"cpu": 1e-2000000000}}, "other": 1}`), &corev1.ResourceQuota{})).To(
			MatchError(HavePrefix("spec.hard.cpu: must be a quantity")))
	})

	It("gives up after 100 type errors, and parses no quantity behind them", func() {
		_, problems := inspect("machineTypes: [" + strings.Repeat("{name: 1},", 500) + "{cpu: '1e-2000000000'}]")
		Expect(problems).To(HaveLen(101))
		Expect(problems[100]).To(Equal("more than 100 values have the wrong type"))
	})

	It("does not decode again for each type error", func() {
		allocations := func(typeErrors int) float64 {
			data := []byte(`{"spec": {"regions": [` + strings.Repeat(`{"name": "a"},`, 2000) + strings.Repeat("1,", typeErrors) + "{}]}}")
			return testing.AllocsPerRun(1, func() { decoding.Inspect(data, &gardencorev1beta1.CloudProfile{}) })
		}
		Expect(allocations(100)).To(BeNumerically("<", 5*allocations(1)))
	})

	It("names JSON that is not valid, or no object", func() {
		Expect(decoding.Inspect([]byte(`{"data":`), &corev1.Secret{})).To(ConsistOf(HaveField("Lost", true)))
		Expect(decoding.Inspect([]byte(` [1] `), &corev1.Secret{})).To(ConsistOf(decoding.Problem{Message: "must be an object", Lost: true}))
	})

	DescribeTable("keeps a Secret's value out of the problem with",
		func(content, problem string) {
			Expect(texts(decoding.Inspect(readOne(content).JSON, &corev1.Secret{}))).To(ConsistOf(And(HavePrefix(problem), Not(ContainSubstring("31337")))))
		},
		Entry("bad base64", "data: {key: not-31337}", "data.key: must be base64"),
		Entry("a number in data", "data: {key: 31337}", "data.key: must be base64"),
		Entry("a number among bytes", "data: {key: [31337]}", "data.key[0]: must be a whole number"),
		Entry("a number in stringData", "stringData: {key: 31337}", "stringData.key: must be a string"),
		Entry("a misplaced key", "key: s31337", `unknown field "key"`),
	)
})
