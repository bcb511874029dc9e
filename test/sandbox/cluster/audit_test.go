package cluster

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The audit log", func() {
	It("yields each request once, and no half-written line", func() {
		Expect(parseAuditLog([]byte(`{"auditID":"1","verb":"watch","stage":"ResponseStarted"}
{"auditID":"2","verb":"get","stage":"ResponseComplete"}
{"auditID":"1","verb":"watch","stage":"ResponseComplete"}
{"auditID":"3","ve`))).To(HaveExactElements(HaveField("Verb", "watch"), HaveField("Verb", "get")))
	})
})
