package impact_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/impact"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakegarden"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestImpact(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Impact")
}

const (
	version      = "/spec/kubernetes/version = "
	annotate     = "/metadata/annotations/"
	operation    = annotate + "gardener.cloud~1operation = "
	pin          = annotate + "cluster.metal-stack.io~1keep-worker-hash"
	ownHash      = annotate + "cluster.metal-stack.io~1use-worker-hash-default = "
	imageVersion = pool + "/machine/image/version = "
	pool         = fixture.Pool
	poolConfig   = pool + "/providerConfig"
	layout       = poolConfig + "/filesystemLayout"
	firewall     = fixture.Firewall
	exported     = "/metadata/creationTimestamp = '2026-01-01T00:00:00Z'"
	nightly      = "/spec/hibernation/schedules = [{start: '0 20 * * *', end: '0 6 * * *'}]"
	yearly       = "/spec/hibernation/schedules = [{start: '0 12 24 12 *'}]"
	hibernated   = "/spec/hibernation/enabled = true"
	localDNS     = "/spec/systemComponents/nodeLocalDNS/enabled = true"

	rolls     = "REPLACES 2 to 3 machines and wipes their disks; needs 1 spare server of size c1-medium-x86"
	freesAll  = "FREES 2 to 3 machines and wipes their disks"
	rollsOnce = "REPLACES 1 machine; needs 1 spare server of size n1-medium-x86"
)

type edits = []string

var (
	profile = fixture.Example("cloudprofile.yaml", "CloudProfile").With(
		"/spec/kubernetes/versions/- = {version: 1.34.1}", "/spec/kubernetes/versions/- = {version: 1.33.5}",
		fixture.Installation+"/partitions/partition-a/firewallTypes/- = c1-large-x86",
	)
	// shoot has one pool of 2 to 3 machines.
	shoot   = fakegarden.Shoot().With("/spec/provider/workers/1", "/spec/kubernetes/kubelet/maxPods = 110")
	inPlace = edits{pool + "/updateStrategy = AutoInPlaceUpdate", imageVersion + "'12.0'"}
)

// predict applies the edits in after to a Shoot that has those in before. The firewall's change is the last.
func predict(before, after edits) []impact.Change {
	GinkgoHelper()
	old, _ := fakegarden.Defaulted(shoot.With(before...), profile, nil)
	current, _ := fakegarden.Defaulted(shoot.With(before...).With(after...), profile, old.Shoot)
	changes, err := impact.Predict(old.Cluster(), current.Cluster(), nil)
	Expect(err).NotTo(HaveOccurred())
	return changes
}

func expectVerdict(change impact.Change, verdict string, causes []string) {
	GinkgoHelper()
	Expect(change.Verdict()).To(Equal(verdict))
	var fields []OmegaMatcher
	for _, cause := range causes {
		fields = append(fields, HaveField("Field", HaveSuffix(cause)))
	}
	Expect(change.Causes).To(ConsistOf(fields))
}
