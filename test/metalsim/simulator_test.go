package metalsim_test

import (
	"net/http"
	"strings"
	"sync"

	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("The simulator", func() {
	DescribeTable("serves on loopback below its base path",
		func(basePath, expected string) {
			l := emptyLab(metalsim.Options{BasePath: basePath})
			Expect(l.URL()).To(MatchRegexp(`^http://127\.0\.0\.1:\d+` + expected + `$`))
			Expect(l.raw(http.MethodGet, "/v1/health", "").Status).To(Equal(200))
		},
		Entry("by default", "", "/metal"),
		Entry("when chosen", "api/metal/", "/api/metal"),
		Entry("with characters to escape", "/a b", "/a%20b"),
		Entry("without one", "/", ""),
	)

	It("answers a wrong base path with a plain page", func() {
		l := stockedLab()
		reply := send(http.MethodDelete, strings.TrimSuffix(l.URL(), "/metal")+"/v1/network/free/x", "", bearer(adminToken))
		Expect(reply).To(Equal(rawReply{404, "text/plain; charset=utf-8", "404: Page Not Found"}))
		Expect(l.Count(metalsim.UnknownRoute)).To(Equal(1))
	})

	It("refuses an undecodable body and ignores unknown fields", func() {
		l := stockedLab()
		Expect(l.raw(http.MethodPost, "/v1/ip/find", "{").Status).To(Equal(400))
		Expect(l.raw(http.MethodPost, "/v1/network/find", `{"shared":true}`).Body).To(ContainSubstring(internet))
	})

	It("repeats ids and orders for a random seed, and only for that one", func() {
		trace := func(seed int64) (seen []string) {
			l := stockedLabWith(metalsim.Options{Seed: seed})
			for range 8 {
				l.privateNetwork(dualStackID)
			}
			for _, n := range must(l.listNetworks()) {
				seen = append(append(seen, *n.ID), n.Prefixes...)
			}
			return append(seen, must(l.allocateMachine(machineIn(*l.privateNetwork(partitionID).ID))).Tags...)
		}
		Expect(trace(1)).To(Equal(trace(1)))
		Expect(trace(1)).NotTo(Equal(trace(2)))
	})

	It("gives concurrent callers different machines", func() {
		l := stockedLab()
		nodes := *l.privateNetwork(partitionID).ID
		var callers sync.WaitGroup
		for range poolSize {
			callers.Go(func() {
				defer GinkgoRecover()
				must(l.allocateMachine(machineIn(nodes)))
			})
		}
		callers.Wait()
		Expect(l.Machines()).To(HaveLen(poolSize))
		Expect(l.IPs()).To(HaveLen(poolSize))
	})

	It("drops pending jobs when closed, and can still be inspected", func() {
		l := stockedLab()
		must(l.allocateMachine(machineIn(*l.privateNetwork(partitionID).ID)))
		l.Close()
		Expect(l.RunNextJob()).To(BeFalse())
		Expect(l.Machines()).To(HaveLen(1))
	})

	Describe("inspection", func() {
		It("sorts things into their kinds, without a call", func() {
			l := stockedLab()
			nodes := l.privateNetwork(partitionID)
			worker, gateway := must(l.allocateMachine(machineIn(*nodes.ID))), must(l.allocateFirewall(firewallIn(*nodes.ID)))
			l.ResetCalls()

			Expect(l.Networks()).To(HaveLen(6))
			Expect(l.PrivateNetworks()).To(ConsistOf(haveID(*nodes.ID)))
			Expect(l.Machines()).To(ConsistOf(Equal(worker), haveID(*gateway.ID)))
			Expect(l.Firewalls()).To(ConsistOf(haveID(*gateway.ID)))
			Expect(l.FreeMachines()).To(HaveLen(poolSize - 2))
			Expect(l.Calls()).To(BeEmpty())
		})

		It("hands out deep copies in a stable order", func() {
			l := stockedLab()
			must(l.allocateMachine(machineIn(*l.privateNetwork(partitionID).ID, internet)))
			before := encode(l.Machines()) + encode(l.Networks()) + encode(l.IPs())

			*l.Machines()[0].Allocation.Project = "changed"
			*l.Networks()[0].ID = "changed"
			*l.IPs()[0].Projectid = "changed"
			Expect(encode(l.Machines()) + encode(l.Networks()) + encode(l.IPs())).To(Equal(before))
		})
	})

	Describe("the call log", func() {
		It("holds what was asked and answered, until it is reset", func() {
			l := stockedLab()
			reply := l.raw(http.MethodPost, "/v1/network/find", `{"id":"internet"}`)
			must(l.findNetworks(models.V1NetworkFindRequest{}))
			Expect(l.freeIP("192.0.2.1")).To(HaveOccurred())

			Expect(l.Calls()).To(HaveExactElements(
				Equal(metalsim.Call{
					Operation: metalsim.FindNetworks, Method: "POST", Path: "/metal/v1/network/find",
					RequestBody: []byte(`{"id":"internet"}`), Status: 200, ResponseBytes: len(reply.Body),
				}),
				HaveField("Operation", metalsim.FindNetworks),
				And(HaveField("Operation", metalsim.FreeIP), HaveField("ID", "192.0.2.1"), HaveField("Status", 404)),
			))
			Expect(l.Count(metalsim.FindNetworks)).To(Equal(2))
			Expect(l.Count("")).To(Equal(3))

			l.ResetCalls()
			Expect(l.Calls()).To(BeEmpty())
		})
	})
})
