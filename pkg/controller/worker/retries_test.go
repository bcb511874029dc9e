package worker_test

import (
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/worker"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A Worker that has failed often", func() {
	It("is tried again within a minute if it waits for a server", func(ctx SpecContext) {
		s := newRunningShoot(ctx)
		s.Refuse(metalsim.AllocateMachine, noMachine)
		s.Shoot.Spec.Provider.Workers[0].Minimum++
		w, cluster := s.Resources(ctx)
		actuator := worker.NewActuator(s.Manager(), worker.Options{Config: s.ControllerConfiguration, Metal: s.Connector})
		request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(w)}
		var pause time.Duration
		for range 20 {
			pause = actuator.RateLimiter().When(request)
		}
		Expect(pause).To(BeNumerically(">", 15*time.Minute))

		for range 15 {
			Expect(actuator.Reconcile(s.WithTurns(ctx), logr.Discard(), w, cluster)).To(MatchError(ContainSubstring(noMachine)))
			pause = actuator.RateLimiter().When(request)
		}
		Expect(pause).To(Equal(time.Minute))
	})
})
