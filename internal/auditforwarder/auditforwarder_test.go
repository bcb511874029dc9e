package auditforwarder_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/auditfixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// oddEvent has all that decoding and encoding it again would change.
const oddEvent = `{"z":1.50,"a":"<\u00e4\n\/ä>","big":12345678901234567890,"z":{"stageTimestamp":"nested"},"stageTimestamp":"2026-01-02T03:04:05.000678Z"}`

var _ = Describe("The audit forwarder", func() {
	BeforeEach(startReceivers)

	It("hands every output the events unchanged, and counts them", func() {
		launch()

		Expect(post(listOf(oddEvent, eventOf(2048)))).To(Equal(http.StatusOK))

		Expect(forwarder.Output()).To(ContainSubstring("\n" + oddEvent + "\n" + eventOf(2048) + "\n"))
		Expect(archive.Posts()).To(HaveExactElements(And(HaveField("Path", "/in"), HaveField("Body", oddEvent+"\n"+eventOf(2048)+"\n"), HaveField("Header", And(
			HaveKeyWithValue("Authorization", []string{"Bearer " + token}), HaveKeyWithValue("Content-Type", []string{"application/x-ndjson"}))))))
		Expect(splunk.Posts()).To(HaveExactElements(And(HaveField("Path", "/services/collector/event"), HaveField("Header", HaveKeyWithValue("Authorization", []string{"Splunk " + token})))))
		Expect(splunk.Lines()).To(HaveExactElements(
			`{"host":"shoot--dev--demo","index":"a\"b","event":`+oddEvent+`,"time":1767323045.000678}`, ContainSubstring(eventOf(2048))))
		for _, output := range outputs {
			Expect(metrics()).To(ContainSubstring(`provider_metal_audit_events_total{output="` + output.Name + `",result="delivered"} 2`))
		}
	})

	It("takes an event whose request is nested as deeply as an API server accepts", func() {
		deep := `{"requestObject":` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + "}"
		launch()
		Expect(post(listOf(deep, oddEvent))).To(Equal(http.StatusOK))
		Expect(archive.Lines()).To(HaveExactElements(deep, oddEvent))
	})

	It("makes one line of an indented event, and gives Splunk a time for one without", func() {
		launch()
		Expect(post("{\r\n \"items\": [\r\n  {\"a\":\r\n 1} ,\n {\n} ],\n \"kind\": \"EventList\" }")).To(Equal(http.StatusOK))
		Expect(archive.Lines()).To(HaveExactElements(MatchJSON(`{"a":1}`), MatchJSON(`{}`)))
		Expect(splunk.Lines()).To(HaveEach(MatchRegexp(`"time":[1-9]\d{9}\.\d{6}}$`)))
	})

	DescribeTable("finds Splunk's collector", func(given, wanted string) {
		outputs[1].URL += given
		splunk.Configure(func(settings *fixture.SplunkSettings) { settings.PathPrefix = wanted })
		launch()
		Expect(post(listOf(oddEvent))).To(Equal(http.StatusOK))
		Expect(splunk.Posts()).To(HaveExactElements(HaveField("Path", wanted+"/services/collector/event")))
	},
		Entry("after a slash", "/", ""),
		Entry("at its full address", "/services/collector/event", ""),
		Entry("at its short address, behind a proxy's path", "/hec/services/collector/", "/hec"),
	)

	DescribeTable("acknowledges nothing, and still serves the other outputs, while a receiver", func(disturb func(), logged string) {
		launch()
		disturb()

		Expect(post(listOf(oddEvent))).To(Equal(http.StatusServiceUnavailable))

		Expect(archive.Lines()).To(HaveExactElements(oddEvent))
		Expect(metrics()).To(And(ContainSubstring(`{output="splunk",result="failed"} 1`), ContainSubstring(`{output="archive",result="failed"} 0`),
			ContainSubstring(`requests_total{code="503"} 1`)))
		Expect(forwarder.Output()).To(And(ContainSubstring(logged), Not(ContainSubstring(token))))
	},
		Entry("is down", func() { splunk.Close() }, "connection refused"),
		Entry("refuses, quoting the token", func() {
			splunk.Answer(func(w http.ResponseWriter, r *http.Request) {
				http.Error(w, r.Header.Get("Authorization"), http.StatusForbidden)
			})
		}, "403 Forbidden"),
		Entry("redirects", func() { splunk.Answer(http.RedirectHandler(archive.URL, http.StatusTemporaryRedirect).ServeHTTP) }, "307"),
		Entry("hangs until the others have the batch", func() {
			splunk.Answer(func(w http.ResponseWriter, _ *http.Request) {
				defer GinkgoRecover()
				Eventually(archive.Lines).ShouldNot(BeEmpty())
				w.WriteHeader(http.StatusGatewayTimeout)
			})
		}, "504"),
	)

	DescribeTable("tells why an output fails, in its own words, when the receiver", func(disturb func(), cause string) {
		disturb()
		launch()
		Expect(get("/failures")).To(MatchJSON(`{}`))
		Expect(post(listOf(oddEvent))).To(Equal(http.StatusServiceUnavailable))
		Expect(get("/failures")).To(MatchJSON(`{"splunk": "` + cause + `"}`))
	},
		Entry("is down", func() { splunk.Close() }, "the receiver cannot be reached"),
		Entry("has another CA", func() { outputs[1].CAFile = "ca.crt" }, "the receiver's certificate is not trusted"),
		Entry("wants another token", func() { splunk.Configure(func(settings *fixture.SplunkSettings) { settings.Token = "another" }) },
			"the receiver answered 403 Forbidden, with Splunk's code 4 (the token is invalid)"),
	)

	It("forgets a failure at the next delivery", func() {
		launch()
		archive.Fail(http.StatusBadGateway)
		Expect(post(listOf(oddEvent))).To(Equal(http.StatusServiceUnavailable))
		archive.Answer(nil)
		Expect(post(listOf(oddEvent))).To(Equal(http.StatusOK))
		Expect(get("/failures")).To(MatchJSON(`{}`))
	})

	It("counts the events of an output that is off, and takes the batch for the others", func() {
		outputs[1].Off, outputs[1].TokenFile, outputs[1].CAFile = true, "", ""
		launch()
		Expect(post(listOf(oddEvent))).To(Equal(http.StatusOK))
		Expect(splunk.Posts()).To(BeEmpty())
		Expect(archive.Lines()).To(HaveExactElements(oddEvent))
		Expect(metrics()).To(And(ContainSubstring(`{output="splunk",result="dropped"} 1`), ContainSubstring(`{output="splunk",result="delivered"} 0`)))
	})

	It("gives up on a receiver that hangs", func() {
		outputs = outputs[1:2]
		splunk.Answer(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		launch("--delivery-timeout=500ms")

		// The timeout also bounds the reading of the request, so on a busy machine a batch may not get to the receiver.
		Eventually(func(g Gomega) {
			g.Expect(post(listOf(oddEvent))).To(Equal(http.StatusServiceUnavailable))
			g.Expect(forwarder.Output()).To(ContainSubstring("An output did not take"))
		}).Should(Succeed())
		Expect(forwarder.Output()).NotTo(ContainSubstring(token))
	})

	It("keeps no queue: a refused batch arrives only when it is sent again", func() {
		launch()
		splunk.Fail(http.StatusBadGateway)
		Expect(post(listOf(`{"n":1}`))).To(Equal(http.StatusServiceUnavailable))
		splunk.Answer(nil)
		Expect(post(listOf(`{"n":2}`))).To(Equal(http.StatusOK))
		Expect(post(listOf(`{"n":1}`))).To(Equal(http.StatusOK))
		Expect(splunk.Lines()).To(HaveExactElements(ContainSubstring(`{"n":2}`), ContainSubstring(`{"n":1}`)))
		Expect(archive.Lines()).To(HaveExactElements(`{"n":1}`, `{"n":2}`, `{"n":1}`))
	})

	It("sends nothing to a receiver that it cannot verify", func() {
		outputs[1].CAFile = "ca.crt"
		launch()
		Expect(post(listOf(oddEvent))).To(Equal(http.StatusServiceUnavailable))
		Expect(splunk.Posts()).To(BeEmpty())
	})

	It("refuses a client without its certificate", func() {
		launch()
		for _, stranger := range []*http.Client{pki.ClientWith(nil), pki.ClientWith(auditfixture.NewPKI().Client), pki.ClientWith(pki.Server)} {
			Expect(send(stranger, strings.NewReader(listOf(oddEvent)))).Error().To(HaveOccurred())
		}
		Expect(archive.Posts()).To(BeEmpty())
	})

	It("takes the largest batch that the API server's flags allow, and refuses what is larger or malformed", func() {
		launch()
		for body, status := range map[string]int{
			listOf(eventOf(auditforwarder.MaxRequestSize)):                              http.StatusRequestEntityTooLarge,
			listOf(slices.Repeat([]string{"{}"}, 1001)...):                              http.StatusRequestEntityTooLarge,
			listOf(`{"a":` + strings.Repeat("[", 1e5) + strings.Repeat("]", 1e5) + "}"): http.StatusBadRequest,
			listOf(`{"a":1,}`):                  http.StatusBadRequest,
			listOf(`{1:1}`):                     http.StatusBadRequest,
			listOf("{} {}"):                     http.StatusBadRequest,
			`{"kind":"EventList","items":{}}`:   http.StatusBadRequest,
			listOf(oddEvent, "1"):               http.StatusBadRequest,
			listOf(oddEvent)[:150]:              http.StatusBadRequest,
			listOf(oddEvent) + listOf(oddEvent): http.StatusBadRequest,
			oddEvent:                            http.StatusBadRequest,
			"":                                  http.StatusBadRequest,
			listOf():                            http.StatusOK,
			`{"kind":"EventList","items":null}`: http.StatusOK,
		} {
			Expect(post(body)).To(Equal(status), "%.100s", body)
		}
		Expect(send(apiServer, io.MultiReader(strings.NewReader(listOf(oddEvent))))).To(Equal(http.StatusLengthRequired))
		Expect(archive.Posts()).To(BeEmpty())

		Expect(post(listOf(slices.Repeat([]string{eventOf(auditforwarder.MaxEventSize)}, auditforwarder.MaxBatchEvents)...))).To(Equal(http.StatusOK))
		Expect(archive.Lines()).To(HaveLen(auditforwarder.MaxBatchEvents))
	})

	Context("with a slow receiver", func() {
		var (
			held     atomic.Int32
			release  chan struct{}
			statuses chan int
		)
		postInBackground := func(body string) {
			go func() {
				status, _ := post(body)
				statuses <- status
			}()
		}
		BeforeEach(func() {
			held.Store(0)
			release, statuses, outputs = make(chan struct{}), make(chan int, 8), outputs[2:]
			archive.Answer(func(_ http.ResponseWriter, r *http.Request) {
				held.Add(1)
				select {
				case <-release:
				case <-r.Context().Done():
				}
			})
			launch()
		})

		It("holds no more than three of the largest batches at once", func() {
			body := listOf(eventOf(auditforwarder.MaxRequestSize - 1024))
			for range 5 {
				postInBackground(body)
			}
			Eventually(held.Load).Should(BeEquivalentTo(3))
			Consistently(held.Load, 200*time.Millisecond).Should(BeEquivalentTo(3))
			close(release)
			for range 5 {
				Eventually(statuses).Should(Receive(Equal(http.StatusOK)))
			}
		})

		It("finishes its batches before it ends", func() {
			postInBackground(listOf(oddEvent))
			Eventually(held.Load).Should(BeEquivalentTo(1))
			stopped := make(chan error, 1)
			go func() { stopped <- forwarder.Stop() }()
			Eventually(func() error { _, err := post(listOf()); return err }).Should(HaveOccurred())
			close(release)
			Eventually(statuses).Should(Receive(Equal(http.StatusOK)))
			Eventually(stopped).Should(Receive(Succeed()))
		})
	})

	DescribeTable("does not start with", func(edit func(), message string) {
		edit()
		Expect(start(newForwarder)).To(MatchError(ContainSubstring(message)))
	},
		Entry("no output", func() { outputs = nil }, "outputs: needs at least one"),
		Entry("plain HTTP", func() { outputs[2].URL = "http://127.0.0.1" }, "outputs[2].url"),
		Entry("a name twice", func() { outputs[2].Name = "log" }, "outputs[2].name"),
		Entry("a CA that is none", func() { outputs[1].CAFile = "token" }, "outputs[1].caFile"),
	)
})
