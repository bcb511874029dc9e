package controlplane

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewallpolicy"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/storage"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// Values are all that the components depend on, apart from the generated secrets.
type Values struct {
	Lookups

	Shoot  *shoot.Shoot
	Config configv1alpha1.ControllerConfiguration
	Pull   workload.Pull

	Classes     storage.Classes
	DurosSystem configv1alpha1.DurosPartitionConfiguration
	// KeepsDurosVolumes and KeepsLocalVolumes hold while volumes remain after their driver was disabled.
	KeepsDurosVolumes, KeepsLocalVolumes bool
	CSILVMLocation                       csilvm.Location
}

// Lookups are what neither the Shoot nor the operator's configuration says. The controller reads them from the seed, the
// shoot and metal-api. The other callers give placeholders, or leave them empty.
type Lookups struct {
	Images         images.Set
	NodeCIDR       netip.Prefix
	SSHKey         SSHKey
	SeedAPIURL     string
	APIServerHosts []string
	// HasDurosSuccessor holds if another extension takes the place of the disabled Duros.
	HasDurosSuccessor bool
	// ShuttingDown skips the checks that matter only to running nodes, so that they cannot block a hibernation or a deletion.
	ShuttingDown bool

	// Network reads a network from metal-api. If it is nil, the next two fields stand for metal-api's answers.
	Network                func(id string) (metal.Network, error)
	DefaultExternalNetwork string
	// ReachesStorage is nil if that is unknown. Duros is then rendered, but its addresses are not checked.
	ReachesStorage *bool

	// HasDurosVolumes may be nil, and is called only if Duros is disabled. isOffered says whether the shoot could have Duros.
	HasDurosVolumes func(isOffered bool) (bool, error)
}

// SSHKey is empty when SSH access is off.
type SSHKey struct {
	SecretName, PublicKey string
}

// NewValues resolves a control plane's values and checks them. The configuration may be nil. If only the checks fail,
// the values are complete, and the error names every problem.
func NewValues(s *shoot.Shoot, config *configv1alpha1.ControllerConfiguration, lookups Lookups) (v Values, err error) {
	v = Values{Lookups: lookups, Shoot: s, Config: ptr.Deref(config, configv1alpha1.ControllerConfiguration{})}
	if v.Pull, err = workload.PullFrom(&v.Config); err != nil {
		return v, err
	}
	if v.Network != nil {
		if v.DefaultExternalNetwork, err = cloudcontroller.DefaultExternalNetwork(s, v.Network); err != nil {
			return v, err
		}
	} else if id, isFixed := cloudcontroller.FixedExternalNetwork(s); isFixed && !v.ShuttingDown {
		// A shoot that shuts down keeps the network that is deployed, since the Shoot's own is not checked then.
		v.DefaultExternalNetwork = id
	}
	if err := v.resolveStorage(v.Config.Storage.Duros); err != nil {
		return v, err
	}
	errs := v.validate()
	if s.Domain == "" {
		errs = append(errs, field.Required(field.NewPath("spec", "dns", "domain"), "the firewall reaches the shoot's API server by that name"))
	}
	return v, errorcode.Configuration(errs)
}

// Validate makes those checks of NewValues that need neither a configuration nor a look-up. It does not ask for a domain,
// which the garden may still add. If s.Installation lacks the shoot's partition, the isolation is not checked.
func Validate(s *shoot.Shoot) field.ErrorList {
	return Values{Shoot: s}.validate()
}

func (v Values) validate() field.ErrorList {
	errs := csilvm.Validate(v.Shoot.ControlPlane.CsiLvm)
	if v.ShuttingDown {
		// Without its isolation, the shoot would get the open policies.
		return slices.Concat(v.Shoot.ValidateIsolation(), errs)
	}
	errs = slices.Concat(cloudcontroller.Validate(v.Shoot), errs)
	if _, known := v.Shoot.Installation.Partitions[v.Shoot.Owner.PartitionID]; !known {
		return errs
	}
	policies := v.Policies()
	if v.ReachesStorage == nil {
		policies.StorageEndpoints = nil
	}
	return slices.Concat(firewallpolicy.Validate(policies), errs)
}

func (v *Values) resolveStorage(config configv1alpha1.DurosConfiguration) (err error) {
	if system, found := config.PartitionConfig[v.Shoot.Owner.PartitionID]; found && config.Enabled {
		if v.Network != nil {
			v.ReachesStorage = new(false)
			if *v.ReachesStorage, err = duros.IsReachable(v.Shoot, v.Network); err != nil {
				return err
			}
		}
		if ptr.Deref(v.ReachesStorage, true) {
			v.DurosSystem = system
		}
	}
	offered := v.DurosSystem.StorageClasses
	v.Classes = storage.Choose(v.Shoot.ControlPlane, offered)

	// A disabled Duros stays while it has volumes. Without its policy, the firewall would cut them off at once.
	if v.Shoot.DisablesDuros() && !v.HasDurosSuccessor && v.HasDurosVolumes != nil {
		if v.KeepsDurosVolumes, err = v.HasDurosVolumes(len(offered) > 0); v.KeepsDurosVolumes {
			v.Classes.Duros = storage.DurosClasses(v.Shoot.ControlPlane, offered)
		}
	}
	return err
}
