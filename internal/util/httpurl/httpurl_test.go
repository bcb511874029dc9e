package httpurl_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/httpurl"
)

func TestHTTPURL(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "HTTP URLs")
}

var _ = DescribeTable("Parse", func(text string, valid bool) {
	_, ok := httpurl.Parse(text)
	Expect(ok).To(Equal(valid))
},
	Entry(nil, "https://metal.example.com/metal", true),
	Entry(nil, "http://[::1]:8080", true),
	Entry(nil, "http://metal_api:65535", true),
	Entry(nil, "", false),
	Entry(nil, "metal.example.com:8080", false),
	Entry(nil, "ftp://metal.example.com", false),
	Entry(nil, "https:///metal", false),
	Entry(nil, "https://metal.example.com:0", false),
	Entry(nil, "https://metal.example.com:65536", false),
)
