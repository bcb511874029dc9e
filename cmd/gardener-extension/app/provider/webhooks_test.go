package provider

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func TestProvider(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Provider")
}

var _ = DescribeTable("The sync of the shoots' webhooks is rate limited", func(configured, wanted float32) {
	Expect(webhookSyncConfig(&rest.Config{QPS: configured}).QPS).To(Equal(wanted))
},
	Entry("below a high limit", float32(300), float32(50)),
	Entry("by a lower limit", float32(20), float32(20)),
	Entry("if the controllers have no limit", float32(-1), float32(50)),
)
