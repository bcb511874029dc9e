package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("With the operator's key in an InternalSecret, a project's admin", Ordered, ContinueOnFailure, func() {
	const project = "garden-tenant"
	inProject := func(m fixture.Manifest) fixture.Manifest { return m.With("/metadata/namespace = " + project) }
	var (
		admin, operator *user

		key        = inProject(fixture.Example("credentials.yaml", "InternalSecret"))
		binding    = inProject(fixture.Example("credentials.yaml", "CredentialsBinding")).With("/credentialsRef/namespace = " + project)
		shoot      = inProject(exampleShoot)
		ownSecret  = inProject(exampleSecret)
		ownBinding = inProject(exampleBinding).With("/metadata/name = own", "/credentialsRef/namespace = "+project)
	)
	beForbidden := func(reason string) OmegaMatcher {
		return And(Satisfy(apierrors.IsForbidden), MatchError(ContainSubstring(reason)))
	}

	BeforeAll(func(ctx SpecContext) {
		Expect(garden.EnsureProject(ctx, project)).To(Succeed())
		access, err := garden.ProjectAdmin(ctx, project)
		Expect(err).NotTo(HaveOccurred())
		admin, operator = newUser(access.Impersonate), owner
		operator.eventuallyCreate(ctx, key)
		operator.eventuallyCreate(ctx, binding)
		for _, m := range []fixture.Manifest{shoot, ownSecret, ownBinding} {
			admin.eventuallyCreate(ctx, m)
		}
	})

	It("edits a Shoot that uses it, and reads a plain Secret, but not the key", func(ctx SpecContext) {
		admin.edit(ctx, shoot, fixture.Pool+"/maximum = 9").accepted()
		admin.get(ctx, ownSecret).accepted()

		Expect(admin.get(ctx, key).err).To(beForbidden("cannot get"))
		all := &unstructured.UnstructuredList{}
		all.SetGroupVersionKind(object(key).GroupVersionKind())
		Expect(admin.client.List(ctx, all, client.InNamespace(project))).To(beForbidden("cannot list"))
		// The reply to a patch would hold the object.
		Expect(admin.client.Patch(ctx, object(key), client.Merge)).To(beForbidden("cannot patch"))
	})

	DescribeTable("cannot create", func(ctx SpecContext, m fixture.Manifest, reason string) {
		Expect(admin.try(ctx, renamed(inProject(m))).err).To(MatchError(ContainSubstring(reason)))
	},
		Entry("a Role that reads it", fixture.FromYAML(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role,
  rules: [{apiGroups: [core.gardener.cloud], resources: [internalsecrets], verbs: [get]}]}`), "permissions not currently held"),
		Entry("a binding to an operator's role", fixture.FromYAML(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
  roleRef: {kind: ClusterRole, name: "gardener.cloud:admin"}, subjects: [{kind: User, name: admin-of-tenant}]}`), "permissions not currently held"),
		Entry("a copy of its binding", binding, "you are not allowed to read"),
		Entry("a Shoot that has it as a resource", shoot.With(
			"/spec/resources = [{name: key, resourceRef: {apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, name: metal}}]"), "spec.resources[0].resourceRef"),
		Entry("a Shoot that gives it to a DNS provider", shoot.With(`/spec/dns = {domain: own.example.com,
  providers: [{type: own, primary: true, credentialsRef: {apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, name: metal}}]}`), "spec.dns.providers[0].credentialsRef"),
		Entry("a profile with another endpoint", fakegarden.NamespacedProfile().With(fixture.Installation+"/endpoint = https://own.example.com"), "modify .spec.providerConfig"),
	)

	It("cannot edit its binding, or switch a Shoot away from that", func(ctx SpecContext) {
		Expect(admin.edit(ctx, binding, "/metadata/labels/a = b").err).To(beForbidden("you are not allowed to read"))
		Expect(admin.edit(ctx, shoot, "/spec/credentialsBindingName = own").err).To(beForbidden("not allowed to read the previously referenced InternalSecret"))
	})

	It("has a Shoot moved to it from a SecretBinding in two steps, which replace no server", func(ctx SpecContext) {
		admin.eventuallyCreate(ctx, inProject(secretBinding).With("/secretRef/namespace = "+project))
		old := renamed(shoot).With("/spec/kubernetes/version = 1.33.5", "/spec/credentialsBindingName", "/spec/secretBindingName = metal")
		admin.eventuallyCreate(ctx, old)
		Expect(operator.edit(ctx, old, "/spec/secretBindingName", "/spec/credentialsBindingName = metal").err).To(beForbidden("not allowed to change the referenced Secret"))

		interim := operator.edit(ctx, old, "/spec/secretBindingName", "/spec/credentialsBindingName = own")
		Expect(interim.warnings, interim.err).To(BeEmpty())
		Expect(admin.edit(ctx, old, "/spec/credentialsBindingName = metal").err).To(beForbidden("not allowed to read the newly referenced InternalSecret"))
		moved := operator.edit(ctx, old, "/spec/credentialsBindingName = metal")
		Expect(moved.warnings, moved.err).To(BeEmpty())
	})

	It("cannot replace its binding while a Shoot uses that", func(ctx SpecContext) {
		Eventually(func() []string { return object(admin.get(ctx, binding).accepted()).GetFinalizers() }).ShouldNot(BeEmpty())
		Expect(admin.client.Delete(ctx, object(binding))).To(Succeed())

		Expect(admin.edit(ctx, binding, "/metadata/finalizers").err).To(beForbidden("still in use"))
		Expect(admin.edit(ctx, binding, "/credentialsRef = "+ownBinding.At("/credentialsRef")).refusedFields()).To(ConsistOf("credentialsRef"))
		admin.edit(ctx, shoot, fixture.Pool+"/maximum = 8").accepted()
	})
})
