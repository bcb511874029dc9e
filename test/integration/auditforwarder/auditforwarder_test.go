// Package auditforwarder_test runs the audit forwarder as a process. All else about it is tested beside its code.
package auditforwarder_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/auditfixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/binary"
)

func TestAuditForwarder(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Audit forwarder process")
}

var executable string

var _ = BeforeSuite(func(ctx SpecContext) { executable = binary.Path(ctx) })

var _ = Describe("The audit-forwarder command", func() {
	pki := auditfixture.NewPKI()
	start := func(outputs ...auditforwarder.OutputConfig) *binary.Server {
		return binary.Start(executable, append([]string{"audit-forwarder"}, pki.WriteFiles(GinkgoT().TempDir(), nil, outputs...)...)...)
	}

	It("prints events, and exits with 0 at a signal", func() {
		forwarder, event := start(auditforwarder.OutputConfig{Name: "log", Type: "stdout"}).AwaitListening(), auditfixture.Event(2048)

		response, err := pki.ClientWith(pki.Client).Post("https://"+forwarder.Address, "application/json", strings.NewReader(auditfixture.List(event)))
		Expect(err).NotTo(HaveOccurred())
		Expect(response.Body.Close()).To(Succeed())
		Expect(response.StatusCode).To(Equal(http.StatusOK))
		Expect(forwarder.Output()).To(ContainSubstring("\n" + event + "\n"))

		forwarder.Stop(time.Minute)
		Expect(forwarder.Err()).To(MatchError(ContainSubstring("exit status 0")))
	})

	It("exits with 1 and the reason if its configuration is bad", func() {
		forwarder := start()
		Eventually(forwarder.Err).Should(MatchError(ContainSubstring("exit status 1")))
		Expect(forwarder.Output()).To(ContainSubstring("outputs: needs at least one"))
	})
})
