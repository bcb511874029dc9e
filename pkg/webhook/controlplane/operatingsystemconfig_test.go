package controlplane_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/original/components"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig/original/components/kubelet"
	"github.com/gardener/gardener/pkg/utils/imagevector"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

const (
	provision = extensionsv1alpha1.OperatingSystemConfigPurposeProvision
	reconcile = extensionsv1alpha1.OperatingSystemConfigPurposeReconcile

	accessType  = fixture.ControlPlane + "/networkAccessType = "
	imageConfig = fixture.Pool + "/machine/image/providerConfig = "
)

type osConfig = extensionsv1alpha1.OperatingSystemConfig

func newOSConfig(purpose extensionsv1alpha1.OperatingSystemConfigPurpose) *osConfig {
	osc := &osConfig{ObjectMeta: named("nodes"), Spec: extensionsv1alpha1.OperatingSystemConfigSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "debian", ProviderConfig: &runtime.RawExtension{Raw: []byte(`{"future":"field"}`)}},
		Purpose:     purpose,
		Units:       []extensionsv1alpha1.Unit{{Name: "kubelet.service", Content: new("[Service]\nExecStart=/opt/bin/kubelet \\\n    --cloud-provider=old --v=2\n")}},
	}}
	osc.Labels = map[string]string{"worker.gardener.cloud/pool": "default"}
	return osc
}

// withGardenersKubelet returns an OperatingSystemConfig with the kubelet's unit and files as gardenlet renders them.
func withGardenersKubelet() *osConfig {
	GinkgoHelper()
	osc := newOSConfig(reconcile)
	var err error
	osc.Spec.Units, osc.Spec.Files, err = kubelet.New().Config(components.Context{
		KubernetesVersion: semver.MustParse("1.34.3"), CRIName: extensionsv1alpha1.CRINameContainerD,
		Images: map[string]*imagevector.Image{"hyperkube": {Ref: new("example.com/hyperkube:v1.34.3")}},
	})
	Expect(err).NotTo(HaveOccurred())
	return osc
}

func admitOSConfig(ctx context.Context, osc, old *osConfig, shootEdits ...string) (*osConfig, error) {
	GinkgoHelper()
	return inmemory.Admit(ctx, newWebhook(workload.Pull{}, shootEdits...), osc, old)
}

func haveIsolation(matcher OmegaMatcher) OmegaMatcher {
	return WithTransform(func(osc *osConfig) (config metalv1alpha1.ImageProviderConfig, err error) {
		err = json.Unmarshal(osc.Spec.ProviderConfig.Raw, &config)
		return config, err
	}, And(HaveField("TypeMeta", metalv1alpha1.TypeMeta("ImageProviderConfig")), HaveField("NetworkIsolation", matcher)))
}

var _ = Describe("An OperatingSystemConfig", func() {
	// Any other text would restart the kubelet on every node after an upgrade.
	It("gets the kubelet's flag, in exactly this text, and keeps its providerConfig", func(ctx SpecContext) {
		expected := newOSConfig(reconcile).Spec
		expected.Units[0].Content = new("[Service]\nExecStart=/opt/bin/kubelet --cloud-provider=external \\\n    --v=2\n")
		Expect(admitOSConfig(ctx, newOSConfig(reconcile), nil)).To(HaveField("Spec", expected))
	})

	It("gets the flag in the unit that Gardener renders", func(ctx SpecContext) {
		Expect(admitOSConfig(ctx, withGardenersKubelet(), nil)).To(HaveField("Spec.Units", ContainElement(And(
			HaveField("Name", "kubelet.service"), HaveField("Content", HaveValue(ContainSubstring("--cloud-provider=external")))))))
	})

	It("keeps a kubelet configuration with the fields of a newer Gardener byte for byte", func(ctx SpecContext) {
		osc := newOSConfig(reconcile)
		osc.Spec.Files = []extensionsv1alpha1.File{{Path: kubelet.PathKubeletConfig, Content: extensionsv1alpha1.FileContent{
			Inline: &extensionsv1alpha1.FileContentInline{Data: "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nfuture: true\n"},
		}}}
		Expect(admitOSConfig(ctx, osc, nil)).To(HaveField("Spec.Files", osc.Spec.Files))
	})

	It("gets no flag when it only provisions", func(ctx SpecContext) {
		Expect(admitOSConfig(ctx, newOSConfig(provision), nil)).To(HaveField("Spec", newOSConfig(provision).Spec))
	})

	It("is refused with a unit that cannot be parsed", func(ctx SpecContext) {
		osc := newOSConfig(reconcile)
		osc.Spec.Units[0].Content = new("[Service")
		Expect(admitOSConfig(ctx, osc, nil)).Error().To(MatchError(HavePrefix("kubelet.service: ")))
	})

	DescribeTableSubtree("of a shoot that is", func(access string, purpose extensionsv1alpha1.OperatingSystemConfigPurpose) {
		isolated := accessType + access
		ownMirror := imageConfig + "{networkIsolation: {registryMirrors: [{endpoint: 'https://own.example.com', mirrorOf: [quay.io, private.example.com]}]}}"

		It("gets the partition's networks and mirrors, and keeps the pool's own settings", func(ctx SpecContext) {
			Expect(admitOSConfig(ctx, newOSConfig(purpose), nil, isolated, ownMirror)).To(And(
				haveIsolation(And(
					HaveField("AllowedNetworks.Ingress", ConsistOf("192.0.2.0/24")),
					HaveField("RegistryMirrors", HaveExactElements(
						And(HaveField("Endpoint", "https://registry.example.com"), HaveField("MirrorOf", ContainElement("quay.io"))),
						And(HaveField("Endpoint", "https://own.example.com"), HaveField("MirrorOf", ConsistOf("private.example.com"))),
					)),
					HaveField("DNSServers", BeEmpty()), HaveField("NTPServers", BeEmpty()),
				)),
				HaveField("Spec.ProviderConfig.Raw", ContainSubstring(`"future":"field"`)),
			))
		})

		It("loses a mirror that the pool no longer has", func(ctx SpecContext) {
			stored, err := admitOSConfig(ctx, newOSConfig(purpose), nil, isolated, ownMirror)
			Expect(err).NotTo(HaveOccurred())
			Expect(admitOSConfig(ctx, stored, stored, isolated)).To(haveIsolation(HaveField("RegistryMirrors", ConsistOf(HaveField("Name", "mirror")))))
		})

		DescribeTable("gets DNS and NTP servers only while its nodes have them as files", func(ctx SpecContext, path string, servers OmegaMatcher) {
			stored := newOSConfig(purpose)
			stored.Spec.ProviderConfig, stored.Status.ExtensionFiles = nil, []extensionsv1alpha1.File{{Path: path}}
			Expect(admitOSConfig(ctx, stored, stored, isolated)).To(haveIsolation(And(HaveField("DNSServers", servers), HaveField("NTPServers", servers))))
		},
			Entry(nil, "/etc/resolv.conf", Not(BeEmpty())),
			Entry(nil, "/etc/systemd/resolved.conf.d/dns.conf", Not(BeEmpty())),
			Entry(nil, "/etc/systemd/timesyncd.conf", Not(BeEmpty())),
			Entry(nil, "/etc/other", BeEmpty()),
		)

		It("is not changed while it is being deleted", func(ctx SpecContext) {
			osc := newOSConfig(purpose)
			osc.DeletionTimestamp = new(metav1.Now())
			Expect(admitOSConfig(ctx, osc, osc, isolated)).To(HaveField("Spec", osc.Spec))
		})

		It("is refused for a mistake in the pool's mirrors, unless the Shoot is being deleted", func(ctx SpecContext) {
			mistake := imageConfig + "{networkIsolation: 1}"
			Expect(admitOSConfig(ctx, newOSConfig(purpose), nil, isolated, mistake)).Error().To(MatchError(ContainSubstring("workers[0].machine.image.providerConfig")))
			Expect(admitOSConfig(ctx, newOSConfig(purpose), nil, isolated, mistake, "/metadata/deletionTimestamp = '2026-01-01T00:00:00Z'")).Error().NotTo(HaveOccurred())
		})
	},
		Entry("restricted, when provisioning", "restricted", provision),
		Entry("forbidden, when reconciling", "forbidden", reconcile),
	)
})

// BenchmarkOperatingSystemConfig measures the handler for gardenlet's update, whose request has about 50 kB.
func BenchmarkOperatingSystemConfig(b *testing.B) {
	RegisterTestingT(b)
	osc := withGardenersKubelet()
	for i := range 20 {
		osc.Spec.Files = append(osc.Spec.Files, extensionsv1alpha1.File{Path: fmt.Sprint("/etc/file-", i), Content: extensionsv1alpha1.FileContent{
			Inline: &extensionsv1alpha1.FileContentInline{Encoding: "b64", Data: strings.Repeat("data", 250)},
		}})
	}
	request := inmemory.Request(osc, osc)
	for _, access := range []string{"baseline", "forbidden"} {
		handler := newWebhook(workload.Pull{}, accessType+access).Webhook.Handler
		b.Run(access, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if response := handler.Handle(b.Context(), request); len(response.Patches) == 0 {
					b.Fatal(response.Result)
				}
			}
			b.ReportMetric(float64(len(request.Object.Raw)+len(request.OldObject.Raw)), "request-bytes")
		})
	}
}
