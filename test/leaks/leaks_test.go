package leaks_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/leaks"
)

func TestLeaks(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Leaks")
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func compressed[W io.WriteCloser](newWriter func(io.Writer) W, text string) string {
	var buffer bytes.Buffer
	writer := newWriter(&buffer)
	Expect(io.WriteString(writer, strings.Repeat(text+"\n", 20))).Error().NotTo(HaveOccurred())
	Expect(writer.Close()).To(Succeed())
	return buffer.String()
}

var _ = DescribeTable("A value is found, and no other, in", func(hide func(string) string) {
	const value = "a key/of?some>length~~"
	Expect(leaks.Values{"the first of two values", value}.In([]byte(hide(value)))).To(BeTrue())
	Expect(leaks.Values{value}.In([]byte(hide("another key/of some length")))).To(BeFalse())
},
	Entry("plain text", func(value string) string { return "key=" + value }),
	Entry("base64 after an escaped line break", func(value string) string { return `first\n` + encoded("key="+value) }),
	Entry("a token's claims", func(value string) string { return "e30." + base64.RawURLEncoding.EncodeToString([]byte(value)) + ".x" }),
	Entry("a data URL in a Secret", func(value string) string { return encoded("100% data:," + url.PathEscape(value)) }),
	Entry("gzip", func(value string) string { return encoded(compressed(gzip.NewWriter, value)) }),
	Entry("a Secret in a ManagedResource", func(value string) string {
		return `{"data.yaml.br":"` + encoded(compressed(brotli.NewWriter, "key: "+encoded(value))) + `"}`
	}),
)
