package auditforwarder_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/auditfixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

var _ = Describe("A Splunk output", func() {
	BeforeEach(func() {
		startReceivers()
		outputs = outputs[1:]
	})

	DescribeTable("logs the code of a refusal, and never the token", func(disturb func(), logged string) {
		launch()
		disturb()
		Expect(post(listOf(oddEvent))).To(Equal(http.StatusServiceUnavailable))
		Eventually(forwarder.Output).Should(ContainSubstring(logged))
		Expect(forwarder.Output()).NotTo(ContainSubstring(token))
	},
		Entry("for a wrong token", func() { splunk.Configure(func(s *fixture.SplunkSettings) { s.Token = "other" }) }, "403 Forbidden, with Splunk's code 4 (the token is invalid)"),
		Entry("for a wrong index", func() { splunk.Configure(func(s *fixture.SplunkSettings) { s.Index = "other" }) }, "400 Bad Request, with Splunk's code 7 (the index"),
		Entry("for an unknown code whose text quotes the token", func() {
			splunk.Answer(func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, `{"text":"`+token+`","code":99}`, http.StatusBadRequest)
			})
		}, `with Splunk's code 99"`),
		Entry("for a code that is the token", func() {
			splunk.Answer(func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, `{"code":"`+token+`"}`, http.StatusBadRequest)
			})
		}, `400 Bad Request"`),
	)

	Describe("keeps to the size limits", func() {
		indexedEvent := func() auditv1.Event {
			var envelope struct{ Event auditv1.Event }
			Expect(splunk.Lines()).To(HaveLen(1))
			Expect(json.Unmarshal([]byte(splunk.Lines()[0]), &envelope)).To(Succeed())
			return envelope.Event
		}
		BeforeEach(func() { launch() })

		It("by splitting a large batch", func() {
			splunk.Configure(func(s *fixture.SplunkSettings) { s.MaxContentLength = 1_000_000 })
			Expect(post(listOf(slices.Repeat([]string{eventOf(auditforwarder.MaxEventSize)}, auditforwarder.MaxBatchEvents)...))).To(Equal(http.StatusOK))
			Expect(len(splunk.Lines())).To(Equal(auditforwarder.MaxBatchEvents)) //nolint:ginkgolinter // HaveLen would print megabytes.
		})

		It("without changing an event that just fits", func() {
			Expect(post(listOf(eventOf(4_999_900)))).To(Equal(http.StatusOK))
			Expect(indexedEvent().Annotations).To(BeEmpty())
		})

		DescribeTable("by taking the bodies out of a larger event, for Splunk alone", func(size int) {
			large := `{"annotations":{"a":"b"},"responseObject":{},` + eventOf(size)[1:]
			Expect(post(listOf(large))).To(Equal(http.StatusOK))
			Expect(indexedEvent()).To(And(HaveField("RequestObject", BeNil()), HaveField("ResponseObject", BeNil()), HaveField("User.Username", "admin"),
				HaveField("Annotations", Equal(map[string]string{"a": "b", "audit.k8s.io/truncated": "true"}))))
			Expect(slices.Equal(archive.Lines(), []string{large})).To(BeTrue())
		},
			Entry("that only its envelope makes too large", 4_999_940),
			Entry("that is as large as the API server allows", 8<<20-100),
		)

		It("by cutting the strings of an event that is too large without bodies", func() {
			// The API server takes a URI of a megabyte, and writes six bytes for each ampersand.
			event := auditfixture.Must(json.Marshal(auditv1.Event{Verb: "delete", RequestURI: "/api/v1/nodes/a?" + strings.Repeat("&", 1_000_000)}))
			Expect(post(listOf(string(event)))).To(Equal(http.StatusOK))
			Expect(indexedEvent()).To(And(HaveField("Verb", "delete"), HaveField("RequestURI", MatchRegexp(`^/api/v1/nodes/a\?&+\.\.\.$`)),
				HaveField("Annotations", HaveKey("audit.k8s.io/truncated"))))
		})
	})

	Describe("with indexer acknowledgment", func() {
		counted := func(result string, events int) OmegaMatcher {
			return ContainSubstring("provider_metal_audit_splunk_acknowledgments_total{output=\"splunk\",result=%q} %d\n", result, events)
		}
		pollAndCount := func(ctx context.Context) string {
			pollAcks(ctx)
			return metrics()
		}
		stall := func(stalled bool) { splunk.Configure(func(s *fixture.SplunkSettings) { s.Stalled = stalled }) }
		numbered := func(n int) string { return fmt.Sprintf(`{"n":%d}`, n) }
		BeforeEach(func() { splunk.Configure(func(s *fixture.SplunkSettings) { s.Acknowledgment = true }) })

		It("fetches each acknowledgment from the indexer that gave it, so that the channel is not busy", func(ctx SpecContext) {
			splunk.Configure(func(s *fixture.SplunkSettings) { s.MaxPending, s.Sticky = 2, true })
			launchWithoutPollers()
			for round := 1; round <= 2; round++ {
				Expect(post(listOf(oddEvent))).To(Equal(http.StatusOK))
				Expect(post(listOf(oddEvent, oddEvent))).To(Equal(http.StatusOK))
				Eventually(ctx, pollAndCount).Should(counted("indexed", 3*round))
			}
			Expect(splunk.Lines()).To(HaveLen(6))
		})

		It("lets no request wait for the indexer, and sends again what a restart of Splunk has lost", func(ctx SpecContext) {
			launchWithoutPollers()
			stall(true)
			Expect(post(listOf(numbered(1)))).To(Equal(http.StatusOK))
			splunk.Restart()
			stall(false)

			Expect(post(listOf(numbered(2)))).To(Equal(http.StatusOK))

			Eventually(ctx, pollAndCount).Should(And(counted("resent", 1), counted("indexed", 2), counted("unconfirmed", 0)))
			Expect(splunk.Lines()).To(HaveExactElements(ContainSubstring(numbered(1)), ContainSubstring(numbered(2)), Equal(splunk.Lines()[0])))
			Expect(get("/failures")).To(MatchJSON(`{}`))
		})

		It("sends an overdue request again, and only once", func(ctx SpecContext) {
			launchWithoutPollers("--splunk-ack-timeout=1ms")
			stall(true)
			Expect(post(listOf(oddEvent))).To(Equal(http.StatusOK))

			Eventually(ctx, pollAndCount).Should(And(counted("resent", 1), counted("unconfirmed", 1), counted("indexed", 0)))
			Expect(splunk.Lines()).To(HaveLen(2))
			Eventually(forwarder.Output).Should(ContainSubstring("may be lost"))

			By("reporting the loss to the health check, although Splunk takes the next batch")
			Expect(post(listOf(oddEvent))).To(Equal(http.StatusOK))
			Expect(get("/failures")).To(MatchJSON(`{"splunk": "Splunk has taken some, and never confirmed them"}`))
		})

		It("keeps a lost request for as long as Splunk refuses it", func(ctx SpecContext) {
			launchWithoutPollers()
			stall(true)
			Expect(post(listOf(numbered(1)))).To(Equal(http.StatusOK))
			splunk.Restart()
			splunk.Configure(func(s *fixture.SplunkSettings) { s.MaxPending = 1 })
			Expect(post(listOf(numbered(2)))).To(Equal(http.StatusOK))
			pollAcks(ctx)
			Expect(forwarder.Output()).To(ContainSubstring("code 9"))

			splunk.Configure(func(s *fixture.SplunkSettings) { s.MaxPending, s.Stalled = 0, false })

			Eventually(ctx, pollAndCount).Should(And(counted("resent", 1), counted("indexed", 1)))
		})

		It("keeps no more copies than its memory allows", func(ctx SpecContext) {
			launchWithoutPollers()
			stall(true)
			for range 3 {
				Expect(post(listOf(eventOf(3 << 20)))).To(Equal(http.StatusOK))
			}
			splunk.Restart()
			stall(false)
			for n := range 3 {
				Expect(post(listOf(numbered(n)))).To(Equal(http.StatusOK))
			}
			Eventually(ctx, pollAndCount).Should(And(counted("resent", 2), counted("unconfirmed", 1)))
		})

		It("fetches its last acknowledgments before it ends", func() {
			launch()
			Expect(post(listOf(oddEvent))).To(Equal(http.StatusOK))
			Expect(forwarder.Stop()).To(Succeed())
			Expect(splunk.Acknowledged()).To(Equal(1))
		})
	})
})
