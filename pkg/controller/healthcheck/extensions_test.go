package healthcheck_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"

	gardenerhealthcheck "github.com/gardener/gardener/extensions/pkg/controller/healthcheck"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/healthcheck"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/auditfixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inprocess"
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
		s.createExtension(ctx, "metal-audit")
		Expect(check(ctx, s.namespace)).To(HaveField("Status", isTrue))
	})

	Describe("metal-audit, with a ready forwarder,", func() {
		var object *extensionsv1alpha1.Extension
		check := func(ctx context.Context) (*gardenerhealthcheck.SingleCheckResult, error) {
			return healthcheck.AuditCheck(server)(ctx, s.namespace)
		}
		addPod := func(ctx context.Context, name, metricsAddress string) {
			address := netip.MustParseAddrPort(metricsAddress)
			pod := &corev1.Pod{ObjectMeta: s.meta(name), Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: "audit-forwarder", Image: "i", Ports: []corev1.ContainerPort{{Name: "metrics", ContainerPort: int32(address.Port())}},
			}}}}
			pod.Labels = map[string]string{"app": audit.Name}
			create(ctx, pod, `{"podIP": "`+address.Addr().String()+`", "conditions": [{"type": "Ready", "status": "True"}]}`)
		}
		// failing stores a verdict as Gardener's controller does, and returns what the gauge makes of it.
		failing := func(ctx context.Context) map[string]float64 {
			GinkgoHelper()
			verdict := auditfixture.Must(check(ctx))
			kube.SetStatus(ctx, server, object, fmt.Sprintf(`{"conditions": [{"type": %q, "status": %q, "message": %q, "reason": "", "lastTransitionTime": %[4]q, "lastUpdateTime": %[4]q}]}`,
				controlPlane, verdict.Status, verdict.Detail, ago(0)))
			return s.series(newRegistry(), "audit_failing")
		}
		BeforeEach(func(ctx SpecContext) {
			apiServer := createDeployment(ctx, s.meta("kube-apiserver"))
			audit.APIServer{Deployment: apiServer}.Connect(createDeployment(ctx, s.meta(audit.Name)), true)
			Expect(server.Update(ctx, apiServer)).To(Succeed())
			object = s.createExtension(ctx, "metal-audit")
		})

		It("names an output that the reconcile has passed over", func(ctx SpecContext) {
			kube.SetStatus(ctx, server, object, `{"providerStatus": {"apiVersion": "metal.provider.extensions.gardener.cloud/v1alpha1", "kind": "AuditStatus",
				"brokenOutputs": [{"name": "splunk", "message": "is off: no token"}]}}`)
			Expect(check(ctx)).To(And(HaveField("Status", isFalse), HaveField("Detail", "audit output splunk is off: no token")))
		})

		DescribeTable("with a broken output", func(ctx SpecContext, effect string, value float64) {
			kube.SetStatus(ctx, server, object, `{"providerStatus": {"brokenOutputs": [{"name": "splunk", "message": "`+effect+`: no token"}]}}`)
			Expect(failing(ctx)).To(ConsistOf(value))
		},
			Entry("loses events if that is off", audit.OutputIsOff, 1.0),
			Entry("loses none if that keeps its token", "keeps its former token and CA", 0.0),
		)

		DescribeTable("counts as losing events without its forwarder, unless the shoot", func(ctx SpecContext, shoot string) {
			Expect(server.Delete(ctx, &appsv1.Deployment{ObjectMeta: s.meta(audit.Name)})).To(Succeed())
			Expect(failing(ctx)).To(ConsistOf(1.0))
			kube.Merge(ctx, server, s.cluster(), `{"spec": {"shoot": `+shoot+`}}`)
			Expect(failing(ctx)).To(ConsistOf(0.0))
		},
			Entry("is being created", `{"status": {"lastOperation": {"type": "Create", "state": "Processing"}}}`),
			Entry("hibernates", `{"spec": {"hibernation": {"enabled": true}}}`),
			Entry("wakes up", `{"status": {"hibernated": true}}`),
			Entry("is being restored", `{"status": {"lastOperation": {"type": "Restore", "state": "Processing"}}}`),
		)

		It("names an output that refuses one forwarder's events, until it takes some", func(ctx SpecContext) {
			pki, receiver := auditfixture.NewPKI(), fixture.NewReceiver()
			flags := pki.WriteFiles(GinkgoT().TempDir(), fixture.CA(receiver.Server), auditforwarder.OutputConfig{Name: "archive", Type: "https", URL: receiver.URL, CAFile: "receiver.crt"})
			var forwarder *inprocess.Server
			for _, name := range []string{"idle", "used"} {
				forwarder = auditfixture.Must(inprocess.Start(func(log io.Writer) inprocess.Command { return auditforwarder.New(log, log) }, flags...))
				addPod(ctx, name, forwarder.MetricsAddress)
			}
			earlierVersion := httptest.NewServer(http.NotFoundHandler())
			DeferCleanup(earlierVersion.Close)
			addPod(ctx, "earlier", earlierVersion.Listener.Addr().String())
			apiServer := pki.ClientWith(pki.Client)
			DeferCleanup(apiServer.CloseIdleConnections)
			send := func() {
				response := auditfixture.Must(apiServer.Post("https://"+forwarder.Address, "", strings.NewReader(auditfixture.List("{}"))))
				Expect(response.Body.Close()).To(Succeed())
			}

			receiver.Fail(http.StatusUnauthorized)
			send()
			Eventually(check).WithContext(ctx).Should(And(HaveField("Status", isFalse),
				HaveField("Detail", "audit output archive loses events: the receiver answered 401 Unauthorized")))
			Expect(failing(ctx)).To(ConsistOf(1.0))

			receiver.Answer(nil)
			send()
			Expect(check(ctx)).To(HaveField("Status", isTrue))
			Expect(failing(ctx)).To(ConsistOf(0.0))
		})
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
