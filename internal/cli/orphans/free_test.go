package orphans_test

import (
	"context"
	"errors"
	"net/http"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientevents "k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/orphans"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/ipuse"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/teardown"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

const newUID = "/metadata/uid = " + fixture.ClusterID

// firstPageOnly is a garden whose list of Shoots breaks off.
type firstPageOnly struct{ client.Reader }

func (g firstPageOnly) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if (&client.ListOptions{}).ApplyOptions(options).Continue != "" {
		return errors.New("the continue token has expired")
	}
	err := g.Reader.List(ctx, list, options...)
	list.SetContinue("next")
	return err
}

func ended(outcome orphans.Outcome, problem string) OmegaMatcher {
	return And(HaveField("Outcome", outcome), HaveField("Problem", ContainSubstring(problem)), HaveField("HasFindings()", true))
}

var _ = Describe("Freeing a cluster", func() {
	var l *landscape
	BeforeEach(func(ctx SpecContext) { l = newLandscape(ctx) })
	expectFreed := func(ctx context.Context) {
		GinkgoHelper()
		Expect(l.free(ctx)).To(And(HaveField("Outcome", orphans.Freed), HaveField("HasFindings()", false)))
	}

	It("shows it, asks, and frees in order until metal-api is as before the shoot", func(ctx SpecContext) {
		workers := l.workers(ctx)
		l.whileAsking(func() {
			Expect(l.stderr.String()).To(And(ContainSubstring(workers[0].ID), ContainSubstring(l.serviceIP), ContainSubstring("loses its disks")))
			Expect(l.changes()).To(BeEmpty())
		})

		expectFreed(ctx)

		GinkgoWriter.Print(l.stderr.String())
		Expect(l.holdings()).To(Equal(l.before))
		ip := HaveField("Operation", BeElementOf(metalsim.FreeIP, metalsim.UpdateIP))
		Expect(l.changes()).To(HaveExactElements(HaveField("ID", workers[0].ID), HaveField("ID", workers[1].ID),
			HaveField("Operation", metalsim.FreeMachine), ip, ip, ip, HaveField("Operation", metalsim.FreeNetwork)))
		Expect(l.free(ctx)).To(And(HaveField("Outcome", orphans.NothingHeld), HaveField("HasFindings()", false)))
	})

	It("leaves another unknown cluster alone, and a new shoot with the same name", func(ctx SpecContext) {
		other := runningshoot.NewInMetal(ctx, l.sim, fixture.Project, "other", 1)
		namesake := runningshoot.NewInMetal(ctx, l.sim, fixture.Project, "gone", 1)
		l.addShoot(ctx, namesake.Manifest)

		expectFreed(ctx)

		for _, s := range []*runningshoot.Shoot{other, namesake} {
			Expect(s.API.Workers(ctx, s.Owner)).To(HaveLen(1))
			Expect(s.API.Firewalls(ctx, s.Owner)).To(HaveLen(1))
			Expect(s.API.OwnedNetworks(ctx, s.Owner)).To(HaveLen(1))
		}
	})

	It("is not held up by a Shoot without workers that has the same name", func(ctx SpecContext) {
		l.addShoot(ctx, l.gone.Manifest.With(newUID, "/status", "/spec/provider = {type: metal}", "/spec/networking"))
		expectFreed(ctx)
	})

	DescribeTable("fails before any change", func(ctx SpecContext, prepare func(context.Context), message string) {
		prepare(ctx)
		Expect(l.free(ctx)).Error().To(MatchError(ContainSubstring(message)))
		Expect(l.changes()).To(BeEmpty())
	},
		Entry("for a Shoot of the garden", func(context.Context) { l.request.UID = l.neighbour.Owner.ID }, "UID of Shoot garden-dev/neighbour"),
		Entry("for a Shoot that has come back while the question was open", func(ctx context.Context) {
			l.whileAsking(func() { l.addShoot(ctx, l.gone.Manifest) })
		}, "UID of Shoot garden-dev/gone"),
		Entry("for a Shoot that has the UID in its status", func(ctx context.Context) {
			l.addShoot(ctx, l.gone.Manifest.With(newUID, "/status/uid = "+l.gone.Owner.ID))
		}, "UID of Shoot garden-dev/gone"),
		Entry("if the list of Shoots breaks off", func(context.Context) { l.options.Garden = firstPageOnly{l.garden} }, "listing the Shoots"),
		Entry("for a part of a UID", func(context.Context) { l.request.UID = l.request.UID[:8] }, "one whole Shoot UID"),
		Entry("for a pattern", func(context.Context) { l.request.UID = "*" }, "one whole Shoot UID"),
		Entry("for the wrong project", func(context.Context) {
			l.sim.AddProject(metalsim.Project{ID: fixture.OtherProject})
			l.options.Project = fixture.OtherProject
		}, "--project names another"),
		Entry("for an ID in two projects", func(context.Context) {
			l.sim.AddProject(metalsim.Project{ID: fixture.OtherProject})
			fixture.AllocateIP(l.sim, fixture.OtherProject, fixture.Internet, "static", l.gone.Owner.EgressTag())
		}, "choose one with --project"),
	)

	It("takes a garden that has none of the clusters for the wrong one, unless told otherwise", func(ctx SpecContext) {
		Expect(l.garden.Delete(ctx, decode[gardencorev1beta1.Shoot](l.neighbour.Manifest))).To(Succeed())
		Expect(l.free(ctx)).Error().To(MatchError(ContainSubstring("--allow-empty-garden")))
		Expect(l.changes()).To(BeEmpty())

		l.request.AllowEmptyGarden = true
		expectFreed(ctx)
		Expect(l.holdings()).To(Equal(l.before))
	})

	DescribeTable("changes nothing", func(ctx SpecContext, prepare func(context.Context), outcome orphans.Outcome, problem string) {
		prepare(ctx)
		Expect(l.free(ctx)).To(ended(outcome, problem))
		Expect(l.changes()).To(BeEmpty())
	},
		Entry("of a Shoot that a restored garden has under a new UID", func(ctx context.Context) { l.addShoot(ctx, l.gone.Manifest.With(newUID)) }, orphans.Refused, "with a new UID"),
		Entry("of such a Shoot without a status or a network", func(ctx context.Context) {
			l.addShoot(ctx, l.gone.Manifest.With(newUID, "/status", "/spec/networking/nodes"))
		}, orphans.Refused, "with a new UID"),
		Entry("of such a Shoot if metal-api lists no networks", func(ctx context.Context) {
			l.addShoot(ctx, l.gone.Manifest.With(newUID))
			l.sim.Inject(metalsim.Fault{Operation: metalsim.FindNetworks, Effect: metalsim.EmptyList()})
		}, orphans.Refused, "with a new UID"),
		Entry("of one that is restored during the question, if metal-api then lists no servers", func(ctx context.Context) {
			l.whileAsking(func() {
				l.addShoot(ctx, l.gone.Manifest.With(newUID))
				l.sim.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Times: 2, Effect: metalsim.EmptyList()})
			})
		}, orphans.Incomplete, "with a new UID"),
		Entry("of such a Shoot without servers", func(ctx context.Context) {
			l.addShoot(ctx, l.gone.Manifest.With(newUID))
			down := teardown.Teardown{Releaser: ipuse.Releaser{Events: events.For(&clientevents.FakeRecorder{}, nil), API: l.gone.API, Owner: l.gone.Owner}}
			Expect(down.FreeServers(ctx, l.gone.Namespace)).To(Succeed())
			l.sim.FinishJobs()
			l.sim.ResetCalls()
		}, orphans.Refused, "with a new UID"),
		Entry("of a cluster with only IPs, beside a Shoot that has nothing yet", func(ctx context.Context) {
			l.gone.Owner.ID, l.request.UID = fixture.ClusterID, fixture.ClusterID
			fixture.AllocateIP(l.sim, fixture.Project, fixture.Internet, "ephemeral", l.gone.Owner.ServiceTag("shop", "front"))
			l.addShoot(ctx, l.gone.Manifest.With("/metadata/name = restored", "/metadata/uid = restored", "/status"))
		}, orphans.Refused, "garden-dev/restored has nothing under its own UID"),
		Entry("of a cluster whose firewall is the only one for a Shoot's worker", func(ctx context.Context) {
			l.neighbour.Network = l.gone.Network
			l.neighbour.AllocateWorker(ctx, "behind-the-old-firewall")
		}, orphans.Refused, "Shoot garden-dev/neighbour"),
		Entry("if an IP that was shown to stay has lost its other user", func(ctx context.Context) {
			l.whileAsking(func() {
				l.setTags(ctx, l.sharedIP, l.gone.Owner.ServiceTag("default", "web"))
				l.sim.ResetCalls()
			})
		}, orphans.Incomplete, "was shown to stay"),
		Entry("of a cluster whose servers are not named as a shoot's", func(context.Context) {
			l.gone.Owner.ID, l.request.UID = fixture.ClusterID, fixture.ClusterID
			l.gone.AllocateFirewall("cluster-api-firewall-abcde")
		}, orphans.Refused, "neither a firewall nor a node network"),
		Entry("if something has allocated for it while the question was open", func(ctx context.Context) {
			l.whileAsking(func() { l.gone.AllocateWorker(ctx, "late") })
		}, orphans.Incomplete, "was not shown"),
	)

	DescribeTable("asks for the cluster's name", func(ctx SpecContext, answer string, outcome orphans.Outcome, changes OmegaMatcher) {
		l.request.Confirm = orphans.Ask(strings.NewReader(answer), l)
		Expect(l.free(ctx)).To(HaveField("Outcome", outcome))
		Expect(l.stderr.String()).To(ContainSubstring("Type shoot--dev--gone to go on"))
		Expect(l.changes()).To(changes)
	},
		Entry("and goes on with it", "shoot--dev--gone\n", orphans.Freed, Not(BeEmpty())),
		Entry("and takes no yes", "yes\n", orphans.NotConfirmed, BeEmpty()),
		Entry("and takes no silence", "", orphans.NotConfirmed, BeEmpty()),
	)

	It("keeps a server that only has the cluster's tag, and with it the addresses", func(ctx SpecContext) {
		l.gone.Namespace = l.neighbour.Namespace
		tagged := l.gone.AllocateWorker(ctx, "tagged-by-metal-ccm")

		Expect(l.free(ctx)).To(And(ended(orphans.Incomplete, tagged.ID), HaveField("Cluster.Resources", ContainElement(resource("ip", l.serviceIP, "keep")))))

		Expect(l.workers(ctx)).To(ConsistOf(HaveField("ID", tagged.ID)))
		Expect(l.changes()).To(HaveEach(HaveField("Operation", metalsim.FreeMachine)))
	})

	It("keeps a network that a Shoot of the garden names", func(ctx SpecContext) {
		l.addShoot(ctx, l.gone.Manifest.With(newUID, "/metadata/name = heir", "/status"))
		Expect(l.free(ctx)).To(And(ended(orphans.Incomplete, "garden-dev/heir"), HaveField("Remaining", ConsistOf(resource("network", l.gone.Network.ID, "keep")))))
	})

	It("stops at a locked server, and goes on once that is unlocked", func(ctx SpecContext) {
		locked := l.workers(ctx)[1].ID
		Expect(l.sim.LockMachine(locked)).To(Succeed())
		Expect(l.free(ctx)).To(And(ended(orphans.Incomplete, "locked"), HaveField("Remaining", ContainElement(HaveField("Kind", "firewall")))))

		Expect(l.sim.UnlockMachine(locked)).To(Succeed())
		expectFreed(ctx)
		Expect(l.holdings()).To(Equal(l.before))
	})

	It("waits for the servers' IPs no longer than it may", func(ctx SpecContext) {
		l.request.Wait = 0
		Expect(l.free(ctx)).To(ended(orphans.Incomplete, "waiting for their release"))
	})

	It("does not take another installation's empty answers for success", func(ctx SpecContext) {
		l.whileAsking(func() { l.sim.Inject(metalsim.Fault{Effect: metalsim.AnswerAs(fixture.StartOtherMetal())}) })
		Expect(l.free(ctx)).Error().To(MatchError(ContainSubstring("still knows the project")))
	})

	DescribeTable("ends as before the shoot when it is repeated, after each call in turn", func(ctx SpecContext, effect func(interrupt func()) metalsim.Effect) {
		expectFreed(ctx)
		calls := l.sim.Calls()
		Expect(len(calls)).To(BeNumerically(">", 30))
		for i, call := range calls {
			l := newLandscape(ctx)
			first, interrupt := context.WithCancel(ctx)
			struck := make(chan struct{})
			l.sim.Inject(metalsim.Fault{Skip: i, Times: 1, Effect: effect(interrupt), OnStrike: func() { close(struck) }})

			report, err := l.free(first)
			interrupt()

			Expect(struck).To(BeClosed())
			if err != nil || report.HasFindings() {
				Expect(l.free(ctx)).To(HaveField("HasFindings()", false), "call %d, %s", i, call.Operation)
			}
			l.sim.FinishJobs()
			Expect(l.holdings()).To(Equal(l.before), "call %d, %s", i, call.Operation)
			l.sim.Close()
		}
	},
		Entry("has failed", func(func()) metalsim.Effect {
			return metalsim.Error(http.StatusInternalServerError, "the database is down")
		}),
		Entry("has lost its reply", func(func()) metalsim.Effect { return metalsim.LoseReply() }),
		Entry("has been answered with an empty list", func(func()) metalsim.Effect { return metalsim.EmptyList() }),
		Entry("has been interrupted", func(interrupt func()) metalsim.Effect { return metalsim.Before(interrupt) }),
	)
})
