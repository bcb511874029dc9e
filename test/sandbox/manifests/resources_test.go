package manifests_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/apiserver/pkg/audit/policy"
)

var _ = Describe("The audit policy of a Shoot that has none", func() {
	It("passes the API server's loader, and logs nothing", func() {
		loaded, err := policy.LoadPolicyFromBytes([]byte(load(example).AuditPolicy()))
		Expect(err).NotTo(HaveOccurred())
		Expect(loaded.Rules).To(HaveExactElements(audit.PolicyRule{Level: audit.LevelNone}))
	})
})
