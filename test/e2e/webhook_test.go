package e2e_test

import (
	"context"
	"encoding/json"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	vpaautoscalingv1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

const (
	extensionName = "gardener-extension-provider-metal"
	sidecarName   = "machine-controller-manager-provider-metal"
)

// labelled returns the metadata of an object that gardenlet marks for the controlplane webhook.
func (s *testShoot) labelled(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Namespace, Name: name, Labels: map[string]string{
		"provider.extensions.gardener.cloud/mutated-by-controlplane-webhook": "true",
		"worker.gardener.cloud/pool":                                         "default",
	}}
}

// createMutated creates an object, and expects that passing the webhook once more changes nothing.
func createMutated[T client.Object](ctx context.Context, seed client.Client, object T) T {
	GinkgoHelper()
	Expect(seed.Create(ctx, object)).To(Succeed())
	generation := object.GetGeneration()
	Expect(seed.Patch(ctx, object, mergePatch(`{"metadata": {"labels": {"again": "true"}}}`))).To(Succeed())
	Expect(object.GetGeneration()).To(Equal(generation), "mutating twice must equal mutating once")
	return object
}

// idleDeployment returns a Deployment for which the sandbox starts nothing.
func (s *testShoot) idleDeployment(name string) *appsv1.Deployment {
	selector := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: s.labelled(name), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: selector},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: name, Image: "example.com/" + name}},
			Volumes:    []corev1.Volume{{Name: "kubeconfig"}},
		}},
	}}
}

func (s *testShoot) sidecar(ctx context.Context) corev1.Container {
	GinkgoHelper()
	containers := createMutated(ctx, s.sandbox.Seed, s.idleDeployment("machine-controller-manager")).Spec.Template.Spec.Containers
	Expect(containers).To(HaveExactElements(HaveField("Name", "machine-controller-manager"), HaveField("Name", sidecarName)))
	return containers[1]
}

var _ = Describe("The controlplane webhook", func() {
	var s *testShoot

	It("selects only the objects that it changes", func(ctx SpecContext) {
		webhooks := read[admissionregistrationv1.MutatingWebhookConfiguration](ctx, landscape.Seed, client.ObjectKey{Name: extensionName}).Webhooks
		selecting := func(name, label string, resources ...string) OmegaMatcher {
			var rules []OmegaMatcher
			for _, resource := range resources {
				rules = append(rules, HaveField("Resources", ConsistOf(resource)))
			}
			return And(HaveField("Name", HavePrefix(name+".")), HaveField("ObjectSelector.MatchLabels", HaveKey(HaveSuffix(label))), HaveField("Rules", ConsistOf(rules)))
		}
		Expect(webhooks).To(ContainElements(
			selecting("controlplane", "mutated-by-controlplane-webhook", "deployments", "verticalpodautoscalers", "operatingsystemconfigs"),
			selecting("controlplane-resource-manager", "garbage-collectable-reference", "configmaps"),
		))
	})

	Context("for a baseline shoot", func() {
		BeforeEach(func(ctx SpecContext) { s = newShoot(ctx, landscape, example()) })

		It("adds our driver, which keeps an unready machine for seven days", func(ctx SpecContext) {
			sidecar := s.sidecar(ctx)
			Expect(sidecar.Image).To(ContainSubstring("/" + extensionName + ":"))
			Expect(sidecar.Args[0]).To(Equal("machine-controller"))
			Expect(sidecar.ImagePullPolicy).To(Equal(corev1.PullAlways))
			Expect(inSeed[appsv1.Deployment](ctx, s, "machine-controller-manager").Spec.Template.Spec.ImagePullSecrets).To(HaveLen(1))
			Expect(sidecar.Args).To(And(ContainElement("--machine-health-timeout=10080m"), Not(ContainElement("--machine-health-timeout=10m"))))
		})

		It("scales the driver", func(ctx SpecContext) {
			vpa := createMutated(ctx, landscape.Seed, &vpaautoscalingv1.VerticalPodAutoscaler{
				ObjectMeta: s.labelled("machine-controller-manager-vpa"),
				Spec:       vpaautoscalingv1.VerticalPodAutoscalerSpec{TargetRef: &autoscalingv1.CrossVersionObjectReference{Kind: "Deployment", Name: "any"}},
			})
			Expect(vpa.Spec.ResourcePolicy.ContainerPolicies).To(ConsistOf(And(
				HaveField("ContainerName", sidecarName), HaveField("ControlledValues", HaveValue(BeEquivalentTo("RequestsOnly"))))))
		})

		It("leaves Kubernetes' own components alone", func(ctx SpecContext) {
			for _, name := range []string{"kube-apiserver", "kube-controller-manager", "vpn-seed-server"} {
				Expect(createMutated(ctx, landscape.Seed, s.idleDeployment(name)).Spec.Template).To(And(
					HaveField("Labels", HaveLen(1)), HaveField("Annotations", BeEmpty()),
					HaveField("Spec.Containers", ConsistOf(And(HaveField("Args", BeEmpty()), HaveField("Command", BeEmpty()), HaveField("Env", BeEmpty())))),
				))
			}
		})

		It("sets the kubelet's flag once and keeps the providerConfig", func(ctx SpecContext) {
			osc := s.operatingSystemConfig(extensionsv1alpha1.OperatingSystemConfigPurposeReconcile)
			createMutated(ctx, landscape.Seed, osc)
			Expect(strings.Count(*osc.Spec.Units[0].Content, "--cloud-provider=")).To(Equal(1))
			Expect(*osc.Spec.Units[0].Content).To(And(ContainSubstring("--cloud-provider=external"), ContainSubstring("--v=2")))
			Expect(osc.Spec.ProviderConfig.Raw).To(MatchJSON(`{"future": "field"}`))
		})

		Describe("the resource manager's ConfigMap", func() {
			configMap := func(name, config string) *corev1.ConfigMap {
				return &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name, Labels: map[string]string{"resources.gardener.cloud/garbage-collectable-reference": "true"}},
					Immutable:  new(true),
					Data:       map[string]string{"config.yaml": config},
				}
			}

			DescribeTable("ends up right with", func(ctx SpecContext, name, config, expected string) {
				Expect(createMutated(ctx, landscape.Seed, configMap(name, config)).Data["config.yaml"]).To(MatchYAML(expected))
			},
				Entry("fields of a newer Gardener", "gardener-resource-manager-1",
					"{future: {size: 12345678901234567}, targetClientConnection: {qps: 1.5, namespaces: [kube-system, firewall]}}",
					"{future: {size: 12345678901234567}, targetClientConnection: {qps: 1.5, namespaces: [kube-system, firewall, metallb-system, csi-lvm, audit]}}"),
				Entry("no limit on namespaces", "gardener-resource-manager-1", "{targetClientConnection: {namespaces: null}}", "{targetClientConnection: {namespaces: null}}"),
				Entry("no target", "gardener-resource-manager-1", "{targetClientConnection: null}", "{targetClientConnection: null}"),
				Entry("another name", "other", "{targetClientConnection: {namespaces: [a]}}", "{targetClientConnection: {namespaces: [a]}}"),
			)

			It("can be updated if it was created without us", func(ctx SpecContext) {
				missed := configMap("gardener-resource-manager-1", "{targetClientConnection: {namespaces: [kube-system]}}")
				labels := missed.Labels
				missed.Labels = nil
				Expect(landscape.Seed.Create(ctx, missed)).To(Succeed())
				missed.Labels = labels
				Expect(landscape.Seed.Update(ctx, missed)).To(Succeed())
			})
		})
	})

	DescribeTableSubtree("for a shoot that is", func(access metalv1alpha1.NetworkAccessType, purpose extensionsv1alpha1.OperatingSystemConfigPurpose) {
		var osc *extensionsv1alpha1.OperatingSystemConfig
		BeforeEach(func(ctx SpecContext) {
			m := example("forbidden")
			Expect(m.EditControlPlaneConfig(func(config *metalv1alpha1.ControlPlaneConfig) { config.NetworkAccessType = &access })).To(Succeed())
			givePoolMirrors(m)
			s = newShoot(ctx, landscape, m)
			osc = createMutated(ctx, landscape.Seed, s.operatingSystemConfig(purpose))
		})
		isolation := func() *metalv1alpha1.NetworkIsolation {
			var config metalv1alpha1.ImageProviderConfig
			Expect(json.Unmarshal(osc.Spec.ProviderConfig.Raw, &config)).To(Succeed())
			Expect(config.TypeMeta).To(Equal(metalv1alpha1.TypeMeta("ImageProviderConfig")))
			return config.NetworkIsolation
		}

		It("adds the partition's networks and mirrors, and keeps the pool's own settings", func() {
			Expect(isolation()).To(And(
				HaveField("AllowedNetworks.Ingress", ConsistOf("192.0.2.0/24")),
				HaveField("RegistryMirrors", HaveExactElements(
					And(HaveField("Endpoint", "https://registry.example.com"), HaveField("MirrorOf", ContainElement("quay.io"))),
					And(HaveField("Endpoint", "https://own.example.com"), HaveField("MirrorOf", ConsistOf("private.example.com"))),
				)),
				HaveField("DNSServers", BeEmpty()), HaveField("NTPServers", BeEmpty()),
			))
			Expect(string(osc.Spec.ProviderConfig.Raw)).To(ContainSubstring(`"future":"field"`))
		})

		It("adds DNS and NTP for as long as the nodes have them as files", func(ctx SpecContext) {
			for _, path := range []string{"/etc/resolv.conf", "/etc/systemd/resolved.conf.d/dns.conf", "/etc/systemd/timesyncd.conf", "/etc/other"} {
				Expect(landscape.Seed.Status().Patch(ctx, osc, mergePatch(`{"status": {"extensionFiles": [{"path": "`+path+`", "content": {"inline": {"data": "x", "encoding": ""}}}]}}`))).To(Succeed())
				Expect(landscape.Seed.Patch(ctx, osc, mergePatch(`{"spec": {"providerConfig": null}}`))).To(Succeed())
				Expect(len(isolation().DNSServers) > 0 && len(isolation().NTPServers) > 0).To(Equal(path != "/etc/other"), path)
			}
		})

		It("leaves an object in deletion alone", func(ctx SpecContext) {
			unseen := s.operatingSystemConfig(purpose)
			labels := unseen.Labels
			unseen.Name, unseen.Labels, unseen.Finalizers = "unseen", nil, []string{"example.com/hold"}
			unseen.Annotations = map[string]string{"confirmation.gardener.cloud/deletion": "true"}
			Expect(landscape.Seed.Create(ctx, unseen)).To(Succeed())
			Expect(landscape.Seed.Delete(ctx, unseen)).To(Succeed())

			patch := client.MergeFrom(unseen.DeepCopy())
			unseen.Labels = labels
			Expect(landscape.Seed.Patch(ctx, unseen, patch)).To(Succeed())
			Expect(unseen.Spec).To(Equal(s.operatingSystemConfig(purpose).Spec))
		})
	},
		Entry("restricted, when provisioning", metalv1alpha1.NetworkAccessRestricted, extensionsv1alpha1.OperatingSystemConfigPurposeProvision),
		Entry("forbidden, when reconciling", metalv1alpha1.NetworkAccessForbidden, extensionsv1alpha1.OperatingSystemConfigPurposeReconcile),
	)
})

func (s *testShoot) operatingSystemConfig(purpose extensionsv1alpha1.OperatingSystemConfigPurpose) *extensionsv1alpha1.OperatingSystemConfig {
	return &extensionsv1alpha1.OperatingSystemConfig{ObjectMeta: s.labelled("nodes"), Spec: extensionsv1alpha1.OperatingSystemConfigSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "debian", ProviderConfig: &runtime.RawExtension{Raw: []byte(`{"future":"field"}`)}},
		Purpose:     purpose,
		Units:       []extensionsv1alpha1.Unit{{Name: "kubelet.service", Content: new("[Service]\nExecStart=/opt/bin/kubelet \\\n    --cloud-provider=old --v=2\n")}},
	}}
}

func givePoolMirrors(m *sandbox.Manifests) {
	m.Shoot.Spec.Provider.Workers[0].Machine.Image.ProviderConfig = fixture.Raw(metalv1alpha1.ImageProviderConfig{
		NetworkIsolation: &metalv1alpha1.NetworkIsolation{RegistryMirrors: []metalv1alpha1.RegistryMirror{
			{Endpoint: "https://own.example.com", MirrorOf: []string{"quay.io", "private.example.com"}},
		}},
	})
}
