// Package charts_test checks what the charts render. The integration suites run it.
package charts_test

import (
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/charts"
)

const (
	root          = "../.."
	providerName  = "gardener-extension-provider-metal"
	admissionName = "gardener-extension-admission-metal"
)

func TestCharts(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Charts")
}

// archives holds each chart once it is packaged.
var archives = map[bundle.Chart][]byte{}

func installation(chart bundle.Chart, values ...string) charts.Installation {
	GinkgoHelper()
	if archives[chart] == nil {
		archive, err := bundle.Development(root).Package(chart)
		Expect(err).NotTo(HaveOccurred())
		archives[chart] = archive
	}
	return charts.Installation{Archive: archives[chart], Release: "provider-metal", Namespace: "own", KubernetesVersion: "v1.34.3", Values: values}
}

func render(chart bundle.Chart, values ...string) []client.Object {
	GinkgoHelper()
	objects, err := installation(chart, values...).Objects()
	Expect(err).NotTo(HaveOccurred(), "with the values %s", values)
	return objects
}

func deployment(objects []client.Object) *appsv1.Deployment {
	GinkgoHelper()
	deployments := fixture.All[*appsv1.Deployment](objects)
	Expect(deployments).To(HaveLen(1))
	return deployments[0]
}

func container(objects []client.Object) corev1.Container {
	GinkgoHelper()
	return deployment(objects).Spec.Template.Spec.Containers[0]
}

func readFile(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}
