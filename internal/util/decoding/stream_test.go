package decoding_test

import (
	"crypto/rand"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/decoding"
)

var _ = Describe("Read", func() {
	const list = "kind: List\nitems:\n"

	DescribeTable("finds each object and its line in",
		func(content string, expected ...string) {
			documents, err := read(content)
			Expect(err).NotTo(HaveOccurred())
			var found []string
			for _, document := range documents {
				Expect(document.Problems).To(BeEmpty())
				found = append(found, fmt.Sprintf("%d%s", document.Line, document.JSON))
			}
			Expect(found).To(HaveExactElements(expected))
		},
		Entry("an empty file", ""),
		Entry("a file of comments", "# nothing\n"),
		Entry("several documents", "a: 1\n---\nb: 2", `1{"a":1}`, `3{"b":2}`),
		Entry("empty documents", "---\n---\na: 1\n--- # next\n# nothing\n---\nb: 2\n...\n---\n", `3{"a":1}`, `7{"b":2}`),
		Entry("a comment before the first, indented document", "# ours\n\n  a: 1\n  b: 2", `3{"a":1,"b":2}`),
		Entry("a directive", "%YAML 1.1\n---\na: 1\n--- {b: 2}", `3{"a":1}`, `4{"b":2}`),
		Entry("CRLF lines", "a: 1\r\n---\r\nb: 2\r\n---\r\nc: 3\r\n", `1{"a":1}`, `3{"b":2}`, `5{"c":3}`),
		Entry("CR lines", "a: 1\r---\rb: 2\r", `1{"a":1}`, `3{"b":2}`),
		Entry("Unicode's line breaks", "a: 1\u2028\u2029\u0085\n---\nb: 2\n---\nc: 3", `1{"a":1}`, `6{"b":2}`, `8{"c":3}`),
		Entry("a file with a BOM", "\ufeff---\na: 1", `2{"a":1}`),
		Entry("JSON with a BOM and tabs", "\ufeff\n{\n\t\"b\": 2.0,\r\n\t\"a\": 1\n}\n", `2{"a":1,"b":2}`),
		Entry("JSON objects in a row", "{\"a\": 1}{\"b\": 2}\nnull\n{}", `1{"a":1}`, `1{"b":2}`, `3{}`),
		Entry("JSON with the escapes that YAML lacks", `{"a": "\ud83d\ude00\/"}`, `1{"a":"😀/"}`),
		Entry("JSON objects between separators", "{\"a\": 1}\n---\n{\"b\": 2}", `1{"a":1}`, `3{"b":2}`),
		Entry("documents that are no objects", "text\n---\n- a", "1", "3"),
		Entry("a List", list+"- a: &x 1\n-\n- b: *x\n---\nc: 3", `3{"a":1}`, `5{"b":1}`, `7{"c":3}`),
		Entry("a List in JSON", "{\"items\": [\n{\"a\": 1},\n{\"b\": 2}], \"kind\": \"List\"}", `2{"a":1}`, `3{"b":2}`),
		Entry("a typed list", "kind: ShootList\nitems: [{a: 1}]", `2{"a":1}`),
		Entry("an empty List", list),
		Entry("a kind that only sounds like a list", "kind: AllowList", `1{"kind":"AllowList"}`),
	)

	It("reads UTF-16, which PowerShell writes", func() {
		content, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: ü")
		Expect(err).NotTo(HaveOccurred())
		Expect(readOne(content).JSON).To(MatchJSON(`{"a": "ü"}`))
	})

	It("reads YAML 1.1 and overridden merges, as kubectl does", func() {
		document := readOne("base: &base {a: yes, b: 2}\ndata:\n  <<: *base\n  b: 2030-01-31")
		Expect(document.JSON).To(MatchJSON(`{"base": {"a": true, "b": 2}, "data": {"a": true, "b": "2030-01-31"}}`))
		Expect(document.Problems).To(BeEmpty())
	})

	It("gives the same bytes for YAML and JSON, since a pool's hash depends on them", func() {
		const content = `{"z": "<ü>", "a": [1.0, 1e3, 0.5, 9007199254740993, null]}`
		Expect(yaml.YAMLToJSON([]byte(content))).To(Equal(readOne(content).JSON))
	})

	DescribeTable("notes",
		func(content string, problems ...string) {
			documents, err := read(content)
			Expect(err).NotTo(HaveOccurred())
			Expect(texts(documents[0].Problems)).To(HaveExactElements(problems))
		},
		Entry("a duplicate field", "data:\n- x: 1\n  x: 2", "data[0].x: duplicate field, on lines 2 and 3"),
		Entry("a duplicate field in JSON", "{\"a\": {\"x\": 1,\n\"x\": 2}}", "a.x: duplicate field, on lines 1 and 2"),
		Entry("a duplicate field in a List's item", list+"- {x: 1, x: 2}", "x: duplicate field, on lines 3 and 3"),
		Entry("a forgotten separator between Lists", list+"- {}\n"+list, "kind: duplicate field, on lines 1 and 4", "items: duplicate field, on lines 2 and 5"),
		Entry("a custom tag", "a: !s31337", "a: custom tags are not supported; put quotes around a value that starts with !"),
	)

	DescribeTable("names an invisible character",
		func(content, description string) {
			Expect(readOne(content).Invisible).To(Equal(description))
		},
		Entry("in the indentation", "a:\n\u00a0\u00a0b: 1", "line 2 has the invisible character U+00A0 (no-break space)"),
		Entry("after a value", "a: 1\nb: metal\u200b", "line 2 has the invisible character U+200B (zero width space)"),
		Entry("but not in quotes, blocks or comments", "a: '\u00a0' # \u00a0\nb: |\n  \u00a0", ""),
	)

	DescribeTable("refuses, without quoting a value,",
		func(content, message string) {
			Expect(read(content)).Error().To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("31337")))))
		},
		Entry("bad syntax, by the line of the file", "a: 1\n---\nb: 2\nc: d: s31337", "not valid YAML or JSON: line 4:"),
		Entry("a tab as indentation", "a:\n\tb: 1", "line 2: found character that cannot start any token; look for a tab"),
		Entry("a no-break space after a colon", "# \u00a0\na:\u00a0s31337\nb: 1", "; line 2 has the invisible character U+00A0 (no-break space)"),
		Entry("a control character", "a: 1\nb: s31337\x1b", "line 2 has the invisible character U+001B (control)"),
		Entry("text that is not UTF-8", "a: 1\nb: gr\xf6\xdfer", "line 2 is not UTF-8"),
		Entry("JSON that is cut off", `{"a": ["s31337"`, "not valid YAML or JSON"),
		Entry("a document after an end marker", "a: 1\n...\nb: s31337", "not valid YAML or JSON"),
		Entry("an open quote", `a: "s31337`, "not valid YAML or JSON"),
		Entry("a leading asterisk", "a: *s31337", "starts with *"),
		Entry("a wrong tag", "a: !!int s31337", "does not fit its !!tag"),
		Entry("a null key", "~: s31337", "null field name"),
		Entry("a number that is too large", `{"a": 31337e2000000000}`, "a number that JSON lacks"),
		Entry("an alias into another document", "a: &x s31337\n---\nb: *x", "line 3: the document cannot be converted"),
		Entry("a template", "a: 1\nb: {{s31337}}", "line 2: a field name must be text"),
		Entry("a List without items", "kind: List\nitmes: []", "line 1: the items of a List must be a list"),
		Entry("a List in a List", list+"- {kind: List, items: []}", "line 3: a List cannot hold another List"),
	)

	Describe("limits", func() {
		It("reads a file of exactly 16 MiB", func() {
			Expect(readOne("{}" + strings.Repeat(" ", 16<<20-2)).JSON).To(MatchJSON("{}"))
		})

		It("stops reading an endless stream", func() {
			Expect(decoding.Read(rand.Reader)).Error().To(MatchError("the file is larger than 16 MiB"))
		})

		It("counts what aliases repeat among a document's values", func() {
			Expect(readOne("a: &a [1, 2]\nb: *a").Values).To(Equal(7))
		})

		bomb := "l0: &l0 x\n"
		for level := 1; level <= 12; level++ {
			bomb += fmt.Sprintf("l%d: &l%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*l%d,", level-1), 10))
		}
		repeatedText := func(times int) string {
			return "text: &t " + strings.Repeat("x", 1<<16) + "\ndata: [" + strings.Repeat("*t,", times) + "]\n"
		}

		DescribeTable("refuses",
			func(content, message string) {
				Expect(read(content)).Error().To(MatchError(ContainSubstring(message)))
			},
			Entry("a long flat list, before it is parsed", "]"+strings.Repeat("1,", 2<<20), "too many values"),
			Entry("aliases that multiply", bomb, "more than 1000000 values"),
			Entry("aliases that repeat a long text", repeatedText(10_000), "more than 32 MiB as JSON"),
			Entry("aliases that are too much only together", repeatedText(300)+"---\n"+repeatedText(300), "more than 32 MiB as JSON"),
			Entry("text that grows in JSON", `"`+strings.Repeat("<", 6<<20)+`"`, "more than 32 MiB as JSON"),
			Entry("an alias inside itself", "a: &self [*self]", "nested more than 100 deep"),
			Entry("deep JSON", strings.Repeat("[", 200)+strings.Repeat("]", 200), "nested more than 100 deep"),
			Entry("a long name", `{"`+strings.Repeat("k", 1025)+`": 1}`, "longer than 1024 bytes"),
			Entry("many documents", strings.Repeat("{}", decoding.MaxDocuments+1), "more than 15000 objects"),
			Entry("many items", list+strings.Repeat("- a\n", decoding.MaxDocuments), "more than 15000 objects"),
		)
	})
})
