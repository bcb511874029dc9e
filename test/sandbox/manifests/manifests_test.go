package manifests_test

import (
	"os"
	"path/filepath"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
)

const (
	example = "../../../example"
	profile = example + "/cloudprofile.yaml"

	bareShoot = `
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: bare}
spec:
  provider:
    type: metal
    infrastructureConfig: {partitionID: partition-a, projectID: project}
    workers:
      - {name: pool, minimum: 1, maximum: 1, machine: {type: c1-medium-x86}}
`
	plainBinding = `  credentialsBindingName: own
---
{apiVersion: security.gardener.cloud/v1alpha1, kind: CredentialsBinding, metadata: {name: own}, credentialsRef: {apiVersion: v1, kind: Secret, name: mine}}
`
)

func file(content string) string {
	path := filepath.Join(GinkgoT().TempDir(), "file.yaml")
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func secret(name, key string) string {
	return "---\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {" + key + ": " + name + "}}\n"
}

func load(paths ...string) *manifests.Manifests {
	GinkgoHelper()
	m, err := manifests.Load(paths...)
	Expect(err).NotTo(HaveOccurred())
	return m
}

var _ = Describe("Loading manifests", func() {
	It("follows the binding to the credentials, and drops their limits", func() {
		m := load(example, file(secret("another", "metalAPIHMac")+secret("metal", "metalAPIHMac")))
		Expect(m.Secret.Data).To(Equal(map[string][]byte{"metalAPIHMac": []byte("replace-with-your-key")}))
		Expect(m.ControllerConfiguration.MachineImages).NotTo(BeEmpty())
	})

	It("takes the only credentials when there is no binding", func() {
		m := load(profile, file(bareShoot+secret("dns", "password")+secret("mine", "metalAPIKey")))
		Expect(m.Secret.Name).To(Equal("mine"))
	})

	It("makes up missing credentials", func() {
		Expect(load(profile, example+"/forbidden").Secret.Data).To(HaveKeyWithValue("metalAPIHMac", Not(BeEmpty())))
	})

	DescribeTable("says what is wrong",
		func(content, message string) {
			_, err := manifests.Load(profile, file(content))
			Expect(err).To(MatchError(ContainSubstring(message)))
		},
		Entry("no Shoot", secret("a", "b"), "hold no Shoot"),
		Entry("two Shoots", bareShoot+"---"+bareShoot, "hold 2 Shoots"),
		Entry("two credentials", bareShoot+secret("a", "metalAPIHMac")+secret("b", "metalAPIHMac"), "hold 2 Secrets"),
		Entry("another profile", bareShoot+"  cloudProfile: {name: other}", `uses CloudProfile "other"`),
		Entry("another provider", strings.Replace(bareShoot, "type: metal", "type: aws", 1), `spec.provider.type is "aws"`),
		Entry("a misspelt field", strings.Replace(bareShoot, "projectID", "projectId", 1), `unknown field "projectId"`),
		Entry("a version not on offer", bareShoot+`  kubernetes: {version: "1.3"}`, "offers no version 1.3"),
	)

	It("asks for the CloudProfile", func() {
		_, err := manifests.Load(file(bareShoot))
		Expect(err).To(MatchError(ContainSubstring("hold no CloudProfile")))
	})
})

var _ = Describe("Reading files for a garden", func() {
	read := func(paths ...string) *manifests.Files {
		GinkgoHelper()
		files, err := manifests.ReadFiles(paths...)
		Expect(err).NotTo(HaveOccurred())
		return files
	}

	It("leaves complete files as they are written", func() {
		files := read(example)
		Expect(files.Shoot.Spec).To(Equal(load(example).Shoot.Spec))
		Expect(files.Dependencies).To(HaveExactElements(
			BeAssignableToTypeOf(&gardencorev1beta1.CloudProfile{}), BeAssignableToTypeOf(&gardencorev1beta1.InternalSecret{}), HaveField("CredentialsRef.Name", "metal"),
		))
	})

	It("adds only what a garden cannot default, and drops the seed of another landscape", func() {
		files := read(profile, file(bareShoot+"  seedName: elsewhere\n"+secret("mine", "metalAPIHMac")))
		Expect(files.Shoot.Namespace).To(Equal("garden-sandbox"))
		Expect(files.Shoot.Spec).To(Equal(gardencorev1beta1.ShootSpec{
			CloudProfile:           &gardencorev1beta1.CloudProfileReference{Name: "metal"},
			Region:                 "example-region",
			CredentialsBindingName: new("metal"),
			Provider:               load(profile, file(bareShoot)).Shoot.Spec.Provider,
		}))
		Expect(files.Dependencies).To(ContainElement(And(
			BeAssignableToTypeOf(&securityv1alpha1.CredentialsBinding{}),
			HaveField("CredentialsRef", corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: "garden-sandbox", Name: "mine"}),
		)))
	})

	It("makes up the Secret where the binding expects it", func() {
		files := read(profile, file(bareShoot+`  secretBindingName: old
---
{apiVersion: core.gardener.cloud/v1beta1, kind: SecretBinding, metadata: {name: old}, secretRef: {namespace: shared, name: key}}`))
		Expect(files.Dependencies).To(HaveLen(3))
		Expect(files.Dependencies[0]).To(And(HaveField("Namespace", "shared"), HaveField("Name", "key"), HaveField("Data", HaveKey("metalAPIHMac"))))
	})

	DescribeTable("binds a key in an InternalSecret, or in a Secret if the files say so:", func(content, kind string, secret client.Object) {
		Expect(read(profile, file(bareShoot+content)).Dependencies).To(ConsistOf(
			BeAssignableToTypeOf(&gardencorev1beta1.CloudProfile{}),
			And(BeAssignableToTypeOf(secret), HaveField("Name", secret.GetName())),
			And(BeAssignableToTypeOf(&securityv1alpha1.CredentialsBinding{}), HaveField("CredentialsRef.Kind", kind), HaveField("CredentialsRef.Name", secret.GetName())),
		))
	},
		Entry("no credentials", "", "InternalSecret", &gardencorev1beta1.InternalSecret{ObjectMeta: metav1.ObjectMeta{Name: "sandbox-credentials"}}),
		Entry("an InternalSecret alone", "---\n{apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, metadata: {name: mine}, stringData: {metalAPIHMac: key}}",
			"InternalSecret", &gardencorev1beta1.InternalSecret{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}),
		Entry("a binding to a Secret alone", plainBinding, "Secret", &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}),
		Entry("a binding and its Secret", plainBinding+secret("mine", "metalAPIHMac"), "Secret", &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}),
	)

	It("drops what would make a run depend on the time of day", func() {
		spec := read(profile, file(bareShoot+`  maintenance: {timeWindow: {begin: 010000+0000, end: 020000+0000}, autoUpdate: {kubernetesVersion: true}}
  hibernation: {schedules: [{start: "* * * * *"}]}
`)).Shoot.Spec
		Expect(spec.Maintenance).To(Equal(&gardencorev1beta1.Maintenance{AutoUpdate: &gardencorev1beta1.MaintenanceAutoUpdate{KubernetesVersion: true}}))
		Expect(spec.Hibernation.Schedules).To(BeEmpty())
	})

	It("asks for a NamespacedCloudProfile that the Shoot names", func() {
		_, err := manifests.ReadFiles(profile, file(bareShoot+"  cloudProfile: {kind: NamespacedCloudProfile, name: mine}"))
		Expect(err).To(MatchError(ContainSubstring("give it and its parent")))
	})
})

var _ = Describe("Completing manifests", func() {
	It("fills in what a garden would, once", func() {
		m := load(profile, file(bareShoot))
		Expect(m.Complete()).To(Succeed())

		spec := m.Shoot.Spec
		Expect(m.Shoot.UID).NotTo(BeEmpty())
		Expect(spec.Region).To(Equal("example-region"))
		Expect(spec.DNS.Domain).To(HaveValue(Equal("bare.sandbox.sandbox.test")))
		Expect(spec.Kubernetes.Version).To(Equal("1.35.4"))
		Expect(spec.Networking.Services).NotTo(BeNil())
		Expect(spec.Networking.ProviderConfig.Raw).To(ContainSubstring(`"backend":"none"`))
		Expect(spec.Kubernetes.Kubelet.MaxPods).To(HaveValue(BeEquivalentTo(250)))
		Expect(spec.Provider.Workers[0].Machine.Image.Version).To(HaveValue(Equal("12.0.20260901")))
		Expect(m.InfrastructureConfig()).To(And(
			HaveField("Firewall.Image", "firewall-ubuntu-3.0.20260901"),
			HaveField("Firewall.Size", "n1-medium-x86"),
		))

		again := m.DeepCopy()
		Expect(again.Complete()).To(Succeed())
		Expect(again).To(Equal(m))
	})

	It("resolves a partial version", func() {
		m := load(profile, file(bareShoot+`  kubernetes: {version: "1.34"}`))
		Expect(m.Complete()).To(Succeed())
		Expect(m.Shoot.Spec.Kubernetes.Version).To(Equal("1.34.3"))
	})
})

var _ = Describe("Redirecting manifests", func() {
	const simulator = "http://127.0.0.1:1234/metal"

	It("leaves no address but the simulator's", func() {
		m := load(example)
		Expect(m.EditCloudProfileConfig(func(config *metalv1alpha1.CloudProfileConfig) {
			config.MetalControlPlanes["local"] = metalv1alpha1.MetalControlPlane{Endpoint: "http://127.0.0.1:8080/metal"}
			config.MetalControlPlanes["wrong-path"] = metalv1alpha1.MetalControlPlane{Endpoint: simulator + "/wrong"}
		})).To(Succeed())

		Expect(m.Redirect(simulator)).To(Succeed())

		Expect(m.CloudProfileConfig()).To(HaveField("MetalControlPlanes", And(
			HaveKeyWithValue("production", HaveField("Endpoint", simulator)),
			HaveKeyWithValue("local", HaveField("Endpoint", simulator)),
			HaveKeyWithValue("wrong-path", HaveField("Endpoint", simulator+"/wrong")),
		)))
	})
})
