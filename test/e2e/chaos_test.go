package e2e_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
)

// operationLimit bounds an operation with all its retries.
const operationLimit = 15 * time.Minute

// holdings is what metal-api holds for one cluster of a project.
type holdings struct {
	Networks, Workers, Firewalls []string
	IPs                          map[string][]string
}

func (s *testShoot) holdingsOf(clusterID string) holdings {
	tag, held := clusterIDKey+"="+clusterID, holdings{IPs: s.ips()}
	for _, network := range s.networks() {
		if network.Labels[clusterIDKey] == clusterID {
			held.Networks = append(held.Networks, *network.ID)
		}
	}
	for role, allocated := range map[string]*[]string{"machine": &held.Workers, "firewall": &held.Firewalls} {
		for _, machine := range s.machines(role) {
			if slices.Contains(machine.Tags, tag) {
				*allocated = append(*allocated, *machine.Allocation.Allocationuuid)
			}
		}
	}
	maps.DeleteFunc(held.IPs, func(_ string, tags []string) bool { return !strings.Contains(strings.Join(tags, " "), clusterID) })
	return held
}

// chaosRun takes shoots through their lifecycles under faults, beside a neighbour in the same project.
type chaosRun struct {
	faultInjector
	neighbour *testShoot
	// neighbourHoldings must stay as they are.
	neighbourHoldings   holdings
	lifecycles, retries int
	// protected has the allocations, by name, that no operation may free.
	protected map[string]string
}

// retryUnderFaults repeats a flow under faults until it succeeds. Like gardenlet, it gives up on an error whose code says so.
func (r *chaosRun) retryUnderFaults(ctx context.Context, what string, flow func(context.Context) error) {
	GinkgoHelper()
	By(what)
	landscape.Metal.ResetCalls()
	defer r.start()()
	r.retries--
	Eventually(ctx, func(ctx context.Context) error {
		r.retries++
		err := flow(ctx)
		if v1beta1helper.HasNonRetryableErrorCode(gardencorev1beta1.LastError{Codes: v1beta1helper.ExtractErrorCodes(err)}) {
			return StopTrying("a passing fault would fail the Shoot").Wrap(err)
		}
		return err
	}).WithTimeout(operationLimit).WithPolling(time.Second).Should(Succeed())
}

// expect checks what a shoot holds after an operation, and what that has allocated.
func (r *chaosRun) expect(ctx context.Context, s *testShoot, workers, newWorkers, newFirewalls int) {
	GinkgoHelper()
	Eventually(s.holdingsOf).WithArguments(s.id()).Should(And(
		HaveField("Networks", HaveLen(1)), HaveField("Firewalls", HaveLen(1)), HaveField("Workers", HaveLen(workers))))
	Expect(allocations(s.callsWithoutExcessReplicas(ctx), metalsim.AllocateMachine)).To(Equal(newWorkers))
	Expect(allocations(landscape.Metal.Calls(), metalsim.AllocateFirewall)).To(Equal(newFirewalls))
	Expect(s.holdingsOf(r.neighbour.id())).To(Equal(r.neighbourHoldings))
	for node, allocation := range r.protected {
		Expect(s.allocationByName()).To(HaveKeyWithValue(node, allocation))
	}
}

// attemptWipes runs the wipe attempts under faults, and then gives consent for all nodes.
func (r *chaosRun) attemptWipes(ctx context.Context, s *testShoot) {
	GinkgoHelper()
	func() {
		defer r.start()()
		attempts := s.newWipeAttempts(r.randomSeed + uint64(r.lifecycles))
		attempts.protected = r.protected
		attempts.run(ctx)
	}()
	r.protected = nil
	s.setConsent(true)
	r.retryUnderFaults(ctx, "consenting", s.Reconcile)
}

func (r *chaosRun) runLifecycle(ctx context.Context) {
	m := example("forbidden")
	Expect(m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = r.neighbour.project })).To(Succeed())
	before := r.neighbour.ips()
	s := newShoot(ctx, landscape, m)
	egressIP := s.allocateIP("static")
	s.setEgressIPs(egressIP)
	s.allocateIP("ephemeral", s.serviceTag())

	r.protected = nil
	r.retryUnderFaults(ctx, "creating", s.Reconcile)
	r.expect(ctx, s, 1, 1, 1)
	node := s.nodesOf(ctx, s.Object().Spec.Provider.Workers[0].Name)[0]
	s.addVolume(ctx, node)
	r.protected = map[string]string{node: s.allocationByName()[node]}

	// The first lifecycle is the shortest one, because `make test` runs only that.
	workers, isFirst := 1, r.lifecycles == 0
	if !isFirst {
		workers = 2
		s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
			config.Firewall.Image = "firewall-ubuntu-3.0.20260601"
		})
		s.editPool(func(pool *gardencorev1beta1.Worker) { pool.Minimum = 2 })
		r.retryUnderFaults(ctx, "updating", s.Reconcile)
		r.expect(ctx, s, workers, 1, 1)
	}

	r.retryUnderFaults(ctx, "migrating", s.Migrate)
	r.expect(ctx, s, workers, 0, 0)
	s.expectNothingInSeed(ctx)
	s.sandbox = r.sandboxes[len(r.sandboxes)-1]
	s.sandbox.Receive(s.Shoot)
	r.retryUnderFaults(ctx, "restoring", s.Reconcile)
	r.expect(ctx, s, workers, 0, 1)
	Expect(s.ips()).To(HaveKeyWithValue(egressIP, ConsistOf(s.egressTag())))

	if !isFirst {
		r.attemptWipes(ctx, s)
		s.hibernate(true)
		r.retryUnderFaults(ctx, "hibernating", s.Reconcile)
		r.expect(ctx, s, 0, 0, 0)
	}
	if r.lifecycles%2 == 1 {
		s.hibernate(false)
		r.retryUnderFaults(ctx, "waking up", s.Reconcile)
		r.expect(ctx, s, 2, 2, 0)
	}

	r.retryUnderFaults(ctx, "deleting", s.Delete)
	Expect(s.holdingsOf(s.id())).To(Equal(holdings{IPs: map[string][]string{}}))
	Expect(s.holdingsOf(r.neighbour.id())).To(Equal(r.neighbourHoldings))
	freeIP(egressIP)
	Eventually(s.ips).Should(Equal(before))
	s.expectNothingInSeed(ctx)
	r.lifecycles++
}

func (r *chaosRun) String() string {
	summary := fmt.Sprintf("random seed %d: %d whole lifecycle(s), %d retried flow(s)", r.randomSeed, r.lifecycles, r.retries)
	for _, counter := range slices.Sorted(maps.Keys(r.counts)) {
		summary += fmt.Sprintf(", %d %s", r.counts[counter], counter)
	}
	return summary
}

// chaosSeed is the random seed that `make chaos` has chosen. Any other run has a fixed one, so that it can be repeated.
func chaosSeed() uint64 {
	GinkgoHelper()
	randomSeed, err := strconv.ParseUint(cmp.Or(os.Getenv("CHAOS_SEED"), "1"), 10, 64)
	Expect(err).NotTo(HaveOccurred(), "SEED must be a number")
	return randomSeed
}

var _ = Describe("Chaos", longest, func() {
	It("neither leaks nor frees a machine in a shoot's lifecycle, and leaves the neighbour alone", func(ctx SpecContext) {
		duration, err := time.ParseDuration(cmp.Or(os.Getenv("CHAOS_DURATION"), "0s"))
		Expect(err).NotTo(HaveOccurred(), "DURATION must be like 20m")

		run := &chaosRun{faultInjector: faultInjector{randomSeed: chaosSeed(), metal: landscape.Metal, sandboxes: []*sandbox.Sandbox{landscape}, counts: map[string]int{}}}
		defer func() { AddReportEntry("Chaos", run.String()) }()
		run.neighbour = newShoot(ctx, landscape, example("forbidden"))
		egressIP := run.neighbour.allocateIP("static")
		run.neighbour.setEgressIPs(egressIP)
		run.neighbour.allocateIP("ephemeral", run.neighbour.serviceTag())
		if duration > 0 {
			run.sandboxes = append(run.sandboxes, addSeed(ctx))
			Expect(run.neighbour.Reconcile(ctx)).To(Succeed())
		} else {
			// The short run saves the second seed and the neighbour's control plane.
			Expect(run.neighbour.ReconcileInfrastructure(ctx)).To(Succeed())
			run.neighbour.allocateWorker("neighbour", run.neighbour.clusterTag(), run.neighbour.driverTag())
		}
		run.neighbourHoldings = run.neighbour.holdingsOf(run.neighbour.id())

		for end := time.Now().Add(duration); run.lifecycles == 0 || time.Now().Before(end); {
			run.runLifecycle(ctx)
		}

		Expect(slices.Collect(maps.Keys(run.counts))).To(ConsistOf(refusedCalls, htmlReplies, hungCalls, lostReplies, providerKills, driverKills))
		if duration > 0 {
			Expect(run.neighbour.Delete(ctx)).To(Succeed())
			freeIP(egressIP)
			run.neighbour.expectNothingLeft()
		}
	})
})
