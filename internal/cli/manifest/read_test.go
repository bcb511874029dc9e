package manifest_test

import (
	"io/fs"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
)

var _ = Describe("Read", func() {
	var dir string

	BeforeEach(func() { dir = GinkgoT().TempDir() })

	write := func(name, content string) string {
		GinkgoHelper()
		path := filepath.Join(dir, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
		Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
		return path
	}

	It("reads files in the order given, whatever their extension", func() {
		b, a := write("b.txt", configMap("b")), write("a.yaml", configMap("a"))
		Expect(manifest.Read(b, a)).To(HaveExactElements(HaveField("Source", b), HaveField("Source", a)))
	})

	It("reads a folder's own manifest files, sorted by name", func() {
		write("c.json", `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}}`)
		write("b.yml", configMap("b"))
		write("a.yaml", configMap("a"))
		write("README.md", "# Not a manifest")
		write("._a.yaml", "\x00\x05")
		write("nested.yaml/nested.yaml", configMap("nested"))
		Expect(os.Symlink(write("elsewhere/d.yaml", configMap("d")), filepath.Join(dir, "d.yaml"))).To(Succeed())

		Expect(names(manifest.Read(dir))).To(HaveExactElements("a", "b", "c", "d"))
	})

	It("refuses a folder without manifest files", func() {
		Expect(manifest.Read(dir)).Error().To(MatchError(dir + ": the folder has no *.yaml, *.yml or *.json file"))
	})

	It("names a missing file", func() {
		missing := filepath.Join(dir, "missing.yaml")
		Expect(manifest.Read(missing)).Error().To(And(MatchError(fs.ErrNotExist), MatchError(ContainSubstring(missing))))
	})

	It("names the broken file of a folder", func() {
		write("a.yaml", configMap("a"))
		broken := write("b.yaml", "kind: [")
		Expect(manifest.Read(dir)).Error().To(MatchError(HavePrefix(broken + ":")))
	})
})
