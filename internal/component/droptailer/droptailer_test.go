package droptailer_test

import (
	"path"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/droptailer"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestDroptailer(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Droptailer")
}

var _ = Describe("droptailer", func() {
	var secrets workload.Secrets
	BeforeEach(func() {
		secrets = workload.Secrets{
			"droptailer-server": {Data: map[string][]byte{"tls.crt": {1}, "tls.key": {2}, "ca.crt": {3}}},
			"droptailer-client": {Data: map[string][]byte{"tls.crt": {4}}},
		}
	})
	pod := func() corev1.PodTemplateSpec {
		return fixture.Named[*appsv1.Deployment](droptailer.Objects("", secrets), "droptailer").Spec.Template
	}

	It("stands where the firewall looks for its pod and for the client certificate", func() {
		Expect(droptailer.Objects("", secrets)).To(HaveEach(HaveField("GetNamespace()", "firewall")))
		Expect(pod().Labels).To(HaveKeyWithValue("app", "droptailer"))
		Expect(fixture.Named[*corev1.Secret](droptailer.Objects("", secrets), "droptailer-client").Data).To(Equal(secrets["droptailer-client"].Data))
	})

	It("is pointed to files that its mounted secret has", func() {
		secret := fixture.Named[*corev1.Secret](droptailer.Objects("", secrets), pod().Spec.Volumes[0].Secret.SecretName)
		container := pod().Spec.Containers[0]
		Expect(container.Env).To(HaveLen(3))
		for _, variable := range container.Env {
			Expect(path.Dir(variable.Value)).To(Equal(container.VolumeMounts[0].MountPath))
			Expect(secret.Data).To(HaveKey(path.Base(variable.Value)))
		}
	})

	It("restarts when either certificate changes", func() {
		for _, secret := range secrets {
			before := pod().Annotations
			secret.Data["tls.crt"] = []byte("renewed")
			Expect(pod().Annotations).NotTo(Equal(before))
		}
	})

	It("may connect to nothing", func() {
		Expect(fixture.Named[*networkingv1.NetworkPolicy](droptailer.Objects("", secrets), "droptailer").Spec).To(And(
			HaveField("PolicyTypes", ConsistOf(networkingv1.PolicyTypeEgress)), HaveField("Egress", BeEmpty())))
	})
})
