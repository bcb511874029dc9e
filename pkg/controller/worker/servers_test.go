package worker_test

import (
	"context"
	"net/http"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	"github.com/go-logr/logr"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A Worker whose machine does not join", func() {
	var (
		s  testShoot
		id string
	)
	BeforeEach(func(ctx SpecContext) {
		s = newRunningShoot(ctx)
		machine := s.machine(ctx, "default")
		id = metal.MachineIDOf(machine.Spec.ProviderID)
		kube.SetStatus(ctx, s.Seed, machine, `{"currentStatus": {"phase": "Pending"}}`)
		kube.SetStatus(ctx, s.Seed, s.deployment(ctx, "default"), `{"availableReplicas": 0, "unavailableReplicas": 1}`)
	})
	// The fake controllers get no turn, since they would let the machine join.
	timeOut := func(ctx context.Context) error {
		w, cluster := s.Resources(ctx)
		actuator := worker.NewActuator(s.Manager(), worker.Options{Config: s.ControllerConfiguration, Metal: s.Connector})
		return actuator.Reconcile(fakeseed.WithPause(ctx, func(context.Context) {}), logr.Discard(), w, cluster)
	}

	It("says what its server and the firewall's do, and takes no error code from their words", func(ctx SpecContext) {
		fw := s.Firewalls(ctx)[0]
		fw.Status.Conditions.Set(firewallv2.NewCondition(firewallv2.FirewallReady, firewallv2.ConditionFalse, "NotReady", ""))
		Expect(s.Seed.Status().Update(ctx, &fw)).To(Succeed())
		Expect(s.Metal.SetSilent(fw.Status.MachineStatus.MachineID, true)).To(Succeed())
		Expect(s.Metal.Crash(id, string(metal.WrongCredentials))).To(Succeed())

		err := timeOut(ctx)

		Expect(err).To(MatchError(MatchRegexp(`Waiting until machines are available.*\nDead server: Firewall ` + fw.Name + `.* Failed installation: Machine \S+ has not joined; ` +
			`it has the server ` + id + ` in rack .* crash loop with the error "metal-api rejected`)))
		Expect(v1beta1helper.ExtractErrorCodes(err)).To(BeEmpty())
		Expect(s.Metal.Count(metalsim.FindMachines)).To(Equal(2))
	})

	It("only remarks that metal-api cannot be asked", func(ctx SpecContext) {
		s.Metal.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Effect: metalsim.Error(http.StatusUnauthorized, "no")})
		err := timeOut(ctx)
		Expect(err).To(MatchError(MatchRegexp(`Waiting until machines are available.*\n.*server ` + id + `.*metal-api could not be asked`)))
		Expect(v1beta1helper.ExtractErrorCodes(err)).To(BeEmpty())
	})
})
