package machinedriver_test

import (
	"context"
	"encoding/hex"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/annotations"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A Machine that waits for a server", func() {
	var (
		token *corev1.Secret
		// created is the Machine's creation time, without the rounding to seconds that storing it would bring.
		created time.Time
	)
	const tokenSecret = "0123456789abcdef"

	stored := func(ctx context.Context) *machinev1alpha1.Machine {
		GinkgoHelper()
		machine := &machinev1alpha1.Machine{}
		Expect(cluster.Get(ctx, client.ObjectKeyFromObject(node), machine)).To(Succeed())
		machine.CreationTimestamp = metav1.NewTime(created)
		return machine
	}
	storedToken := func(ctx context.Context) *corev1.Secret {
		GinkgoHelper()
		current := &corev1.Secret{}
		Expect(cluster.Get(ctx, client.ObjectKeyFromObject(token), current)).To(Succeed())
		return current
	}
	attemptWith := func(ctx context.Context, machine *machinev1alpha1.Machine) error {
		_, err := subject.CreateMachine(ctx, &driver.CreateMachineRequest{Machine: machine, MachineClass: class(), Secret: secret})
		return err
	}
	attempt := func(ctx context.Context) error { return attemptWith(ctx, stored(ctx)) }
	// deadline is when machine-controller-manager fails the Machine.
	deadline := func(ctx context.Context) time.Time {
		GinkgoHelper()
		timeout, err := annotations.GetEffectiveMachineCreationTimeout(stored(ctx))
		Expect(err).NotTo(HaveOccurred())
		Expect(timeout).NotTo(BeNil())
		return created.Add(timeout.Duration)
	}
	expiry := func(ctx context.Context) (time.Time, error) {
		return time.Parse(time.RFC3339, string(storedToken(ctx).Data["expiration"]))
	}
	edit := func(ctx context.Context, change func(*machinev1alpha1.Machine)) {
		GinkgoHelper()
		machine := stored(ctx)
		change(machine)
		status := machine.Status
		Expect(cluster.Update(ctx, machine)).To(Succeed())
		machine.Status = status
		Expect(cluster.Status().Update(ctx, machine)).To(Succeed())
	}
	withTimeout := func(timeout time.Duration) func(*machinev1alpha1.Machine) {
		return func(machine *machinev1alpha1.Machine) {
			machine.Spec.MachineConfiguration = &machinev1alpha1.MachineConfiguration{MachineCreationTimeout: &metav1.Duration{Duration: timeout}}
		}
	}
	inPhase := func(phase machinev1alpha1.MachinePhase) func(*machinev1alpha1.Machine) {
		return func(machine *machinev1alpha1.Machine) { machine.Status.CurrentStatus.Phase = phase }
	}
	// begin makes the Machine and its token as machine-controller-manager did some time ago.
	begin := func(ctx context.Context, ago time.Duration) {
		GinkgoHelper()
		suffix := rand.String(5)
		id := hex.EncodeToString([]byte(suffix))[:6]
		created, node.Name = time.Now().Add(-ago), "default-"+suffix
		token = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + id}, Type: corev1.SecretTypeBootstrapToken,
			Data: map[string][]byte{
				"token-id": []byte(id), "token-secret": []byte(tokenSecret), "usage-bootstrap-authentication": []byte("true"),
				"description": []byte("for " + node.Name), "expiration": []byte(created.Add(creationTimeout).Format(time.RFC3339)),
			},
		}
		secret.Data["userData"] = []byte("token: " + id + "." + tokenSecret)
		Expect(cluster.Create(ctx, node)).To(Succeed())
		Expect(cluster.Create(ctx, token)).To(Succeed())
	}
	BeforeEach(setUp)

	It("is tried again within a minute, unless a flag says otherwise", func() {
		server, flags := options.NewMCServer(), pflag.NewFlagSet("driver", pflag.ContinueOnError)
		machinedriver.AddFlags(server, flags)
		Expect(flags.Parse(nil)).To(Succeed())
		Expect(server.ResourceExhaustedRetry.Duration).To(Equal(10 * time.Second))
		Expect(flags.Parse([]string{"--resource-exhausted-retry=2m"})).To(Succeed())
		Expect(server.ResourceExhaustedRetry.Duration).To(Equal(2 * time.Minute))
	})

	DescribeTable("has its whole time to join, with the same token,", func(ctx SpecContext, waited, timeout time.Duration, effect metalsim.Effect) {
		begin(ctx, waited)
		if timeout != creationTimeout {
			edit(ctx, withTimeout(timeout))
		}
		sim.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Effect: effect})
		needed := time.Now().Add(timeout)
		_ = attempt(ctx)

		Expect(sim.Machines()).To(HaveLen(1))
		Expect(deadline(ctx)).To(BeTemporally("~", needed.Add(5*time.Minute), 4*time.Minute))
		Expect(expiry(ctx)).To(BeTemporally("~", needed.Add(5*time.Minute), 4*time.Minute))
		renewed := storedToken(ctx)
		Expect(renewed.Type).To(Equal(token.Type))
		renewed.Data["expiration"] = token.Data["expiration"]
		Expect(renewed.Data).To(Equal(token.Data))
	},
		Entry("after half of its creation timeout", 10*time.Minute, creationTimeout, metalsim.Effect{}),
		Entry("after its creation timeout", 3*time.Hour, creationTimeout, metalsim.Effect{}),
		Entry("under its pool's own timeout", 10*time.Minute, time.Hour, metalsim.Effect{}),
		Entry("if the reply to the allocation is lost", 19*time.Minute, creationTimeout, metalsim.LoseReply()),
	)

	It("does not time out while it is refused, and is not written at each attempt", func(ctx SpecContext) {
		begin(ctx, 19*time.Minute)
		sim.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Effect: metalsim.Error(422, "no machine available")})
		Expect(attempt(ctx)).To(haveCode(codes.ResourceExhausted))
		Expect(deadline(ctx)).To(BeTemporally(">", time.Now().Add(creationTimeout)))

		machine, renewed := stored(ctx), storedToken(ctx)
		Expect(attempt(ctx)).To(haveCode(codes.ResourceExhausted))
		Expect(stored(ctx)).To(Equal(machine))
		Expect(storedToken(ctx)).To(Equal(renewed))
	})

	It("is left alone if it is served at once", func(ctx SpecContext) {
		// The Machine is from the future, so that a slow run does not age it.
		begin(ctx, -time.Hour)
		Expect(attempt(ctx)).To(Succeed())
		Expect(stored(ctx).Annotations).To(BeEmpty())
		Expect(storedToken(ctx).UID).To(Equal(token.UID))
	})

	It("gets no more time once it has a server", func(ctx SpecContext) {
		begin(ctx, 19*time.Minute)
		allocate("", node.Name, ourTag)
		Expect(attempt(ctx)).To(Succeed())
		Expect(stored(ctx).Annotations).To(BeEmpty())
	})

	It("keeps a longer timeout that somebody has given it", func(ctx SpecContext) {
		begin(ctx, 10*time.Minute)
		edit(ctx, func(machine *machinev1alpha1.Machine) {
			machine.Annotations = map[string]string{machinev1alpha1.AnnotationKeyMachineEffectiveCreationTimeout: "24h"}
		})
		Expect(attempt(ctx)).To(Succeed())
		Expect(deadline(ctx)).To(Equal(created.Add(24 * time.Hour)))
	})

	It("follows its pool's timeout upwards while it joins", func(ctx SpecContext) {
		begin(ctx, 10*time.Minute)
		Expect(attempt(ctx)).To(Succeed())
		edit(ctx, inPhase(machinev1alpha1.MachinePending))
		first := deadline(ctx)

		for _, timeout := range []time.Duration{creationTimeout + time.Hour, time.Minute} {
			edit(ctx, withTimeout(timeout))
			Expect(subject.FollowCreationTimeouts(ctx, []machinev1alpha1.Machine{*stored(ctx)})).To(Succeed())
			Expect(deadline(ctx)).To(Equal(first.Add(time.Hour)))
		}
	})

	Describe("gets no server", func() {
		BeforeEach(func(ctx SpecContext) { begin(ctx, 21*time.Minute) })
		AfterEach(func() { Expect(sim.Count(metalsim.AllocateMachine)).To(BeZero()) })

		It("once it has failed, even if machine-controller-manager's cache does not show that yet", func(ctx SpecContext) {
			stale := stored(ctx)
			edit(ctx, inPhase(machinev1alpha1.MachineFailed))
			Expect(attemptWith(ctx, stale)).To(And(haveCode(codes.Unavailable), MatchError(ContainSubstring("modified"))))
			Expect(attempt(ctx)).To(And(haveCode(codes.FailedPrecondition), MatchError(ContainSubstring("has failed"))))
		})

		It("with a token that has just expired", func(ctx SpecContext) {
			Expect(cluster.Delete(ctx, token)).To(Succeed())
			Expect(attempt(ctx)).To(And(haveCode(codes.Unavailable), MatchError(ContainSubstring("reading the bootstrap token"))))
		})

		It("with a token that has been replaced", func(ctx SpecContext) {
			token.Data["token-secret"] = []byte("fedcba9876543210")
			Expect(cluster.Update(ctx, token)).To(Succeed())
			Expect(attempt(ctx)).To(And(haveCode(codes.Unavailable), MatchError(And(ContainSubstring("replaced"), Not(ContainSubstring(tokenSecret))))))
		})
	})

	It("gets a server although it has failed if it is preserved, since nothing replaces it", func(ctx SpecContext) {
		begin(ctx, 21*time.Minute)
		edit(ctx, func(machine *machinev1alpha1.Machine) {
			machine.Status.CurrentStatus = machinev1alpha1.CurrentStatus{Phase: machinev1alpha1.MachineFailed, PreserveExpiryTime: new(metav1.NewTime(time.Now().Add(time.Hour)))}
		})
		Expect(attempt(ctx)).To(Succeed())
	})
})
