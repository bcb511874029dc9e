package runningshoot

import (
	"context"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fakeseed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// NewInMetal allocates a network, a firewall and workers under a real UID and real names. The shoot has no objects for
// a seed, and its Manifest is as the garden stores it.
func NewInMetal(ctx context.Context, sim *metalsim.Simulator, project, name string, workers int) *Shoot {
	s := newWithNetwork(ctx, sim, metal.Owner{ID: string(uuid.NewUUID()), ProjectID: project, PartitionID: fixture.Partition}, name)
	s.Manifest = s.Manifest.With("/spec/networking/nodes = "+s.Network.Prefixes[0].String(), "/status/technicalID = "+s.Namespace)
	s.AllocateFirewall(s.Namespace + "-firewall-" + rand.String(5))
	for range workers {
		s.AllocateWorker(ctx, s.Namespace+"-default-"+rand.String(5))
	}
	return s
}

// AllocateFirewall allocates a server as firewall-controller-manager does.
func (s *Shoot) AllocateFirewall(name string) {
	Expect(fakeseed.AllocateFirewall(s.sim, name, s.firewallSpec(), s.Owner.Tag())).To(Succeed())
}

func (s *Shoot) firewallSpec() firewallv2.FirewallSpec {
	return firewallv2.FirewallSpec{
		Project: s.Owner.ProjectID, Partition: fixture.Partition, Size: fixture.Size, Image: fixture.FirewallImage, Networks: []string{fixture.Internet, s.Network.ID}, Userdata: UserData,
	}
}
