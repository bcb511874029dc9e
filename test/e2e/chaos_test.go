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
	for role, tenancies := range map[string]*[]string{"machine": &held.Workers, "firewall": &held.Firewalls} {
		for _, machine := range s.machines(role) {
			if slices.Contains(machine.Tags, tag) {
				*tenancies = append(*tenancies, *machine.Allocation.Allocationuuid)
			}
		}
	}
	maps.DeleteFunc(held.IPs, func(_ string, tags []string) bool { return !strings.Contains(strings.Join(tags, " "), clusterID) })
	return held
}

// allocations counts those that metal-api has made since ResetCalls, whether or not the reply arrived.
func allocations(operation metalsim.Operation) int {
	return len(slices.DeleteFunc(landscape.Metal.Calls(), func(call metalsim.Call) bool { return call.Operation != operation || call.Status/100 != 2 }))
}

// chaosRun takes shoots through their lives beside a neighbour in the same project.
type chaosRun struct {
	havoc
	neighbour *testShoot
	// neighbours is what the neighbour holds.
	neighbours          holdings
	lifecycles, retries int
	// protected has the allocations, by name, that no operation may free.
	protected map[string]string
}

// survive repeats a flow under faults until it succeeds. Like gardenlet, it gives up on an error whose code says so.
func (r *chaosRun) survive(ctx context.Context, what string, flow func(context.Context) error) {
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
func (r *chaosRun) expect(s *testShoot, workers, newWorkers, newFirewalls int) {
	GinkgoHelper()
	Eventually(s.holdingsOf).WithArguments(s.id()).Should(And(
		HaveField("Networks", HaveLen(1)), HaveField("Firewalls", HaveLen(1)), HaveField("Workers", HaveLen(workers))))
	Expect(allocations(metalsim.AllocateMachine)).To(Equal(newWorkers))
	Expect(allocations(metalsim.AllocateFirewall)).To(Equal(newFirewalls))
	Expect(s.holdingsOf(r.neighbour.id())).To(Equal(r.neighbours))
	for node, tenancy := range r.protected {
		Expect(s.tenancyByName()).To(HaveKeyWithValue(node, tenancy))
	}
}

// tempt runs the random sequence under faults, and then consents to all.
func (r *chaosRun) tempt(ctx context.Context, s *testShoot) {
	GinkgoHelper()
	func() {
		defer r.start()()
		temptation := s.tempt(r.seed + uint64(r.lifecycles))
		temptation.protected = r.protected
		temptation.run(ctx)
	}()
	r.protected = nil
	s.setConsent(true)
	r.survive(ctx, "consenting", s.Reconcile)
}

func (r *chaosRun) live(ctx context.Context) {
	m := example("forbidden")
	Expect(m.EditInfrastructureConfig(func(config *metalv1alpha1.InfrastructureConfig) { config.ProjectID = r.neighbour.project })).To(Succeed())
	before := r.neighbour.ips()
	s := newShoot(ctx, landscape, m)
	egressIP := s.allocateIP("static")
	s.allocateIP("ephemeral", s.serviceTag("web"))

	r.protected = nil
	r.survive(ctx, "creating", s.Reconcile)
	r.expect(s, 1, 1, 1)
	node := s.nodesOf(ctx, s.Object().Spec.Provider.Workers[0].Name)[0]
	s.addVolume(ctx, node)
	r.protected = map[string]string{node: s.tenancyByName()[node]}

	s.setEgressIPs(egressIP)
	s.editInfrastructure(func(config *metalv1alpha1.InfrastructureConfig) {
		config.Firewall.Image = "firewall-ubuntu-3.0.20260601"
	})
	s.Update(func(shoot *gardencorev1beta1.Shoot) { shoot.Spec.Provider.Workers[0].Minimum = 2 })
	r.survive(ctx, "updating", s.Reconcile)
	r.expect(s, 2, 1, 1)

	r.survive(ctx, "migrating", s.Migrate)
	r.expect(s, 2, 0, 0)
	s.expectNothingInSeed(ctx)
	s.sandbox = r.seeds[1]
	s.sandbox.Receive(s.Shoot)
	r.survive(ctx, "restoring", s.Reconcile)
	r.expect(s, 2, 0, 1)
	Expect(s.ips()).To(HaveKeyWithValue(egressIP, ConsistOf(s.egressTag())))

	// The first lifecycle is the one that every test run has time for.
	if r.lifecycles > 0 {
		r.tempt(ctx, s)
		s.hibernate(true)
		r.survive(ctx, "hibernating", s.Reconcile)
		r.expect(s, 0, 0, 0)
	}
	if r.lifecycles%2 == 1 {
		s.hibernate(false)
		r.survive(ctx, "waking up", s.Reconcile)
		r.expect(s, 2, 2, 0)
	}

	r.survive(ctx, "deleting", s.Delete)
	Expect(s.holdingsOf(s.id())).To(Equal(holdings{IPs: map[string][]string{}}))
	Expect(s.holdingsOf(r.neighbour.id())).To(Equal(r.neighbours))
	freeIP(egressIP)
	Eventually(s.ips).Should(Equal(before))
	s.expectNothingInSeed(ctx)
	r.lifecycles++
}

func (r *chaosRun) String() string {
	summary := fmt.Sprintf("seed %d: %d whole lifecycle(s), %d retried flow(s)", r.seed, r.lifecycles, r.retries)
	for _, counter := range slices.Sorted(maps.Keys(r.counts)) {
		summary += fmt.Sprintf(", %d %s", r.counts[counter], counter)
	}
	return summary
}

var _ = Describe("Chaos", longest, func() {
	It("neither leaks nor frees a machine in a shoot's life, and leaves the neighbour alone", func(ctx SpecContext) {
		seed, err := strconv.ParseUint(cmp.Or(os.Getenv("CHAOS_SEED"), "1"), 10, 64)
		Expect(err).NotTo(HaveOccurred(), "SEED must be a number")
		duration, err := time.ParseDuration(cmp.Or(os.Getenv("CHAOS_DURATION"), "0s"))
		Expect(err).NotTo(HaveOccurred(), "DURATION must be like 20m")

		run := &chaosRun{havoc: havoc{seed: seed, metal: landscape.Metal, seeds: []*sandbox.Sandbox{landscape, addSeed(ctx)}, counts: map[string]int{}}}
		defer func() { AddReportEntry("Chaos", run.String()) }()
		run.neighbour = newShoot(ctx, landscape, example("forbidden"))
		egressIP := run.neighbour.allocateIP("static")
		run.neighbour.setEgressIPs(egressIP)
		run.neighbour.allocateIP("ephemeral", run.neighbour.serviceTag("web"))
		Expect(run.neighbour.Reconcile(ctx)).To(Succeed())
		run.neighbours = run.neighbour.holdingsOf(run.neighbour.id())

		for end := time.Now().Add(duration); run.lifecycles == 0 || time.Now().Before(end); {
			run.live(ctx)
		}

		Expect(slices.Collect(maps.Keys(run.counts))).To(ConsistOf(refusedCalls, htmlReplies, hungCalls, lostReplies, providerKills, driverKills))
		Expect(run.neighbour.Delete(ctx)).To(Succeed())
		freeIP(egressIP)
		run.neighbour.expectNothingLeft()
	})
})
