package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// internalSecret returns an InternalSecret in the operator's namespace.
func internalSecret(data string) fixture.Manifest {
	return renamed(fixture.FromYAML("{apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, metadata: {namespace: garden}, stringData: " + data + "}"))
}

// bindingOf returns a new CredentialsBinding for a secret of either kind.
func bindingOf(secret fixture.Manifest) fixture.Manifest {
	return renamed(exampleBinding).With("/credentialsRef = {apiVersion: " + secret.At("/apiVersion") + ", kind: " + secret.At("/kind") +
		", name: " + nameOf(secret) + ", namespace: " + secret.At("/metadata/namespace") + "}")
}

// awaitBound waits for the label from which on edits of a secret are validated.
func awaitBound(ctx SpecContext, secret fixture.Manifest) {
	GinkgoHelper()
	Eventually(func() map[string]string { return object(owner.get(ctx, secret).accepted()).GetLabels() }).Should(HaveKey("provider.shoot.gardener.cloud/metal"))
}

var _ = Describe("An InternalSecret", func() {
	It("can be bound, and is then checked at each edit", func(ctx SpecContext) {
		secret := internalSecret("{metalAPIHMac: key}")
		owner.eventuallyCreate(ctx, secret)
		binding := bindingOf(secret)
		owner.eventuallyCreate(ctx, binding)
		Expect(validateManifests(ctx, secret, binding)).To(And(HaveField("Checked", 2), HaveField("Findings", BeEmpty()), HaveField("Warnings", BeEmpty())))

		awaitBound(ctx, secret)
		Expect(owner.edit(ctx, secret, "/stringData/metalAPIKey = token").refusedFields()).To(ConsistOf("data[metalAPIKey]"))
		owner.edit(ctx, secret, "/stringData/metalAPIHMac = rotated").accepted()

		By("not blocking its binding once it is broken")
		unchecked.edit(ctx, secret, "/data = {}").accepted()
		owner.edit(ctx, binding, "/metadata/labels/a = b").accepted()
	})

	It("cannot be bound without a key", func(ctx SpecContext) {
		secret := internalSecret("{password: key}")
		owner.eventuallyCreate(ctx, secret)
		Eventually(func() error { return owner.try(ctx, bindingOf(secret)).err }).Should(MatchError(ContainSubstring("the InternalSecret's data[metalAPIHMac]")))
		Expect(validateManifests(ctx, secret, bindingOf(secret)).Findings).To(ConsistOf(HaveField("Field", "credentialsRef")))
	})
})
