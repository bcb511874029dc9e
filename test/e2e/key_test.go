package e2e_test

import (
	"context"
	"crypto/rand"
	"encoding/json"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/leaks"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// smallShootFiles reads the example for a garden. Its Shoot has one pool, and a name and a project of its own.
func smallShootFiles() *sandbox.Files {
	GinkgoHelper()
	files, err := sandbox.ReadFiles(examples)
	Expect(err).NotTo(HaveOccurred())
	own := example().Shoot
	files.Shoot.Name, files.Shoot.Spec.Provider = own.Name, own.Spec.Provider
	files.Shoot.Spec.Provider.Workers = files.Shoot.Spec.Provider.Workers[:1]
	internalSecretIn(files).StringData[metalv1alpha1.SecretKeyAllowedProjects] = "project-" + own.Name
	return files
}

func internalSecretIn(files *sandbox.Files) *gardencorev1beta1.InternalSecret {
	GinkgoHelper()
	var found client.Object
	Expect(files.Dependencies).To(ContainElement(BeAssignableToTypeOf(&gardencorev1beta1.InternalSecret{}), &found))
	return found.(*gardencorev1beta1.InternalSecret)
}

// keyMove takes a Shoot from a key in its project's Secret to another in the example's InternalSecret.
type keyMove struct {
	garden         *sandbox.Garden
	oldKey, newKey string
	secret         *corev1.Secret
	binding        *securityv1alpha1.CredentialsBinding
	internal       *gardencorev1beta1.InternalSecret
	// newBinding is the example's.
	newBinding string
}

// startKeyMove adds the Secret and its binding to the garden, and makes the files' Shoot use them.
func startKeyMove(ctx context.Context, garden *sandbox.Garden, files *sandbox.Files) *keyMove {
	GinkgoHelper()
	m := &keyMove{garden: garden, oldKey: rand.Text(), newKey: rand.Text(), internal: internalSecretIn(files), newBinding: *files.Shoot.Spec.CredentialsBindingName}
	m.internal.StringData[metalv1alpha1.SecretKeyHMAC] = m.newKey
	secret, binding := fixture.PlainCredentials()
	m.secret = fakegarden.Decode[corev1.Secret](secret.With("/stringData/metalAPIHMac = '" + m.oldKey + "'"))
	m.binding = fakegarden.Decode[securityv1alpha1.CredentialsBinding](binding.With("/metadata/name = plain"))
	Expect(garden.Apply(ctx, m.secret, m.binding)).To(Succeed())
	files.Shoot.Spec.CredentialsBindingName = new(m.binding.Name)
	return m
}

// finish withdraws the old key, once the Shoot has been reconciled with the new binding.
func (m *keyMove) finish(ctx context.Context) {
	GinkgoHelper()
	landscape.Metal.RemoveHMACKey(metalsim.AuthTypeAdmin, m.oldKey)
	Expect(m.garden.Client.Delete(ctx, m.binding)).To(Succeed())
	Expect(m.garden.Client.Delete(ctx, m.secret)).To(Succeed())
	Eventually(ctx, func() error { return m.garden.Client.Get(ctx, client.ObjectKeyFromObject(m.secret), m.secret) }).Should(Satisfy(apierrors.IsNotFound))
}

// expectKeysHiddenFromOwner searches with every right, which covers all that an owner can read under any set of roles.
func (m *keyMove) expectKeysHiddenFromOwner(ctx context.Context, s *testShoot) {
	GinkgoHelper()
	keys, name := leaks.Values{m.oldKey, m.newKey}, client.ObjectKeyFromObject(m.internal)
	Expect(keys.InCluster(ctx, m.garden.Config, "")).To(ConsistOf("InternalSecret " + name.String()))
	access, err := m.garden.ProjectAdmin(ctx, name.Namespace)
	Expect(err).NotTo(HaveOccurred())
	owner, err := client.New(access, client.Options{Scheme: m.garden.Client.Scheme(), Mapper: m.garden.Client.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	Expect(owner.Get(ctx, name, &gardencorev1beta1.InternalSecret{})).To(Satisfy(apierrors.IsForbidden))

	Expect(keys.InCluster(ctx, s.Config, "")).To(BeEmpty())
	Expect(inSeed[corev1.Secret](ctx, s, "cloudprovider").Data).To(And(HaveLen(3), Equal(m.internal.Data)))
	// Gardener shows an owner the events and the logs of the shoot's namespace in the seed.
	Expect(keys.InCluster(ctx, s.sandbox.SeedConfig, s.Namespace)).To(ConsistOf("Secret " + s.Namespace + "/cloudprovider"))
	Expect(keys.InFiles(s.sandbox.PodLogFile(s.Namespace, "*"), s.sandbox.Provider.LogFile, m.garden.AdmissionLogFile)).To(BeEmpty())

	// An owner is root on the nodes and the firewall, which hold their user data.
	for _, server := range append(s.machines("machine"), s.machines("firewall")...) {
		Expect(server.Allocation.UserData).NotTo(BeEmpty())
		Expect(json.Marshal(server)).NotTo(Satisfy(keys.In), *server.Allocation.Name)
	}
}
