package takeover

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
)

func (c *check) checkControlPlane(ctx context.Context) {
	if c.controlPlane == nil {
		return
	}
	s, err := shoot.ForControlPlane(c.cluster, c.controlPlane)
	if c.fail("ControlPlane", err) {
		return
	}
	c.checkShootCRDs(s)

	hosts, err := s.APIServerHosts(ctx, c.seed, c.cluster)
	if c.fail("ControlPlane", err) {
		return
	}
	if len(hosts) == 0 && !shoot.PhaseOf(c.cluster.Shoot).WantsHibernation() {
		c.warn("ControlPlane", "the API server has no DNSRecord; we would wait for it")
	}
	liveDuros, err := duros.Get(ctx, c.seed, s.Namespace)
	c.fail("Duros", err)

	// A hibernated shoot gets all checks too, since it would fail them when it wakes up.
	values, err := controlplane.NewValues(s, c.config, controlplane.Lookups{APIServerHosts: hosts, ReachesStorage: new(liveDuros != nil)})
	switch {
	case liveDuros == nil:
	case c.config == nil:
		c.warn("Duros", "without --config-file, it is not checked that the shoot keeps its storage and may reach it")
	case len(values.Classes.Duros) == 0:
		c.find(Deletes, "Duros", "the configuration's storage.duros has no class for this shoot in partition %s, "+
			"so duros-controller would lose its rights, and the firewall its policy for the storage", s.Owner.PartitionID)
	}
	c.fail("ControlPlane", err)
}

// checkShootCRDs looks for CRDs that would leave their ManagedResource.
func (c *check) checkShootCRDs(s *shoot.Shoot) {
	ours := slices.Concat(crds.ShootFirewall(), crds.Snapshots())
	if !s.UsesCilium() {
		ours = slices.Concat(ours, crds.MetalLB())
	}
	for _, object := range c.inShoot {
		kept := slices.ContainsFunc(ours, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == object.Name })
		if object.Kind == "CustomResourceDefinition" && !kept {
			c.find(Deletes, "CRD "+object.Name, "we do not deploy it, so it would be deleted from the shoot with all its resources")
		}
	}
}
