package manifest_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
)

func TestManifest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manifest")
}

var _ = Describe("Scan", func() {
	DescribeTable("says where and what a document is:", func(content, title string, foreign bool, problems ...string) {
		documents, err := manifest.Scan("in.yaml", strings.NewReader("---\n"+content))
		Expect(err).NotTo(HaveOccurred())
		Expect(documents).To(HaveLen(1))
		Expect(documents[0].String()).To(Equal(title))
		Expect(documents[0].Foreign).To(Equal(foreign))
		Expect(documents[0].Problems).To(HaveLen(len(problems)))
		for i, problem := range documents[0].Problems {
			Expect(problem.String()).To(HavePrefix(problems[i]))
		}
	},
		Entry("an object", "{apiVersion: x/v1, kind: Shoot, metadata: {name: web, namespace: dev}}", "in.yaml:2: Shoot dev/web", false),
		Entry("a list", "- x", "in.yaml:2", true, "expected a Kubernetes object"),
		Entry("a chart's values", "replicas: 1", "in.yaml:2", true, "kind: is required", "apiVersion: is required"),
		Entry("an object without a kind", "{apiVersion: v1, spec: {}}", "in.yaml:2", false, "kind: is required"),
		Entry("an object without an apiVersion", "kind: Shoot", "in.yaml:2: Shoot", false, "apiVersion: is required"),
		Entry("a number as a name", "{apiVersion: v1, kind: Secret, metadata: {name: 1}}", "in.yaml:2: Secret", false, "metadata.name: must be a string"),
	)

	It("names a file that is missing or broken", func() {
		path := filepath.Join(GinkgoT().TempDir(), "a.yaml")
		Expect(manifest.ScanFile(path)).Error().To(And(MatchError(fs.ErrNotExist), MatchError(ContainSubstring(path))))
		Expect(os.WriteFile(path, []byte("kind: ["), 0o600)).To(Succeed())
		Expect(manifest.ScanFile(path)).Error().To(MatchError(HavePrefix(path + ": not valid YAML")))
	})
})

var _ = Describe("Files", func() {
	It("lists a folder's manifests by name, follows links, and skips hidden names", func() {
		dir, elsewhere := GinkgoT().TempDir(), GinkgoT().TempDir()
		for _, path := range []string{dir + "/c.json", dir + "/a.yaml/b.YML", dir + "/notes.txt", dir + "/._a.yaml", dir + "/.git/a.yaml", elsewhere + "/e.yaml"} {
			Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
			Expect(os.WriteFile(path, nil, 0o600)).To(Succeed())
		}
		Expect(os.Symlink(elsewhere, dir+"/d")).To(Succeed())
		Expect(os.Symlink(dir, elsewhere+"/loop")).To(Succeed())

		Expect(manifest.Files(dir)).To(HaveExactElements(dir+"/a.yaml/b.YML", dir+"/c.json", dir+"/d/e.yaml"))
		Expect(manifest.Files(dir + "/notes.txt")).To(HaveExactElements(dir + "/notes.txt"))
	})

	It("refuses a folder without manifests", func() {
		dir := GinkgoT().TempDir()
		Expect(manifest.Files(dir)).Error().To(MatchError(dir + ": the folder has no *.yaml, *.yml or *.json file"))
	})
})
