package takeover

import (
	"context"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/crds"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallmanager"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallpolicy"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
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
	_, err = firewallmanager.SeedObjects(firewallmanager.Values{Shoot: s})
	c.fail("ControlPlane", err)
	c.checkShootCRDs(s)

	policies := firewallpolicy.Values{Shoot: s, StorageEndpoints: c.checkDuros(ctx, s)}
	policies.APIServerHosts, err = s.APIServerHosts(ctx, c.seed, c.cluster)
	switch {
	case c.fail("ControlPlane", err):
	case len(policies.APIServerHosts) > 0:
		c.fail("ControlPlane", firewallpolicy.Check(policies))
	default:
		if !shoot.PhaseOf(c.cluster.Shoot).WantsHibernation() {
			c.warn("ControlPlane", "the API server has no DNSRecord; we would wait for it")
		}
		// A name passes whatever it resolves to, which leaves the other policies to be checked.
		policies.APIServerHosts = []string{"api.invalid"}
		c.fail("ControlPlane", firewallpolicy.Check(policies))
	}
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

// checkDuros returns the endpoints of the storage that the shoot keeps. Only the configuration can tell.
func (c *check) checkDuros(ctx context.Context, s *shoot.Shoot) []string {
	live, err := duros.Get(ctx, c.seed, s.Namespace)
	if c.fail("Duros", err) || live == nil {
		return nil
	}
	if c.config == nil {
		c.warn("Duros", "without --config-file, it is not checked that the shoot keeps its storage and may reach it")
		return nil
	}
	offer := c.config.Storage.Duros
	system := offer.PartitionConfig[s.Owner.PartitionID]
	if !offer.Enabled || len(storage.Choose(s.ControlPlane, system.StorageClasses).Duros) == 0 {
		c.find(Deletes, "Duros", "the configuration's storage.duros has no class for this shoot in partition %s, "+
			"so duros-controller would lose its rights, and the firewall its policy for the storage", s.Owner.PartitionID)
		return nil
	}
	return system.Endpoints
}
