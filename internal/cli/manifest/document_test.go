package manifest_test

import (
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

var _ = Describe("Document.Decode", func() {
	const (
		profile = "apiVersion: core.gardener.cloud/v1beta1\nkind: CloudProfile\nmetadata: {name: metal}\nspec:\n  "
		prefix  = "in.yaml:1: CloudProfile metal: "
	)
	decode := func(spec string) error {
		return parseOne(profile + spec).Decode(&gardencorev1beta1.CloudProfile{})
	}

	It("fills the object and leaves embedded ones raw", func() {
		var decoded gardencorev1beta1.CloudProfile
		document := parseOne(profile + "machineImages: [{name: ubuntu, versions: [{version: '24.10'}]}]\n  providerConfig: {anything: 1}")
		Expect(document.Decode(&decoded)).To(Succeed())
		Expect(decoded.Spec.MachineImages[0].Versions[0].Version).To(Equal("24.10"))
		Expect(decoded.Spec.ProviderConfig.Raw).To(MatchJSON(`{"anything": 1}`))
	})

	DescribeTable("names the file, the object and the field of",
		func(spec, problem string) {
			Expect(decode(spec)).To(MatchError(HavePrefix(prefix + problem)))
		},
		Entry("an unknown field", "regions: [{name: a}, {title: b}]", `unknown field "spec.regions[1].title"`),
		Entry("a field in the wrong case", "Type: metal", `unknown field "spec.Type"`),
		Entry("a number for a string", "machineImages: [{versions: [{version: '22.4'}, {version: 24.4}]}]",
			"spec.machineImages[0].versions[1].version: must be a string, not a number; put quotes around it"),
		Entry("a boolean for a string", "regions: [{labels: {country: no}}]",
			"spec.regions[0].labels.country: must be a string, not true or false; put quotes around it"),
		Entry("a string for a boolean", "machineTypes: [{usable: 'true'}]", "spec.machineTypes[0].usable: must be true or false, not a string"),
		Entry("a fraction for a whole number", "limits: {maxNodesTotal: 1.5}", "spec.limits.maxNodesTotal: must be a whole number (int32)"),
		Entry("an object for a list", "regions: {name: a}", "spec.regions: must be a list"),
		Entry("a list for an object", "kubernetes: [a]", "spec.kubernetes: must be an object"),
		Entry("a bad quantity", "machineTypes: [{memory: 32GB}]", "spec.machineTypes[0].memory: quantities must match"),
		Entry("a bad time", "kubernetes: {versions: [{expirationDate: 2030-01-31}]}", "spec.kubernetes.versions[0].expirationDate: must be a time such as"),
	)

	It("lists several problems, but not endlessly", func() {
		err := decode("regions: [" + strings.Repeat("{name: 1},", 50) + "]")
		Expect(err).To(HaveOccurred())
		lines := strings.Split(err.Error(), "\n")
		Expect(lines).To(HaveLen(11))
		Expect(lines[9]).To(HavePrefix(prefix + "spec.regions[9].name:"))
		Expect(lines[10]).To(Equal(prefix + "and more"))
	})

	DescribeTable("keeps a Secret's value out of the error for",
		func(body, hint string) {
			documents, err := parse("apiVersion: v1\nkind: Secret\nmetadata: {name: credentials}\n" + body)
			if err == nil {
				err = documents[0].Decode(&corev1.Secret{})
			}
			Expect(err).To(MatchError(And(ContainSubstring(hint), Not(ContainSubstring("31337")))))
		},
		Entry("bad base64", "data: {key: not-31337}", "Secret credentials: data.key: must be base64"),
		Entry("a number in data", "data: {key: 31337}", "data.key: must be base64"),
		Entry("a number among bytes", "data: {key: [31337]}", "data.key[0]: must be a whole number"),
		Entry("a number in stringData", "stringData: {key: 31337}", "stringData.key: must be a string"),
		Entry("a misplaced key", "key: s31337", `unknown field "key"`),
		Entry("a duplicate key", "stringData: {key: s31337, key: t31337}", "stringData.key: duplicate field"),
		Entry("a leading asterisk", "stringData:\n  key: *s31337", "starts with *"),
		Entry("a leading exclamation mark", "stringData:\n  key: !s31337", "starts with !"),
		Entry("a wrong tag", "stringData:\n  key: !!int s31337", "does not fit its !!tag"),
		Entry("a null key", "stringData:\n  ~: s31337", "null field name"),
		Entry("doubled braces", "stringData:\n  key: {{s31337}}", "must be text"),
		Entry("an open quote", "stringData:\n  key: \"s31337", "not valid YAML"),
	)
})
