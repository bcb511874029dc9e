package controlplane_test

import (
	"encoding/json"
	"testing"

	"github.com/gardener/gardener/pkg/utils/managedresources"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	jsonserializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// BenchmarkSerialization compares package managed with Gardener's registry, for the three ManagedResources of one shoot.
// The registry gets every advantage: a JSON serializer, and the CRDs serialized beforehand.
func BenchmarkSerialization(b *testing.B) {
	RegisterTestingT(b)
	kinds := scheme.New()
	seed, shoot, storage := render(fullValues(fixture.Shoot("baseline")))
	resources := [][]client.Object{seed, shoot, storage}

	b.Run("managed", func(b *testing.B) {
		for b.Loop() {
			for _, objects := range resources {
				Expect(managed.Data(kinds, objects)).To(HaveLen(1))
			}
		}
	})

	b.Run("registry", func(b *testing.B) {
		codecs := serializer.NewCodecFactory(kinds)
		asJSON := jsonserializer.NewSerializerWithOptions(jsonserializer.DefaultMetaFactory, kinds, kinds, jsonserializer.SerializerOptions{})
		serialized := map[client.Object][]byte{}
		for _, crd := range fixture.All[*apiextensionsv1.CustomResourceDefinition](shoot) {
			document, err := json.Marshal(crd)
			Expect(err).NotTo(HaveOccurred())
			serialized[crd] = document
		}
		for b.Loop() {
			for _, objects := range resources {
				registry := managedresources.NewRegistry(kinds, codecs, asJSON)
				for _, object := range objects {
					if document, ok := serialized[object]; ok {
						registry.AddSerialized(object.GetName(), document)
					} else {
						Expect(registry.Add(object)).To(Succeed())
					}
				}
				Expect(registry.SerializedObjects()).To(HaveLen(1))
			}
		}
	})
}
