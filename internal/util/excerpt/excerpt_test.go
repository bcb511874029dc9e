package excerpt_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

func TestExcerpt(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Excerpts")
}

var _ = Describe("An excerpt", func() {
	DescribeTable("of at most eight bytes", func(text, expected string) {
		Expect(excerpt.Of(text, 8)).To(Equal(expected))
	},
		Entry("is a text that just fits", "no quota", "no quota"),
		Entry("shows that it was cut", "no quotas", "no qu..."),
		Entry("ends before a character that the cut would split", "Stra\u00dfenname", "Stra..."),
		Entry("leaves out bytes that are no text, which JSON would triple", "a\xffb", "ab"),
	)

	It("of a list names ten items, and counts the others", func() {
		Expect(excerpt.List(strings.Split("abcdefghij", ""), ",")).To(Equal("a,b,c,d,e,f,g,h,i,j"))
		Expect(excerpt.List(strings.Split("abcdefghijkl", ""), ",")).To(Equal("a,b,c,d,e,f,g,h,i,j,and 2 more"))
	})

	It("is valid and within its limit, wherever the cut falls", func() {
		const text = "a\u00df\u20ac\U0001F525\xff\u20acz"
		for limit := range len(text) + 2 {
			result := excerpt.Of(text, limit)
			Expect(len(result)).To(BeNumerically("<=", limit))
			Expect(result).To(Satisfy(utf8.ValidString))
		}
	})
})
