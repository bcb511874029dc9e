package metalsim_test

import (
	"github.com/metal-stack/metal-go/api/client/health"
	"github.com/metal-stack/metal-go/api/client/image"
	"github.com/metal-stack/metal-go/api/client/partition"
	"github.com/metal-stack/metal-go/api/client/project"
	"github.com/metal-stack/metal-go/api/client/size"
	"github.com/metal-stack/metal-go/api/client/version"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("The catalogue", func() {
	var l lab

	BeforeEach(func() { l = stockedLab() })

	Describe("of images", func() {
		latest := func(id string) (*models.V1ImageResponse, error) {
			return payload(l.api.Image().FindLatestImage(image.NewFindLatestImageParams().WithID(id), nil))
		}

		BeforeEach(func() {
			for _, id := range []string{"debian-12.0.9", "debian-12.0.10", "debian-12.1.1", "ubuntu-22.04.20240101"} {
				Expect(l.AddImage(metalsim.Image{ID: id})).To(Succeed())
			}
		})

		DescribeTable("resolves the latest",
			func(id, expected string) { Expect(latest(id)).To(haveID(expected)) },
			Entry("patch of a minor version", "debian-12.0", "debian-12.0.10"),
			Entry("patch of minor version 0 for a bare major", "debian-12", "debian-12.0.10"),
			Entry("for patch 0", "debian-12.0.0", "debian-12.0.10"),
			Entry("to a named patch", "debian-12.0.9", "debian-12.0.9"),
			Entry("despite a leading zero", "ubuntu-22.04", "ubuntu-22.04.20240101"),
			Entry("despite a hyphen in the name", "firewall-ubuntu-3.0", firewallImage),
		)

		DescribeTable("finds no latest",
			func(id string) { Expect(errorOf(latest(id))).To(beRefused(404, "no image")) },
			Entry("in a higher minor version", "ubuntu-24"),
			Entry("for an absent patch", "debian-12.0.8"),
			Entry("for part of a name", "ubuntu-3.0"),
			Entry("for a malformed id", "debian"),
		)

		It("gets only exact ids", func() {
			Expect(payload(l.api.Image().FindImage(image.NewFindImageParams().WithID("debian-12.0.9"), nil))).To(haveID("debian-12.0.9"))
			Expect(errorOf(l.api.Image().FindImage(image.NewFindImageParams().WithID("debian-12.0"), nil))).To(beRefused(404, "no image"))
		})
	})

	It("describes a size by constraints", func() {
		l.AddSize(metalsim.Size{ID: "big", Cores: 64})
		Expect(payload(l.api.Size().FindSize(size.NewFindSizeParams().WithID("big"), nil))).
			To(HaveField("Constraints", ContainElement(&models.V1SizeConstraint{Type: new("cores"), Min: 64, Max: 64})))
	})

	It("knows only the sizes, partitions and projects that were added", func() {
		Expect(errorOf(l.api.Size().FindSize(size.NewFindSizeParams().WithID("x"), nil))).To(beRefused(404, "no size"))
		Expect(errorOf(l.api.Partition().FindPartition(partition.NewFindPartitionParams().WithID("x"), nil))).To(beRefused(404, "no partition"))
		Expect(errorOf(l.api.Project().FindProject(project.NewFindProjectParams().WithID("x"), nil))).To(beRefused(404, "project with id:x not found"))
	})

	It("counts a project's machines, firewalls included, and IPs", func() {
		l.AddProject(metalsim.Project{ID: projectID, MachineQuota: 5})
		nodes := *l.privateNetwork(partitionID).ID
		must(l.allocateMachine(machineIn(nodes)))
		must(l.allocateFirewall(firewallIn(nodes)))

		Expect(payload(l.api.Project().FindProject(project.NewFindProjectParams().WithID(projectID), nil))).To(HaveField("Quotas",
			&models.V1QuotaSet{Machine: &models.V1Quota{Quota: 5, Used: 2}, IP: &models.V1Quota{Used: 3}}))
	})

	Describe("of capacity", func() {
		type query = models.V1PartitionCapacityRequest
		capacity := func(q query) ([]*models.V1PartitionCapacity, error) {
			return payload(l.api.Partition().PartitionCapacity(partition.NewPartitionCapacityParams().WithBody(&q), nil))
		}

		It("leaves out what has no machines, and refuses an unknown partition with a 400", func() {
			l.AddSize(metalsim.Size{ID: "empty"})
			Expect(capacity(query{})).To(ConsistOf(And(haveID(partitionID), HaveField("Servers", HaveLen(1)))))
			Expect(capacity(query{ID: dualStackID})).To(BeEmpty())
			Expect(capacity(query{Sizeid: "empty"})).To(BeEmpty())
			Expect(errorOf(capacity(query{ID: "x"}))).To(beRefused(400, "no partition"))
		})

		It("subtracts unused reservations, except those of the asking project", func() {
			must(l.allocateMachine(machineIn(*l.privateNetwork(partitionID).ID)))
			l.FinishJobs()
			Expect(l.LockMachine(*l.FreeMachines()[0].ID)).To(Succeed())
			l.AddSizeReservation(metalsim.SizeReservation{PartitionID: partitionID, SizeID: sizeID, ProjectID: projectID, Amount: 3})

			Expect(must(capacity(query{}))[0].Servers).To(ConsistOf(&models.V1ServerCapacity{
				Size: new(sizeID), Total: 6, Allocated: 1, PhonedHome: 1, Waiting: 5, Unavailable: 1, Allocatable: 4, Free: 2,
				Reservations: 3, Usedreservations: 1, Remainingreservations: 2, Faultymachines: []string{}, Othermachines: []string{},
			}))
			Expect(must(capacity(query{Projectid: new(projectID)}))[0].Servers[0].Free).To(BeEquivalentTo(4))
		})
	})
})

var _ = Describe("The server's status", func() {
	It("is healthy until a test says otherwise", func() {
		l := emptyLab(metalsim.Options{})
		check := func() (*models.RestHealthResponse, error) {
			return payload(l.api.Health().Health(health.NewHealthParams(), nil))
		}
		Expect(check()).To(And(HaveField("Status", HaveValue(Equal("healthy"))), HaveField("Services", HaveKey("ipam"))))

		l.SetHealth(metalsim.Degraded)
		Expect(check()).To(HaveField("Status", HaveValue(Equal("degraded"))))

		l.SetHealth(metalsim.Unhealthy)
		Expect(errorOf(check())).To(HaveField("Payload.Status", HaveValue(Equal("unhealthy"))))
	})

	It("names its version", func() {
		Expect(payload(emptyLab(metalsim.Options{}).api.Version().Info(version.NewInfoParams(), nil))).To(HaveField("Name", HaveValue(Equal("metal-api"))))
	})
})
