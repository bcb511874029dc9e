package auditforwarder_test

import (
	"io"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// The running spec's forwarder, and what is on either side of it.
var (
	forwarder      *binary.Server
	splunk         *fixture.Splunk
	archive        *fixture.Receiver
	outputs        []auditforwarder.OutputConfig
	metricsAddress string
	apiServer      *http.Client
)

func startReceivers() {
	splunk, archive = fixture.NewSplunk(fixture.SplunkSettings{Token: token, Index: `a"b`}), fixture.NewReceiver()
	apiServer, outputs = clientWith(certificates().client), threeOutputs(splunk.URL, archive.URL+"/in")
}

func launch(flags ...string) *binary.Server {
	metricsAddress = binary.LoopbackAddress()
	forwarder = binary.Start(executable, slices.Concat(writeFiles(GinkgoT().TempDir(), fixture.CA(splunk.Server), outputs...), flags, []string{"--metrics-bind-address=" + metricsAddress})...)
	return forwarder
}

func send(from *http.Client, body io.Reader) (int, error) {
	request := must(http.NewRequest(http.MethodPost, "https://"+forwarder.Address, body))
	// A refusal then comes before the body is sent, and cannot be lost in a reset.
	request.Header.Set("Expect", "100-continue")
	response, err := from.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func post(body string) (int, error) { return send(apiServer, strings.NewReader(body)) }

func metrics() string {
	response, err := http.Get("http://" + metricsAddress + "/metrics")
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	return string(must(io.ReadAll(response.Body)))
}
