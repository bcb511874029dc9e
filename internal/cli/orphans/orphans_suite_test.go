package orphans_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/orphans"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/runningshoot"
)

func TestOrphans(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "orphans")
}

// landscape has two shoots in one project. The garden has the neighbour, and no longer has the other.
type landscape struct {
	sim             *metalsim.Simulator
	garden          client.Client
	gone, neighbour *runningshoot.Shoot
	// The shoot that is gone has a static egress IP, an ephemeral IP for a Service, and one that it shares with the neighbour.
	egressIP, serviceIP, sharedIP string
	// before is what metal-api held before that shoot was created.
	before []string

	options orphans.Options
	request orphans.Request
	stderr  strings.Builder
}

func newLandscape(ctx context.Context) *landscape {
	GinkgoHelper()
	l := &landscape{sim: runningshoot.StartMetal(14)}
	DeferCleanup(l.sim.Close)
	l.neighbour = runningshoot.NewInMetal(ctx, l.sim, fixture.Project, "neighbour", 1)
	neighbours := l.neighbour.Owner.ServiceTag("default", "web")
	l.egressIP = fixture.AllocateIP(l.sim, fixture.Project, fixture.Internet, "static")
	l.sharedIP = fixture.AllocateIP(l.sim, fixture.Project, fixture.Internet, "ephemeral", neighbours)
	fixture.AllocateIP(l.sim, fixture.Project, fixture.Internet, "static", l.neighbour.Owner.EgressTag())
	l.before = l.holdings()

	l.gone = runningshoot.NewInMetal(ctx, l.sim, fixture.Project, "gone", 2)
	l.serviceIP = fixture.AllocateIP(l.sim, fixture.Project, fixture.Internet, "ephemeral", l.gone.Owner.ServiceTag("shop", "front"))
	l.setTags(ctx, l.egressIP, l.gone.Owner.EgressTag())
	l.setTags(ctx, l.sharedIP, neighbours, l.gone.Owner.ServiceTag("default", "web"))

	l.garden = inmemory.Garden(decode[gardencorev1beta1.CloudProfile](l.neighbour.Profile), decode[gardencorev1beta1.Shoot](l.neighbour.Manifest))
	l.options = orphans.Options{Garden: l.garden, Credentials: metal.Credentials{HMAC: fixture.HMAC}, Stderr: l}
	l.request = orphans.Request{UID: l.gone.Owner.ID, Wait: time.Minute}
	l.whileAsking(func() {})
	l.sim.ResetCalls()
	return l
}

func decode[T any](m fixture.Manifest) *T {
	GinkgoHelper()
	object := new(T)
	Expect(json.Unmarshal(m, object)).To(Succeed())
	return object
}

// Write takes the progress. metal-api releases the servers' IPs only once the command says that it waits for them.
func (l *landscape) Write(text []byte) (int, error) {
	if strings.Contains(string(text), "waiting for their release") {
		l.sim.FinishJobs()
	}
	return l.stderr.Write(text)
}

// whileAsking answers yes, after the change.
func (l *landscape) whileAsking(change func()) {
	l.request.Confirm = func(context.Context, orphans.Cluster) (bool, error) {
		change()
		return true, nil
	}
}

func (l *landscape) free(ctx context.Context) (*orphans.Report, error) {
	return orphans.Free(ctx, l.options, l.request)
}

func (l *landscape) list(ctx context.Context) (*orphans.Listing, error) {
	return orphans.List(ctx, l.options)
}

func (l *landscape) addShoot(ctx context.Context, m fixture.Manifest) {
	GinkgoHelper()
	Expect(l.garden.Create(ctx, decode[gardencorev1beta1.Shoot](m))).To(Succeed())
}

func (l *landscape) setTags(ctx context.Context, address string, tags ...string) {
	GinkgoHelper()
	ip, err := l.neighbour.API.IP(ctx, netip.MustParseAddr(address))
	Expect(err).NotTo(HaveOccurred())
	Expect(l.neighbour.API.SetIPTags(ctx, ip, tags)).To(Succeed())
}

// holdings describes every allocation in metal-api.
func (l *landscape) holdings() (all []string) {
	for _, m := range l.sim.Machines() {
		all = append(all, fmt.Sprint(*m.ID, " ", *m.Allocation.Allocationuuid, slices.Sorted(slices.Values(m.Tags))))
	}
	for _, ip := range l.sim.IPs() {
		all = append(all, fmt.Sprint(*ip.Ipaddress, " ", *ip.Type, slices.Sorted(slices.Values(ip.Tags))))
	}
	for _, network := range l.sim.Networks() {
		all = append(all, fmt.Sprint(*network.ID, network.Labels))
	}
	return all
}

// changes returns the calls that freed or changed something.
func (l *landscape) changes() []metalsim.Call {
	return slices.DeleteFunc(l.sim.Calls(), func(call metalsim.Call) bool {
		return !slices.Contains([]metalsim.Operation{metalsim.FreeMachine, metalsim.FreeIP, metalsim.UpdateIP, metalsim.FreeNetwork}, call.Operation)
	})
}

func (l *landscape) workers(ctx context.Context) []metal.Machine {
	GinkgoHelper()
	workers, err := l.gone.API.Workers(ctx, l.gone.Owner)
	Expect(err).NotTo(HaveOccurred())
	return workers
}

func resource(kind, id, action string) OmegaMatcher {
	return And(HaveField("Kind", kind), HaveField("ID", ContainSubstring(id)), HaveField("Action", action))
}
