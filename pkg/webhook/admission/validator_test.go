package admission_test

import (
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("The validator", func() {
	secret, binding := fixture.PlainCredentials()
	tokenSecret := secret.With("/stringData", "/data/metalAPIKey = dG9rZW4=")

	It("leaves the objects of other providers alone", func() {
		hooks := newWebhooks()
		for _, m := range []fixture.Manifest{exampleShoot.With("/spec/provider/type = aws"), profile.With("/spec/type = aws", "/spec/providerConfig"), binding.With("/provider/type = aws")} {
			Expect(refusedFields(send(hooks.validator, requestFor(m, nil)))).To(BeEmpty())
		}
	})

	It("needs the profile for an edit of the spec, but not for one of the metadata", func() {
		stored, hooks := storedShoot("Succeeded"), newWebhooks()
		Expect(send(hooks.validator, requestFor(stored.With("/metadata/labels/a = b"), stored)).Allowed).To(BeTrue())
		refusal := send(hooks.validator, requestFor(stored.With(fixture.Pool+"/maximum = 9"), stored))
		Expect(refusal).To(And(HaveField("Allowed", false), HaveField("Result.Message", ContainSubstring("reading CloudProfile metal"))))
	})

	It("bounds the number of errors in a reply", func() {
		m := storedShoot("").With(fixture.Firewall + "/networks = [" + strings.Repeat("'', ", 300) + "]")
		response := send(withProfile.validator, requestFor(m, nil))
		Expect(refusedFields(response)).To(HaveLen(201))
		Expect(response.Result.Message).To(ContainSubstring("has 100 more errors"))
	})

	DescribeTable("refuses to remove a partition only if the profile has a shoot in it:", func(reference string, refused bool) {
		shoot := exampleShoot.With("/spec/cloudProfile = "+reference, `/metadata/labels = {provider.extensions.gardener.cloud/metal: "true"}`)
		hooks := newWebhooks(fakegarden.Decode[gardencorev1beta1.Shoot](shoot), fakegarden.Decode[gardencorev1beta1.NamespacedCloudProfile](fakegarden.NamespacedProfile()))
		response := send(hooks.validator, requestFor(profile.With(fixture.Installation+"/partitions/partition-a", fixture.Installation+"/partitions/partition-b"), profile))
		Expect(response.Allowed).To(Equal(!refused))
		if refused {
			Expect(refusedFields(response)).To(ConsistOf(HaveSuffix("partitions[partition-a]")))
			Expect(response.Result.Message).To(ContainSubstring("garden-dev/demo"))
		}
	},
		Entry("its own shoot", "{name: metal}", true),
		Entry("its child's shoot", "{kind: NamespacedCloudProfile, name: own}", true),
		Entry("another profile's shoot", "{name: other}", false),
		Entry("the shoot of another profile's child", "{kind: NamespacedCloudProfile, name: metal}", false),
	)

	DescribeTable("checks the Secret of a new binding, but not that of a stored one:", func(m fixture.Manifest, field string) {
		hooks := newWebhooks(fakegarden.Decode[corev1.Secret](tokenSecret))
		Expect(refusedFields(send(hooks.validator, requestFor(m, nil)))).To(ConsistOf(field))
		Expect(refusedFields(send(hooks.validator, requestFor(m.With("/metadata/labels/a = b"), m)))).To(BeEmpty())
	},
		Entry("a CredentialsBinding", binding, "credentialsRef"),
		Entry("a SecretBinding", fixture.FromYAML(`{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding, metadata: {name: metal, namespace: garden-dev},
  provider: {type: metal}, secretRef: {name: metal}}`), "secretRef"),
	)

	It("refuses a Secret with a token, except in Gardener's dry run for a binding", func() {
		hooks, request := newWebhooks(), requestFor(tokenSecret.With("/metadata/generateName = metal-"), nil)
		Expect(refusedFields(send(hooks.secrets, request))).To(ConsistOf("data[metalAPIKey]"))
		request.DryRun = new(true)
		Expect(refusedFields(send(hooks.secrets, request))).To(BeEmpty())
	})
})
