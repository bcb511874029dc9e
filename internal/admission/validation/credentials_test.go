package validation_test

import (
	"fmt"
	"slices"
	"strings"

	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// secretWith applies changes to a Secret's data in turn. Each is a map in YAML.
func secretWith(changes ...string) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	for _, change := range changes {
		for key, value := range *fakegarden.Decode[map[string]string](fixture.FromYAML(change)) {
			secret.Data[key] = []byte(value)
		}
	}
	return secret
}

var _ = Describe("Credentials", func() {
	_, binding := fixture.PlainCredentials()
	referenceOf := func(m fixture.Manifest) (validation.Reference, validation.Report) {
		return validation.CredentialsBindingReference(fakegarden.Decode[securityv1alpha1.CredentialsBinding](m))
	}

	DescribeTable("are validated in a new Secret and in its binding, with", func(data, field string) {
		expectRefused(validation.CheckSecret(secretWith(data), nil), strings.Fields(field))
		reference, _ := referenceOf(binding)
		expectRefused(reference.Check(secretWith(data)), slices.Repeat([]string{"credentialsRef"}, len(strings.Fields(field))))
	},
		Entry("an HMAC key among others", `{metalAPIHMac: key, metalAPIKey: "", other: x}`, ""),
		Entry("a line break after the key", `{metalAPIHMac: "key\n"}`, ""),
		Entry("no key", "{other: x}", "data[metalAPIHMac]"),
		Entry("both keys", "{metalAPIHMac: key, metalAPIKey: token}", "data[metalAPIKey]"),
		Entry("only a token", "{metalAPIKey: token}", "data[metalAPIKey]"),
	)

	DescribeTable("are validated in an update only if it changes them, and are never quoted:", func(stored, change, field string) {
		report := validation.CheckSecret(secretWith(stored, change), secretWith(stored))
		expectRefused(report, strings.Fields(field))
		Expect(fmt.Sprint(report.Errors, report.Warnings)).NotTo(ContainSubstring("31337"))
	},
		Entry("a new key", "{metalAPIHMac: old}", "{metalAPIHMac: s31337}", ""),
		Entry("an emptied key", "{metalAPIHMac: s31337}", `{metalAPIHMac: ""}`, "data[metalAPIHMac]"),
		Entry("a token in place of a key", "{metalAPIHMac: old}", `{metalAPIHMac: "", metalAPIKey: s31337}`, "data[metalAPIKey]"),
		Entry("a new token in place of an old one", "{metalAPIKey: old}", "{metalAPIKey: s31337}", ""),
		Entry("a key in place of a token", "{metalAPIKey: old}", `{metalAPIHMac: s31337, metalAPIKey: ""}`, ""),
		Entry("another key beside invalid ones", "{metalAPIHMac: a, metalAPIKey: b}", "{other: s31337}", ""),
	)

	It("must be in a Secret that exists", func() {
		reference, _ := referenceOf(binding)
		expectRefused(reference.Check(nil), []string{"credentialsRef"})
	})

	DescribeTable("may be named as", func(apiVersion, kind, field string) {
		_, report := referenceOf(binding.With("/credentialsRef/apiVersion = "+apiVersion, "/credentialsRef/kind = "+kind))
		expectRefused(report, strings.Fields(field))
	},
		Entry("a Secret", "v1", "Secret", ""),
		Entry("an InternalSecret", "core.gardener.cloud/v1beta1", "InternalSecret", ""),
		Entry("no InternalSecret of another group", "v1", "InternalSecret", "credentialsRef.apiVersion"),
		Entry("no WorkloadIdentity", "security.gardener.cloud/v1alpha1", "WorkloadIdentity", "credentialsRef.kind"),
	)
})
