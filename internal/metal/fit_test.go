package metal_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = It("Allocating a worker spreads the bearers of its placement tag, wherever the cluster's other workers are", func(ctx SpecContext) {
	sim := fixture.StartMetal()
	Expect(sim.AddMachines(fixture.Partition, fixture.Size, 8)).To(Succeed())
	api, racks := connect(sim.URL(), fixture.Credentials()), []string{}
	for range 3 {
		request := workerRequest("database")
		request.Tags, request.PlacementTag = append(request.Tags, "pool=ours"), "pool=ours"
		server, err := api.AllocateWorker(ctx, testOwner(), request)
		Expect(err).NotTo(HaveOccurred())
		Expect(racks).NotTo(ContainElement(server.Rack))
		Expect(sim.Calls()[len(sim.Calls())-1].RequestBody).To(ContainSubstring(`"placement_tags":["pool=ours"]`))
		racks = append(racks, server.Rack)
		for range 2 {
			Expect(api.AllocateWorker(ctx, testOwner(), workerRequest("other"))).Error().To(Succeed())
		}
	}
})

var _ = Describe("Trying a worker", func() {
	var (
		sim     *metalsim.Simulator
		api     *metal.Client
		request metal.WorkerRequest
	)
	nvme := metalsim.Disk{Device: "/dev/nvme0n1", Bytes: 1 << 40}
	BeforeEach(func() {
		sim, request = fixture.StartMetal(), workerRequest("w")
		api = connect(sim.URL(), fixture.Credentials())
		sim.AddFilesystemLayout("small", metalsim.Disk{Bytes: 1 << 30})
		sim.AddFilesystemLayout("huge", metalsim.Disk{Bytes: 1 << 50})
		sim.AddFilesystemLayout("nvme", nvme)
	})
	try := func(ctx SpecContext) (metal.Refusals, error) {
		return api.TryWorker(ctx, fixture.Partition, request.Size, request.Image, request.FilesystemLayout)
	}
	layout := func(id string) func() { return func() { request.FilesystemLayout = id } }
	size := func(size metalsim.Size) func() { return func() { size.ID = fixture.Size; sim.AddSize(size) } }

	DescribeTable("accepts what an allocation accepts", func(ctx SpecContext, prepare func(), installed string) {
		prepare()
		Expect(try(ctx)).To(BeZero())
		Expect(sim.Machines()).To(BeEmpty())
		Expect(api.AllocateWorker(ctx, testOwner(), request)).Error().To(Succeed())
		Expect(*sim.Machines()[0].Allocation.Filesystemlayout.ID).To(Equal(installed))
	},
		Entry("no layout", func() {}, "default"),
		Entry("a layout", layout("small"), "small"),
		Entry("an image without a patch level", func() { request.Image = "debian-12.0" }, "default"),
		Entry("a layout where metal-api would choose none", func() { layout("small")(); size(metalsim.Size{NoDefaultLayout: true})() }, "small"),
	)

	DescribeTable("refuses what an allocation refuses", func(ctx SpecContext, prepare func(), field, reason string) {
		prepare()
		Expect(try(ctx)).To(HaveField(field, ContainSubstring(reason)))
		Expect(api.AllocateWorker(ctx, testOwner(), request)).Error().To(fixture.BeAConfigurationProblem())
	},
		Entry("an unknown size", func() { request.Size = "x" }, "Size", "does not exist"),
		Entry("an unknown image", func() { request.Image = "debian-99.0" }, "Image", "does not exist"),
		Entry("a firewall's image", func() { request.Image = fixture.FirewallImage }, "Image", "not one for workers"),
		Entry("an image that the size forbids", size(metalsim.Size{UnsupportedImages: []string{fixture.Image}}), "Image", "violate image constraint"),
		Entry("an unknown layout", layout("../machine"), "Layout", "which has default, huge, nvme, small"),
		Entry("no layout to choose", size(metalsim.Size{NoDefaultLayout: true}), "Layout", "no layout to choose"),
		Entry("a layout for another disk", layout("nvme"), "Layout", "device:/dev/nvme0n1 does not exist"),
		Entry("a layout for a larger disk", layout("huge"), "Layout", "not big enough"),
		Entry("a chosen layout for another disk", size(metalsim.Size{LayoutDisk: nvme}), "Layout", `"default", which metal-api chooses, fits no server`),
	)

	It("accepts a layout that fits one server of the size, and asks once for servers with the same disks", func(ctx SpecContext) {
		request.FilesystemLayout = "nvme"
		Expect(try(ctx)).NotTo(BeZero())
		Expect(sim.Calls()).To(WithTransform(func(calls []metalsim.Call) []metalsim.Call { return calls[len(calls)-2:] },
			HaveExactElements(HaveField("Operation", metalsim.FindMachines), HaveField("Operation", metalsim.MatchFilesystemLayout))))

		for _, server := range sim.FreeMachines() {
			Expect(sim.SetDisks(*server.ID, nvme)).To(Succeed())
			Expect(try(ctx)).To(BeZero())
			Expect(sim.SetDisks(*server.ID)).To(Succeed())
		}
	})

	It("has no objection to the disks of a size without servers", func(ctx SpecContext) {
		sim.AddSize(metalsim.Size{ID: "ordered"})
		request.Size, request.FilesystemLayout = "ordered", "nvme"
		Expect(try(ctx)).To(BeZero())
	})

	It("takes no outage for a refusal", func(ctx SpecContext) {
		for _, request.FilesystemLayout = range []string{"", "small"} {
			sim.ResetCalls()
			Expect(try(ctx)).To(BeZero())
			for skip := range sim.Calls() {
				sim.Inject(metalsim.Fault{Skip: skip, Times: 1, Effect: metalsim.Error(http.StatusUnprocessableEntity, "cannot find it in database: closed")})
				refusals, err := try(ctx)
				Expect(refusals).To(BeZero())
				Expect(metal.Is(err, metal.Unavailable)).To(BeTrue(), "call %d: %v", skip, err)
			}
		}
	})

	It("keeps what it has found before a role is denied", func(ctx SpecContext) {
		sim.AddToken("editor", metalsim.RoleEdit)
		api, request.FilesystemLayout = connect(sim.URL(), map[string][]byte{"metalAPIKey": []byte("editor")}), "unknown"
		refusals, err := try(ctx)
		Expect(metal.Is(err, metal.MissingRole)).To(BeTrue())
		Expect(refusals).To(And(HaveField("Image", ""), HaveField("Layout", ContainSubstring("does not exist"))))
	})
})
