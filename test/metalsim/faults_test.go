package metalsim_test

import (
	"context"
	"net/http"
	"time"

	"github.com/metal-stack/metal-go/api/client/network"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// patience bounds the wait for something that happens at once on an idle machine.
const patience = time.Minute

var _ = Describe("Faults", func() {
	var (
		l       lab
		request models.V1NetworkAllocateRequest
	)

	statuses := func(calls int) (result []int) {
		for range calls {
			result = append(result, l.raw(http.MethodGet, "/v1/size", "").Status)
		}
		return result
	}

	BeforeEach(func() {
		l = stockedLab()
		request = models.V1NetworkAllocateRequest{Projectid: projectID, Partitionid: partitionID}
	})

	It("fail one operation with the API's error until removed, and change nothing", func() {
		remove := l.Inject(metalsim.Fault{Operation: metalsim.AllocateNetwork, Effect: metalsim.Error(409, "100% changed from another")})
		for range 2 {
			Expect(errorOf(l.allocateNetwork(request))).To(beRefused(409, "100% changed from another"))
		}
		Expect(l.listNetworks()).NotTo(BeEmpty())
		Expect(l.PrivateNetworks()).To(BeEmpty())

		remove()
		Expect(l.allocateNetwork(request)).NotTo(BeNil())
	})

	It("skip, strike and wear off", func() {
		l.Inject(metalsim.Fault{Skip: 1, Times: 2, Effect: metalsim.Error(422, "down")})
		Expect(statuses(4)).To(Equal([]int{200, 422, 422, 200}))
	})

	It("play out in the order of injection", func() {
		l.Inject(metalsim.Fault{Times: 1, Effect: metalsim.Error(422, "first")})
		l.Inject(metalsim.Fault{Times: 1, Effect: metalsim.Error(500, "second")})
		Expect(statuses(3)).To(Equal([]int{422, 500, 200}))
	})

	It("send raw replies", func() {
		l.Inject(metalsim.Fault{Times: 1, Effect: metalsim.RawReply(502, "text/html", "<h1>Bad Gateway</h1>")})
		l.Inject(metalsim.Fault{Times: 1, Effect: metalsim.RawReply(503, "", "<html>")})
		l.Inject(metalsim.Fault{Times: 1, Effect: metalsim.RawReply(200, "application/json", "")})

		Expect(l.raw(http.MethodGet, "/v1/size", "")).To(Equal(rawReply{502, "text/html", "<h1>Bad Gateway</h1>"}))
		Expect(l.raw(http.MethodGet, "/v1/size", "")).To(Equal(rawReply{503, "", "<html>"}))
		Expect(l.getNetwork(internet)).To(HaveField("ID", BeNil()))
	})

	It("lose the reply after making the change", func() {
		l.Inject(metalsim.Fault{Times: 1, Effect: metalsim.LoseReply()})
		Expect(errorOf(l.allocateNetwork(request))).To(MatchError(ContainSubstring("EOF")))
		Expect(l.PrivateNetworks()).To(HaveLen(1))
		Expect(l.Calls()).To(ConsistOf(HaveField("Status", 201)))
	})

	It("lose the reply to a GET on a reused connection, without the client repeating it", func() {
		l.Inject(metalsim.Fault{Skip: 1, Times: 1, Effect: metalsim.LoseReply()})
		must(l.getNetwork(internet))
		Expect(errorOf(l.getNetwork(internet))).To(MatchError(ContainSubstring("EOF")))
		Expect(l.Count(metalsim.FindNetwork)).To(Equal(2))
	})

	It("run a callback first, which may call the simulator", func() {
		nodes := *l.privateNetwork(partitionID).ID
		l.Inject(metalsim.Fault{Operation: metalsim.FreeNetwork, Effect: metalsim.Before(func() {
			defer GinkgoRecover()
			must(l.allocateIP(ipIn(nodes)))
		})})
		Expect(l.freeNetwork(nodes)).To(beRefused(422, "has ips"))
	})

	Describe("that make a call late", func() {
		var release chan struct{}

		BeforeEach(func() {
			release = make(chan struct{})
			l.Inject(metalsim.Fault{Times: 1, Effect: metalsim.Late(release)})
			Expect(errorOf(l.allocateNetwork(request))).To(MatchError(ContainSubstring("EOF")))
		})

		It("carry it out once, after its release", func() {
			Expect(l.Calls()).To(ConsistOf(HaveField("Status", 0)))
			must(l.allocateNetwork(request))
			l.FinishJobs()
			Expect(l.PrivateNetworks()).To(HaveLen(1))

			close(release)
			Expect(l.Calls()).To(HaveEach(HaveField("Status", 201)))
			Expect(l.PrivateNetworks()).To(HaveLen(2))
		})

		It("drop it when the simulator closes", func() {
			l.Close()
			close(release)
			Expect(l.PrivateNetworks()).To(BeEmpty())
		})
	})

	Describe("that hang", func() {
		var (
			outcome chan error
			giveUp  context.CancelFunc
		)

		BeforeEach(func() {
			var ctx context.Context
			ctx, giveUp = context.WithCancel(context.Background())
			DeferCleanup(giveUp)
			l.Inject(metalsim.Fault{Operation: metalsim.AllocateNetwork, Effect: metalsim.Hang()})

			outcome = make(chan error, 1)
			go func() {
				outcome <- errorOf(l.api.Network().AllocateNetwork(network.NewAllocateNetworkParamsWithContext(ctx).WithBody(&request), nil))
			}()
			Eventually(l.Calls, patience).Should(ConsistOf(HaveField("Status", 0)))
		})

		It("hold up no other call, and end when the client gives up", func() {
			Expect(l.listNetworks()).NotTo(BeEmpty())
			Expect(outcome).NotTo(Receive())

			giveUp()
			Eventually(outcome, patience).Should(Receive(MatchError(context.Canceled)))
			Expect(l.PrivateNetworks()).To(BeEmpty())
		})

		It("end when the simulator closes", func() {
			l.Close()
			Eventually(outcome, patience).Should(Receive(HaveOccurred()))
		})
	})
})
