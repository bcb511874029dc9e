package admission_test

import (
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// credentials returns a Secret with limits, and a binding of each kind to it.
func credentials(binding, secret, limits string) []client.Object {
	data := map[string][]byte{"metalAPIHMac": []byte("key")}
	for key, value := range *fakegarden.Decode[map[string]string](fixture.FromYAML(limits)) {
		data[key] = []byte(value)
	}
	meta := metav1.ObjectMeta{Namespace: "garden-dev", Name: binding, Labels: map[string]string{"provider.extensions.gardener.cloud/metal": "true"}}
	return []client.Object{
		&corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Namespace: "garden", Name: secret}, Data: data},
		&securityv1alpha1.CredentialsBinding{ObjectMeta: meta, CredentialsRef: corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: "garden", Name: secret}},
		&gardencorev1beta1.SecretBinding{ObjectMeta: meta, SecretRef: corev1.SecretReference{Namespace: "garden", Name: secret}}, //nolint:staticcheck // Gardens still have them.
	}
}

var _ = Describe("The limits of credentials", func() {
	const (
		limits        = "{allowedProjectIDs: elsewhere}"
		projectID     = "spec.provider.infrastructureConfig.projectID"
		addNetwork    = fixture.Firewall + "/networks/- = mpls"
		credentialsOf = "/spec/credentialsBindingName"
	)
	var hooks webhooks
	BeforeEach(func() {
		hooks = newWebhooks(slices.Concat([]client.Object{fakegarden.StoredProfile(profile)},
			credentials("limited", "limited", limits), credentials("alias", "limited", limits)[1:], credentials("dangling", "hidden", "{}")[1:])...)
	})
	on := func(binding string) fixture.Manifest {
		return storedShoot("Succeeded").With(credentialsOf + " = " + binding)
	}
	onSecretBinding := func(binding string) fixture.Manifest {
		return on(binding).With(credentialsOf, "/spec/secretBindingName = "+binding)
	}
	refused := func(m, stored fixture.Manifest) []string {
		return refusedFields(send(hooks.validator, requestFor(m, stored)))
	}

	It("apply through both kinds of binding, and to a Shoot that gets its first workers", func() {
		Expect(refused(on("limited"), nil)).To(ConsistOf(projectID))
		Expect(refused(onSecretBinding("limited"), nil)).To(ConsistOf(projectID))
		Expect(refused(on("limited"), fakegarden.WorkerlessShoot())).To(ConsistOf(projectID))
	})

	It("apply in full to a Shoot that moves to other credentials, but not to one that only gets another binding", func() {
		Expect(refused(on("limited"), on("metal"))).To(ConsistOf(projectID))
		Expect(refused(on("limited"), on("gone"))).To(ConsistOf(projectID))
		Expect(refused(on("metal"), on("limited"))).To(BeEmpty())
		Expect(refused(on("alias"), on("limited"))).To(BeEmpty())
		Expect(refused(on("alias"), onSecretBinding("limited"))).To(BeEmpty())
	})

	DescribeTable("that cannot be read stop a creation and a widening, and nothing else:", func(binding string) {
		stored := on(binding)
		Expect(refused(stored, nil)).To(ConsistOf("spec.credentialsBindingName"))
		Expect(refused(stored, on("metal"))).To(ConsistOf("spec.credentialsBindingName"))
		Expect(send(hooks.validator, requestFor(stored.With(addNetwork), stored))).To(
			HaveField("Result.Message", And(ContainSubstring("limits cannot be checked"), Not(ContainSubstring("hidden")), Not(ContainSubstring("not found")))))

		Expect(refused(stored.With(fixture.Pool+"/maximum = 9", "/spec/networking/nodes = 10.0.0.0/22"), stored)).To(BeEmpty())
		Expect(refused(stored, stored.With(addNetwork))).To(BeEmpty())
		Expect(refused(stored, onSecretBinding(binding))).To(BeEmpty())
		Expect(refused(stored.With("/metadata/annotations/confirmation.gardener.cloud~1deletion = 'true'"), stored)).To(BeEmpty())
	},
		Entry("no binding", "gone"),
		Entry("no secret", "dangling"),
	)

	Describe("in an edit of their secret", func() {
		secret := func(limits string) fixture.Manifest { return fixture.Raw(credentials("", "limited", limits)[0]).Raw }

		It("name the Shoots that are beyond them", func() {
			objects := slices.Concat(credentials("limited", "limited", "{}"), credentials("other", "other", "{}"))
			for name, m := range map[string]fixture.Manifest{
				"new": on("limited"), "old": onSecretBinding("limited"), "foreign": on("other"), "within": on("limited").With(fixture.Infrastructure + "/projectID = elsewhere"),
			} {
				objects = append(objects, fakegarden.Decode[gardencorev1beta1.Shoot](m.With("/metadata/name = "+name, `/metadata/labels = {provider.extensions.gardener.cloud/metal: "true"}`)))
			}
			hooks := newWebhooks(objects...)
			Expect(send(hooks.secrets, requestFor(secret(limits), secret("{}")))).To(And(HaveField("Allowed", true),
				HaveField("Warnings", ConsistOf(And(HavePrefix("data: 2 shoot(s)"), ContainSubstring("garden-dev/new"), ContainSubstring("garden-dev/old"))))))
			Expect(send(hooks.secrets, requestFor(secret(limits), secret(limits))).Warnings).To(BeEmpty())
			Expect(send(hooks.secrets, requestFor(secret("{}"), secret(limits))).Warnings).To(ConsistOf(ContainSubstring("lifts this limit")))
		})

		It("are refused for a new fault, while a stored one blocks no rotation of the key", func() {
			Expect(refusedFields(send(hooks.secrets, requestFor(secret("{allowedProjectIDs: '', allowedNetworks: a}"), secret(limits))))).To(
				ConsistOf("data[allowedProjectIDs]", "data[allowedNetworks]"))
			Expect(refusedFields(send(hooks.secrets, requestFor(secret("{allowedProjectIDs: ''}"), secret("{}"))))).To(ConsistOf("data[allowedProjectIDs]"))
			Expect(send(hooks.secrets, requestFor(secret("{allowedNetworks: a, metalAPIHMac: new}"), secret("{allowedNetworks: a}")))).To(
				And(HaveField("Allowed", true), HaveField("Warnings", ConsistOf(ContainSubstring("resembles allowedNetworkIDs")))))
		})
	})

	It("that are faulty stop a new binding, unless Gardener's maintenance replaces a SecretBinding", func() {
		objects := credentials("faulty", "faulty", "{allowedProjectIDs: ''}")
		hooks := newWebhooks(objects[0])
		request := requestFor(fixture.Manifest(fixture.Raw(objects[1]).Raw).With("/apiVersion = security.gardener.cloud/v1alpha1", "/kind = CredentialsBinding", "/provider/type = metal"), nil)
		Expect(refusedFields(send(hooks.validator, request))).To(ConsistOf("credentialsRef"))
		request.UserInfo.Username = "system:serviceaccount:kube-system:gardener-controller-manager"
		Expect(refusedFields(send(hooks.validator, request))).To(BeEmpty())
	})
})
