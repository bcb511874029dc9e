package healthcheck_test

import (
	"context"
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

func (s *testShoot) createExtension(ctx context.Context, extensionType string) *extensionsv1alpha1.Extension {
	GinkgoHelper()
	object := &extensionsv1alpha1.Extension{ObjectMeta: s.meta(extensionType)}
	object.Spec.Type = extensionType
	createForSpec(ctx, object)
	return object
}

var _ = Describe("The health of the Extension", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) { s = newNamespace(ctx, "calico") })

	It("metal-audit needs a connected API server and a ready forwarder", func(ctx SpecContext) {
		check := healthcheck.AuditCheck(server)
		apiServer := createDeployment(ctx, s.meta("kube-apiserver"))
		Expect(check(ctx, s.namespace)).To(HaveField("Detail", ContainSubstring("does not send its audit events")))
		audit.APIServer{Deployment: apiServer}.Connect(&appsv1.Deployment{}, true)
		Expect(server.Update(ctx, apiServer)).To(Succeed())
		Expect(check(ctx, s.namespace)).To(HaveField("Detail", ContainSubstring("metal-audit-forwarder does not exist")))
		createDeployment(ctx, s.meta("metal-audit-forwarder"))
		Expect(check(ctx, s.namespace)).To(HaveField("Status", isTrue))
	})

	It("metal-environments names the first environments that are not ready, or else a failed repair", func(ctx SpecContext) {
		check, object := healthcheck.EnvironmentsCheck(server), s.createExtension(ctx, "metal-environments")
		kube.SetStatus(ctx, server, object, `{"lastError": {"description": "the shoot is down"}}`)
		Expect(check(ctx, s.namespace)).To(And(HaveField("Status", isFalse), HaveField("Detail", HaveSuffix("not reconciled: the shoot is down"))))

		entries := []string{`{"namespace": "fine", "ready": true}`}
		for i := range 7 {
			entries = append(entries, fmt.Sprintf(`{"namespace": "n%d", "ready": false, "message": "it exists"}`, i))
		}
		kube.SetStatus(ctx, server, object, `{"providerStatus": {"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "EnvironmentsStatus", "environments": [`+strings.Join(entries, ",")+`]}}`)
		Expect(check(ctx, s.namespace)).To(And(HaveField("Status", isFalse), HaveField("Detail", MatchRegexp("^environment n0: it exists; .*n4: it exists; and 2 more$"))))
	})
})
