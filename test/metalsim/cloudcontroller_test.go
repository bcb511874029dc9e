package metalsim_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = It("Calls of metal-ccm are not recorded, and use up only the faults that include them", func() {
	l := stockedLab()
	ask := func(agent string) int {
		return send(http.MethodGet, l.URL()+"/v1/health", "", map[string]string{"User-Agent": agent}).Status
	}
	l.ResetCalls()
	l.Inject(metalsim.Fault{Times: 1, Effect: metalsim.Error(422, "for the others")})
	l.Inject(metalsim.Fault{Times: 1, Callers: metalsim.AllCallers, Effect: metalsim.Error(500, "for all")})

	Expect([]int{ask(metalsim.CloudControllerAgent), ask(metalsim.CloudControllerAgent), ask("provider")}).To(Equal([]int{500, 200, 422}))
	Expect(l.Calls()).To(ConsistOf(HaveField("Status", 422)))

	l.Inject(metalsim.Fault{Callers: metalsim.OnlyCloudController, Effect: metalsim.Error(500, "for metal-ccm")})
	Expect([]int{ask(metalsim.CloudControllerAgent), ask("provider")}).To(Equal([]int{500, 200}))
})
