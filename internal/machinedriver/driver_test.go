package machinedriver_test

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

var _ = Describe("The machine driver", func() {
	BeforeEach(setUp)

	Describe("creating", func() {
		It("allocates what the class describes, under the Machine's name", func(ctx SpecContext) {
			spec.DNSServers, spec.NTPServers = []machineclass.DNSServer{{IP: "198.51.100.53"}}, []machineclass.NTPServer{{Address: "198.51.100.123"}}
			response, err := create(ctx)
			Expect(err).NotTo(HaveOccurred())

			Expect(sim.Machines()).To(HaveLen(1))
			allocated := sim.Machines()[0]
			Expect(response).To(Equal(&driver.CreateMachineResponse{ProviderID: providerID(*allocated.ID), NodeName: "node-1"}))
			Expect(allocated.Tags).To(ContainElements(ourTag, "pool=default"))
			Expect(allocated.Allocation).To(And(
				HaveField("Name", HaveValue(Equal("node-1"))),
				HaveField("Hostname", HaveValue(Equal("node-1"))),
				HaveField("UserData", "the user data"),
				HaveField("DNSServers", ConsistOf(HaveField("IP", HaveValue(Equal("198.51.100.53"))))),
				HaveField("NtpServers", ConsistOf(HaveField("Address", HaveValue(Equal("198.51.100.123"))))),
				HaveField("Networks", ConsistOf(HaveField("Ips", HaveLen(1)))),
			))

			var call metalsim.Call
			Expect(sim.Calls()).To(ContainElement(HaveField("Operation", metalsim.AllocateMachine), &call))
			var request models.V1MachineAllocateRequest
			Expect(json.Unmarshal(call.RequestBody, &request)).To(Succeed())
			Expect(request.PlacementTags).To(ConsistOf(ourTag))
		})

		It("reads an existing class, with its unknown fields, its empty SSH key and a repeated tag", func(ctx SpecContext) {
			node.CreationTimestamp = metav1.Now()
			stored := class()
			stored.ProviderSpec = runtime.RawExtension{Raw: []byte(`{
				"partition": "partition-a", "project": "project-a", "size": "c1-medium-x86", "image": "debian-12.0.20260901",
				"network": "node-network", "sshKeys": [""], "dnsServers": null, "tenant": "retired",
				"tags": ["` + neighbourTag + `", "` + ourTag + `", "` + driverTag() + `"]}`)}
			Expect(subject.CreateMachine(ctx, &driver.CreateMachineRequest{Machine: node, MachineClass: stored, Secret: secret})).Error().NotTo(HaveOccurred())
			Expect(get(ctx)).To(HaveField("ProviderID", providerID(*sim.Machines()[0].ID)))
		})

		It("finds its machine after a lost reply", func(ctx SpecContext) {
			sim.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Times: 1, Effect: metalsim.LoseReply()})
			Expect(create(ctx)).Error().To(haveCode(codes.Unavailable))

			Expect(get(ctx)).To(HaveField("ProviderID", providerID(*sim.Machines()[0].ID)))
			Expect(create(ctx)).To(HaveField("ProviderID", providerID(*sim.Machines()[0].ID)))
			Expect(sim.Count(metalsim.AllocateMachine)).To(Equal(1))
		})

		DescribeTable("writes one event for its machine, however often machine-controller-manager asks", func(ctx SpecContext, effect metalsim.Effect, reason string) {
			recorder := events.NewFakeRecorder(10)
			subject = newDriver(recorder)
			sim.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Times: 1, Effect: effect})
			_, _ = create(ctx)

			for range 2 {
				Expect(get(ctx)).Error().NotTo(HaveOccurred())
				Expect(create(ctx)).Error().NotTo(HaveOccurred())
			}
			Expect(recorder.Events).To(Receive(ContainSubstring(reason)))
			Expect(recorder.Events).NotTo(Receive())
		},
			Entry("after a lost reply", metalsim.LoseReply(), "MachineFound"),
			Entry("after a success", metalsim.Effect{}, "MachineAllocated"),
		)

		It("allocates nothing while it cannot search", func(ctx SpecContext) {
			sim.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Effect: metalsim.Error(422, "database is down")})
			Expect(create(ctx)).Error().To(haveCode(codes.Unavailable))
			Expect(sim.Machines()).To(BeEmpty())
		})

		It("does not adopt a namesake of another cluster", func(ctx SpecContext) {
			other := allocate("", "node-1", neighbourTag)
			Expect(get(ctx)).Error().To(haveCode(codes.NotFound))
			Expect(create(ctx)).NotTo(HaveField("ProviderID", providerID(other)))
		})

		It("reports an empty pool as resource exhaustion", func(ctx SpecContext) {
			for range fixture.MachineCount {
				allocate("", "other", neighbourTag)
			}
			Expect(create(ctx)).Error().To(And(haveCode(codes.ResourceExhausted), MatchError(ContainSubstring("size c1-medium-x86 in partition partition-a"))))
		})

		DescribeTable("keeps the code of", func(ctx SpecContext, effect metalsim.Effect, code codes.Code) {
			sim.Inject(metalsim.Fault{Operation: metalsim.AllocateMachine, Effect: effect})
			Expect(create(ctx)).Error().To(haveCode(code))
		},
			Entry("quota", metalsim.Error(422, "project quota for machines reached"), codes.ResourceExhausted),
			Entry("wrong credentials", metalsim.Error(403, "Wrong HMAC found"), codes.Unauthenticated),
			Entry("a missing role", metalsim.Error(403, "you are not member in one of [edit"), codes.PermissionDenied),
			Entry("a missing network", metalsim.Error(404, "NotFound no network] found"), codes.InvalidArgument),
		)
	})

	Describe("deleting", func() {
		var id string
		BeforeEach(func() {
			id = allocate("", "node-1", ourTag)
			node.Spec.ProviderID, node.DeletionTimestamp = providerID(id), new(metav1.Now())
		})

		It("frees the machine once", func(ctx SpecContext) {
			Expect(remove(ctx)).To(Succeed())
			Expect(remove(ctx)).To(Succeed())
			Expect(sim.Machines()).To(BeEmpty())
			Expect(sim.Count(metalsim.FreeMachine)).To(Equal(1))
		})

		It("frees a machine whose ID the Machine never learned", func(ctx SpecContext) {
			node.Spec.ProviderID = ""
			Expect(remove(ctx)).To(Succeed())
			Expect(sim.Machines()).To(BeEmpty())
		})

		It("frees a second allocation that was made for the Machine", func(ctx SpecContext) {
			allocate("", "node-1", ourTag)
			Expect(remove(ctx)).To(Succeed())
			Expect(sim.Machines()).To(BeEmpty())
		})

		It("keeps a server that has got a local volume since its deletion began, until the class allows the wipe", func(ctx SpecContext) {
			_, volume := hardware.LocalVolume("data", node.Name)
			Expect(cluster.Create(ctx, volume)).To(Succeed())
			Expect(remove(ctx)).To(And(haveCode(codes.Aborted), MatchError(ContainSubstring("its disks hold default/data"))))
			Expect(allocatedIDs()).To(ConsistOf(id))

			allowing := class()
			allowing.Annotations = map[string]string{"metal.provider.extensions.gardener.cloud/allow-wipe": "true"}
			Expect(subject.DeleteMachine(ctx, &driver.DeleteMachineRequest{Machine: node, MachineClass: allowing, Secret: secret})).Error().NotTo(HaveOccurred())
			Expect(sim.Machines()).To(BeEmpty())
		})

		It("spares a namesake that only metal-ccm has tagged", func(ctx SpecContext) {
			byHand := allocateTagged("", "node-1", ourTag)
			Expect(remove(ctx)).To(Succeed())
			Expect(allocatedIDs()).To(ConsistOf(byHand))
		})

		It("frees the machine although the search comes back empty", func(ctx SpecContext) {
			sim.Inject(metalsim.Fault{Operation: metalsim.FindMachines, Effect: metalsim.EmptyList()})
			Expect(get(ctx)).To(HaveField("ProviderID", providerID(id)))
			Expect(remove(ctx)).To(Succeed())
			Expect(sim.Machines()).To(BeEmpty())
		})

		DescribeTable("frees a machine that metal-api answers with 404 for want of its", func(ctx SpecContext, lose func()) {
			lose()
			Expect(get(ctx)).To(HaveField("ProviderID", providerID(id)))
			Expect(remove(ctx)).To(Succeed())
			Expect(sim.Machines()).To(BeEmpty())

			node.Spec.ProviderID = ""
			Expect(remove(ctx)).To(Succeed())
		},
			Entry("size", func() { sim.RemoveSize(fixture.Size) }),
			Entry("partition", func() { sim.RemovePartition(fixture.Partition) }),
		)

		DescribeTable("waits at another installation", func(ctx SpecContext, providerID func() string) {
			node.Spec.ProviderID = providerID()
			sim.Inject(metalsim.Fault{Effect: metalsim.AnswerAs(fixture.StartOtherMetal())})
			Expect(remove(ctx)).To(And(Not(haveCode(codes.NotFound)), MatchError(ContainSubstring("does not know the shoot's project project-a"))))
		},
			Entry("with a provider ID", func() string { return providerID(id) }),
			Entry("without one", func() string { return "" }),
		)

		It("does not follow an endpoint in the credentials", func(ctx SpecContext) {
			other := fixture.StartMetal()
			secret.Data["metalAPIURL"] = []byte(other.URL())
			Expect(remove(ctx)).To(Succeed())
			Expect(sim.Machines()).To(BeEmpty())
			Expect(other.Calls()).To(BeEmpty())
		})

		DescribeTableSubtree("spares hardware that passed on to", func(name, clusterTag string) {
			It("before the deletion", func(ctx SpecContext) {
				free(id)
				allocate(id, name, clusterTag)
				Expect(remove(ctx)).To(Succeed())
				Expect(sim.Machines()).To(HaveLen(1))
			})

			It("just after the search", func(ctx SpecContext) {
				sim.Inject(metalsim.Fault{Operation: metalsim.FindMachine, Times: 1, Effect: metalsim.Before(func() {
					defer GinkgoRecover()
					free(id)
					allocate(id, name, clusterTag)
				})})
				Expect(remove(ctx)).To(Succeed())
				Expect(sim.Machines()).To(HaveLen(1))
			})

			It("after the reply to the free was lost", func(ctx SpecContext) {
				sim.Inject(metalsim.Fault{Operation: metalsim.FreeMachine, Times: 1, Effect: metalsim.LoseReply()})
				Expect(remove(ctx)).To(haveCode(codes.Unavailable))
				allocate(id, name, clusterTag)
				Expect(remove(ctx)).To(Succeed())
				Expect(sim.Machines()).To(HaveLen(1))
			})
		},
			Entry("another cluster", "node-1", neighbourTag),
			Entry("another Machine of this cluster", "node-2", ourTag),
		)

		It("never frees a firewall", func(ctx SpecContext) {
			node.Name, node.Spec.ProviderID = "gate", providerID(allocateFirewall("gate"))
			Expect(remove(ctx)).To(Succeed())
			Expect(sim.Firewalls()).To(HaveLen(1))
		})

		It("reports a locked machine", func(ctx SpecContext) {
			Expect(sim.LockMachine(id)).To(Succeed())
			Expect(remove(ctx)).To(And(haveCode(codes.FailedPrecondition), MatchError(ContainSubstring("locked"))))
		})

		DescribeTable("never reports the machine as gone on", func(ctx SpecContext, effect metalsim.Effect) {
			sim.Inject(metalsim.Fault{Effect: effect})
			Expect(remove(ctx)).To(And(HaveOccurred(), Not(haveCode(codes.NotFound))))
			Expect(get(ctx)).Error().To(And(HaveOccurred(), Not(haveCode(codes.NotFound))))
		},
			Entry("a wrong base path", metalsim.Error(404, "404: Page Not Found")),
			Entry("a proxy's 404", metalsim.RawReply(http.StatusNotFound, "text/plain", "404 page not found")),
			Entry("an empty reply", metalsim.RawReply(http.StatusOK, "application/json", "")),
		)
	})

	DescribeTable("asks metal-api nothing for a class with", func(ctx SpecContext, edit func(context.Context), message string) {
		edit(ctx)
		refusal := And(haveCode(codes.InvalidArgument), MatchError(ContainSubstring(message)))
		Expect(create(ctx)).Error().To(refusal)
		Expect(get(ctx)).Error().To(refusal)
		Expect(list(ctx)).Error().To(refusal)
		Expect(remove(ctx)).To(refusal)
		Expect(sim.Calls()).To(BeEmpty())
	},
		Entry("no cluster tag", func(context.Context) { spec.Tags = []string{"pool=default"} }, "cluster.metal-stack.io/id"),
		Entry("an empty cluster tag", func(context.Context) { spec.Tags = []string{"cluster.metal-stack.io/id="} }, "cluster.metal-stack.io/id"),
		Entry("no project", func(context.Context) { spec.Project = "" }, "providerSpec.project"),
		Entry("no endpoint", func(ctx context.Context) { Expect(cluster.Update(ctx, classSecret(""))).To(Succeed()) }, "endpoint"),
		Entry("two kinds of credentials", func(context.Context) { secret.Data["metalAPIKey"] = []byte("token") }, "exactly one"),
	)
})
