package auditforwarder_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/auditfixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inprocess"
)

func TestAuditForwarder(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	EnforceDefaultTimeoutsWhenUsingContexts()
	RunSpecs(t, "Audit forwarder")
}

const token = auditfixture.Token

var (
	pki             = auditfixture.NewPKI()
	eventOf, listOf = auditfixture.Event, auditfixture.List
)

// The running spec's forwarder, and what is on either side of it.
var (
	forwarder *inprocess.Server
	splunk    *fixture.Splunk
	archive   *fixture.Receiver
	outputs   []auditforwarder.OutputConfig
	apiServer *http.Client
	// pollAcks makes one round of polling. Only launchWithoutPollers sets it.
	pollAcks func(context.Context)
)

func startReceivers() {
	splunk, archive = fixture.NewSplunk(fixture.SplunkSettings{Token: token, Index: `a"b`}), fixture.NewReceiver()
	apiServer, outputs = pki.ClientWith(pki.Client), auditfixture.ThreeOutputs(splunk.URL, archive.URL+"/in")
}

func newForwarder(output io.Writer) inprocess.Command { return auditforwarder.New(output, output) }

func start(newCommand func(io.Writer) inprocess.Command, flags ...string) (err error) {
	// Under the race detector, a busy machine can need more than the default for the largest batch.
	flags = append([]string{"--delivery-timeout=1m"}, flags...)
	forwarder, err = inprocess.Start(newCommand, append(pki.WriteFiles(GinkgoT().TempDir(), fixture.CA(splunk.Server), outputs...), flags...)...)
	// The forwarder's shutdown would wait for a connection that has not carried a request yet.
	DeferCleanup(apiServer.CloseIdleConnections)
	return err
}

func launch(flags ...string) {
	GinkgoHelper()
	Expect(start(newForwarder, flags...)).To(Succeed())
}

// launchWithoutPollers lets the spec decide when the acknowledgments are fetched, so that it waits for no timer.
func launchWithoutPollers(flags ...string) {
	GinkgoHelper()
	Expect(start(func(output io.Writer) inprocess.Command { return withoutPollers{auditforwarder.New(output, output)} }, flags...)).To(Succeed())
}

type withoutPollers struct{ *auditforwarder.Forwarder }

func (w withoutPollers) Complete() error {
	err := w.Forwarder.Complete()
	pollAcks = w.DetachPollers()
	return err
}

func send(from *http.Client, body io.Reader) (int, error) {
	request := auditfixture.Must(http.NewRequest(http.MethodPost, "https://"+forwarder.Address, body))
	// A refusal then comes before the body is sent, and cannot be lost in a reset.
	request.Header.Set("Expect", "100-continue")
	response, err := from.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func post(body string) (int, error) { return send(apiServer, strings.NewReader(body)) }

func metrics() string { return get("/metrics") }

func get(path string) string {
	response, err := http.Get("http://" + forwarder.MetricsAddress + path)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	return string(auditfixture.Must(io.ReadAll(response.Body)))
}
