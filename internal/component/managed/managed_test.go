package managed_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"unicode"

	"github.com/andybalholm/brotli"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/managed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
)

func TestManaged(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Managed")
}

// roundTrip reads the objects of one type as the resource manager does.
func roundTrip[T any](objects ...client.Object) (decoded []T) {
	GinkgoHelper()
	data, err := managed.Data(scheme.New(), objects)
	Expect(err).NotTo(HaveOccurred())
	decoder := yaml.NewYAMLOrJSONDecoder(brotli.NewReader(bytes.NewReader(data["data.yaml.br"])), 1024)
	for {
		var object T
		if err := decoder.Decode(&object); err != nil {
			Expect(err).To(MatchError(io.EOF))
			return decoded
		}
		decoded = append(decoded, object)
	}
}

func configMap(name, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"text": text}}
}

var _ = Describe("A ManagedResource's content", func() {
	It("keeps every character, and text that looks like YAML", func() {
		var all []rune
		for r := range rune(unicode.MaxRune) {
			all = append(all, r)
		}
		first, second := configMap("first", string(all)), configMap("second", "\n---\nkind: Secret # {a: b}")
		// Without the matcher, which would print megabytes.
		decoded := roundTrip[corev1.ConfigMap](first, second)
		Expect(decoded).To(HaveLen(2))
		Expect(bytes.Equal([]byte(decoded[0].Data["text"]), []byte(string(all)))).To(BeTrue())
		Expect(decoded[1]).To(And(HaveField("Kind", "ConfigMap"), HaveField("Data", second.Data)))
	})

	It("does not depend on what was serialized before, since its checksum names the secret", func() {
		random, kinds := rand.New(rand.NewPCG(1, 2)), scheme.New() // #nosec G404 -- The text only has to vary.
		content := func(lines int) []client.Object {
			var text []byte
			for range lines {
				text = fmt.Appendf(text, "key-%d: %x\n", random.IntN(50), random.Uint32())
			}
			return []client.Object{configMap("a", string(text))}
		}
		for _, lines := range []int{1, 100, 20_000} {
			objects := content(lines)
			first, err := managed.Data(kinds, objects)
			Expect(err).NotTo(HaveOccurred())
			for _, others := range []int{50_000, 10} {
				Expect(managed.Data(kinds, content(others))).To(HaveLen(1))
				Expect(managed.Data(kinds, objects)).To(Equal(first))
			}
		}
	})

	It("cannot have an object twice", func() {
		Expect(managed.Data(scheme.New(), []client.Object{configMap("a", "1"), configMap("a", "2")})).Error().To(MatchError(ContainSubstring("twice")))
	})
})
