package status_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/status"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

var _ = Describe("A seed", func() {
	It("has a line for each shoot, the troubled first", func(ctx SpecContext) {
		fine, growing, locked, dead := newShoot(ctx, "p", "a"), newShoot(ctx, "p", "b"), newShoot(ctx, "p", "c"), newShoot(ctx, "p", "d")
		workerless, foreign := newShoot(ctx, "p", "e"), newShoot(ctx, "p", "f")
		growing.AddMachine()
		locked.Secret.Data[metalv1alpha1.SecretKeyHMAC] = []byte("wrong")
		Expect(sim.SetSilent(dead.ServerOf(0), true)).To(Succeed())
		Expect(sim.SetSilent(dead.ServerOf(1), true)).To(Succeed())
		workerless.Manifest, foreign.Manifest = workerless.Manifest.With("/spec/provider = {type: metal}"), foreign.Manifest.With("/spec/provider/type = aws")

		result, text := read(ctx, seedWith(fine, growing, locked, dead, workerless, foreign), status.Options{})
		AddReportEntry("The lines", text, ReportEntryVisibilityFailureOrVerbose)
		Expect(result.HasFindings()).To(BeTrue())
		Expect(text).To(MatchRegexp(`^NAMESPACE +STATE +PHASE +NODES +FIREWALLS +REMARK
shoot--dev--d +troubled +running +2/2 +1/1 +Machine d-0 has the server .* silent .* \(and 1 more\)
shoot--dev--c +unknown +running +2/2 +1/1 +servers: metal-api rejected the credentials .*
shoot--dev--b +waiting +running +2/3 +1/1 +Machine b-2 waits for its server to be allocated
shoot--dev--a +ok +running +2/2 +1/1
shoot--dev--e +ok +running, workerless +- +-

5 shoots, 1 skipped: 1 troubled, 1 unknown, 1 waiting, 2 ok
$`))
	})

	It("has no finding without shoots", func(ctx SpecContext) {
		result, text := read(ctx, seedWith(), status.Options{})
		Expect(result.HasFindings()).To(BeFalse())
		Expect(text).To(HavePrefix("0 shoots"))
	})

	It("has no other project's machines listed, and each of its own projects once", func(ctx SpecContext) {
		seed := seedWith(newShoot(ctx, "ours", "a"), newShoot(ctx, "ours", "b"), newShoot(ctx, "ours-too", "c"))
		newShoot(ctx, "theirs", "elsewhere")
		// Each search and each evaluation of issues has these fields.
		searches := func() (searches []models.V1MachineFindRequest) {
			for _, call := range sim.Calls() {
				var search models.V1MachineFindRequest
				if call.Operation == metalsim.FindMachines || call.Operation == metalsim.MachineIssues {
					Expect(json.Unmarshal(call.RequestBody, &search)).To(Succeed())
					searches = append(searches, search)
				}
			}
			return searches
		}
		in := func(project string, tags ...string) OmegaMatcher {
			return And(HaveField("AllocationProject", project), HaveField("Tags", ConsistOf(tags)))
		}

		read(ctx, seed, status.Options{})
		Expect(sim.Calls()).To(HaveEach(HaveField("Operation", metalsim.FindMachines)))
		Expect(searches()).To(ConsistOf(in("ours"), in("ours-too")))

		result, _ := read(ctx, seed, status.Options{Namespaces: []string{"shoot--dev--b", "shoot--dev--a", "shoot--dev--b"}})
		Expect(result.Shoots).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b")))
		Expect(searches()).To(ConsistOf(in("ours"), in("ours", "cluster.metal-stack.io/id=uid-a"), in("ours", "cluster.metal-stack.io/id=uid-b")))
	})

	It("stops asking a metal-api that hangs, and goes on with another", func(ctx SpecContext) {
		hanging := runningshoot.StartMetal(60)
		DeferCleanup(hanging.Close)
		shoots := []*runningshoot.Shoot{newShoot(ctx, fixture.Project, "z")}
		for i := range 60 {
			shoots = append(shoots, runningshoot.New(ctx, hanging, fmt.Sprint("p", i), fmt.Sprint("s", i), 0))
		}
		hanging.ResetCalls()
		hanging.Inject(metalsim.Fault{Effect: metalsim.Hang()})

		result, text := read(ctx, seedWith(shoots...), status.Options{Timeout: time.Second})
		Expect(text).To(HaveSuffix("0 troubled, 60 unknown, 0 waiting, 1 ok\n"))
		Expect(result.Shoots[:60]).To(HaveEach(HaveField("Firewalls", HaveLen(1))))
		Expect(hanging.Count("")).To(BeNumerically("<=", 20))
	})

	DescribeTable("refuses to show", func(ctx SpecContext, namespace, message string) {
		foreign := newShoot(ctx, "p", "aws")
		foreign.Manifest = foreign.Manifest.With("/spec/provider/type = aws")
		Expect(status.Read(ctx, seedWith(foreign), status.Options{Namespaces: []string{namespace}})).Error().To(MatchError(ContainSubstring(message)))
	},
		Entry("a shoot that it lacks", "web", "no shoot in the namespace web"),
		Entry("another provider's shoot", "shoot--dev--aws", "not a shoot of type metal"),
		Entry("a file's name", "seed.yaml", `"seed.yaml" is not a namespace`),
		Entry("an empty name", "", `"" is not a namespace`),
	)
})
