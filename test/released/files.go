package released

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"text/template"

	"github.com/gardener/gardener/pkg/client/kubernetes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// Holdings returns what metal-api held for the shoot. It may be called after Load.
func (r *Recording) Holdings() (holdings metalsim.Holdings) {
	GinkgoHelper()
	Expect(yaml.UnmarshalStrict(r.render("metal.yaml"), &holdings)).To(Succeed())
	return holdings
}

// objects stay unstructured, because today's types could drop a field that the release has stored.
func (r *Recording) objects(file string) (objects []*unstructured.Unstructured) {
	GinkgoHelper()
	reader := kubernetes.NewManifestReader(r.render(file))
	for {
		object, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		Expect(err).NotTo(HaveOccurred(), file)
		objects = append(objects, object)
	}
}

func (r *Recording) render(file string) []byte {
	GinkgoHelper()
	parsed, err := template.ParseFiles(filepath.Join(r.Dir, file))
	Expect(err).NotTo(HaveOccurred())
	var text bytes.Buffer
	Expect(parsed.Execute(&text, r.values)).To(Succeed())
	return text.Bytes()
}
