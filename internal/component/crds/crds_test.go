package crds_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
)

func TestCRDs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "CRDs")
}

var _ = Describe("The CRDs", func() {
	It("are each deployed to the seed or to the shoots", func() {
		all := slices.Concat(crds.ShootFirewall(), crds.MetalLB(), crds.Snapshots())
		for _, manifest := range crds.Seed() {
			crd, err := kubernetesutils.DecodeCRD(manifest)
			Expect(err).NotTo(HaveOccurred())
			all = append(all, crd)
		}
		files, err := filepath.Glob("generated/*.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(files).NotTo(BeEmpty())
		for _, file := range files {
			group, plural, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), ".yaml"), "_")
			Expect(all).To(ContainElement(HaveField("Name", plural+"."+group)))
		}
	})

	It("come in a list that the caller may change", func() {
		crds.MetalLB()[0] = nil
		Expect(crds.MetalLB()[0]).NotTo(BeNil())
	})

	It("of snapshots are approved, store v1, and keep v1beta1 without serving it", func() {
		version := func(name string, active bool) OmegaMatcher {
			return And(HaveField("Name", name), HaveField("Served", active), HaveField("Storage", active))
		}
		Expect(crds.Snapshots()).To(HaveEach(And(
			HaveField("Annotations", HaveKey(apiextensionsv1.KubeAPIApprovedAnnotation)),
			HaveField("Spec.Versions", ConsistOf(version("v1", true), version("v1beta1", false))),
		)))
	})
})
