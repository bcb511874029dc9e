package manifest_test

import (
	"crypto/rand"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
)

var _ = Describe("Parse", func() {
	const (
		list  = "apiVersion: v1\nkind: List\nitems:\n"
		itemA = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}`
		itemB = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`
	)
	a, b := configMap("a"), configMap("b")

	It("says where and what each object is", func() {
		documents, err := parse(a + "---\n---\napiVersion: core.gardener.cloud/v1beta1\nkind: Shoot\nmetadata: {name: web, namespace: dev}\n")
		Expect(err).NotTo(HaveOccurred())
		Expect(documents).To(HaveLen(2))
		Expect(documents[1]).To(Equal(manifest.Document{
			Source:           "in.yaml",
			Index:            1,
			Line:             7,
			GroupVersionKind: schema.GroupVersionKind{Group: "core.gardener.cloud", Version: "v1beta1", Kind: "Shoot"},
			Name:             "web",
			Namespace:        "dev",
			JSON:             []byte(`{"apiVersion":"core.gardener.cloud/v1beta1","kind":"Shoot","metadata":{"name":"web","namespace":"dev"}}`),
		}))
		Expect(documents[1].String()).To(Equal("in.yaml:7: Shoot dev/web"))
	})

	DescribeTable("finds the objects in",
		func(content string, expected ...string) {
			Expect(names(parse(content))).To(HaveExactElements(expected))
		},
		Entry("an empty file", ""),
		Entry("a file of comments", "# nothing\n"),
		Entry("several documents", a+"---\n"+b, "a", "b"),
		Entry("empty and comment-only documents", "---\n---\n"+a+"--- # next\n# nothing\n---\n"+b+"...\n---\n", "a", "b"),
		Entry("CRLF lines", strings.ReplaceAll(a+"---\n"+b, "\n", "\r\n"), "a", "b"),
		Entry("a file with a BOM", "\ufeff---\n"+a, "a"),
		Entry("JSON with a BOM and tabs", "\ufeff"+strings.ReplaceAll(itemA, ", ", ",\n\t"), "a"),
		Entry("JSON documents", itemA+"\n---\n"+itemB, "a", "b"),
		Entry("a List", list+"- "+itemA+"\n- "+itemB+"\n---\n"+configMap("c"), "a", "b", "c"),
		Entry("a typed list", "apiVersion: v1\nkind: ConfigMapList\nitems: ["+itemA+"]", "a"),
		Entry("an empty List", list),
		Entry("a kind that only sounds like a list", "apiVersion: x/v1\nkind: AllowList\nmetadata: {name: a}", "a"),
	)

	It("reads UTF-16, which PowerShell writes", func() {
		content, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a)
		Expect(err).NotTo(HaveOccurred())
		Expect(parseOne(content).Name).To(Equal("a"))
	})

	DescribeTable("reads values as kubectl does",
		func(data string) {
			expected, err := yaml.YAMLToJSON([]byte(a + data))
			Expect(err).NotTo(HaveOccurred())
			Expect(parseOne(a + data).JSON).To(MatchJSON(expected))
		},
		Entry("booleans", `data: [yes, "yes", off, 'off', True, y]`),
		Entry("numbers", `data: [1, "1", 0644, 0x10, 1e3, 24.10, -1, 1_000, 9007199254740993, 1.2.3, !!str 5, !!int "5"]`),
		Entry("dates", "data:\n- 2030-01-31\n- 2030-01-31T23:59:59Z\n- 12:30"),
		Entry("nothing", "data:\n  a:\n  b: ~\n  c: ''\n  d: {e: }\n  f: []\n  g: 'null'"),
		Entry("punctuation", "data:\n- a, b\n- http://host:80/?q=[1]#x\n- --flag={x}\n- ::/0\n- it's\n- größer 🙂"),
		Entry("block text", "data:\n- |2\n    indented\n  ---\n\n- >\n  folded\n    more\n  end\n- |+\n  kept\n\n- plain\n\n  lines"),
		Entry("unusual field names", "data:\n  1: a\n  "+strings.Repeat("k", 300)+": b"),
		Entry("aliases and overridden merges", "base: &base {a: 1, b: 2}\ncopy: *base\ndata:\n  <<: *base\n  b: 3"),
	)

	DescribeTable("refuses",
		func(content, message string) {
			Expect(parse(content)).Error().To(MatchError(HavePrefix(message)))
		},
		Entry("bad syntax, by the line of the file", a+"---\n"+b+"\tdata: {}", "in.yaml: not valid YAML or JSON: line 9:"),
		Entry("a tab as indentation", "metadata:\n\tname: a",
			"in.yaml: not valid YAML or JSON: line 2: found character that cannot start any token; look for a tab"),
		Entry("text that is not UTF-8", a+"data: gr\xf6\xdfer", "in.yaml: not valid YAML or JSON: invalid"),
		Entry("a document that is no object", a+"---\n- x", "in.yaml:6: expected a Kubernetes object"),
		Entry("a missing kind", "apiVersion: v1", "in.yaml:1: kind: is required"),
		Entry("a missing apiVersion", "kind: Shoot", "in.yaml:1: Shoot: apiVersion: is required"),
		Entry("a number as a name", configMap("123"), "in.yaml:1: ConfigMap: metadata.name: must be a string"),
		Entry("a template", configMap("{{ .Values.name }}"), "in.yaml:4: a field name must be text"),
		Entry("a duplicate field", a+"data:\n- x: 1\n  x: 2", "in.yaml:1: ConfigMap a: data[0].x: duplicate field, on lines 6 and 7"),
		Entry("a forgotten separator", a+b, "in.yaml:1: ConfigMap b: apiVersion: duplicate field, on lines 1 and 5"),
		Entry("a duplicate field in a List's JSON item", list+"- "+strings.Replace(itemA, `"a"`, `"a", "name": "a"`, 1),
			"in.yaml:4: ConfigMap a: metadata.name: duplicate field"),
		Entry("a List without items", "apiVersion: v1\nkind: List\nitmes: []", "in.yaml:1: List: items: must be a list"),
		Entry("a List in a List", list+"- {apiVersion: v1, kind: List, items: []}", "in.yaml:4: List: a list cannot hold another list"),
	)

	Describe("limits", func() {
		It("reads a file of exactly 16 MiB", func() {
			Expect(parseOne(a + strings.Repeat(" ", 16<<20-len(a))).Name).To(Equal("a"))
		})

		It("stops reading an endless stream", func() {
			Expect(manifest.Parse("stream", rand.Reader)).Error().To(MatchError("stream: the file is larger than 16 MiB"))
		})

		nested := a + "l0: &l0 x\n"
		for level := 1; level <= 12; level++ {
			nested += fmt.Sprintf("l%d: &l%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*l%d,", level-1), 10))
		}
		repeatedText := func(times int) string {
			return a + "text: &t " + strings.Repeat("x", 1<<16) + "\ndata: [" + strings.Repeat("*t,", times) + "]\n"
		}

		DescribeTable("refuses aliases",
			func(content string) {
				Expect(parse(content)).Error().To(MatchError(MatchRegexp(`^in\.yaml:\d+: aliases expand to more than 16 MiB$`)))
			},
			Entry("that multiply", nested),
			Entry("that repeat a long text", repeatedText(10_000)),
			Entry("that are too much only for all documents together", repeatedText(10)+"---\n"+repeatedText(250)),
			Entry("that hold themselves", a+"data: &self [*self]"),
		)
	})
})
