package validation

import (
	"fmt"
	"slices"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Policy holds the checks that the operator can turn off.
type Policy struct {
	RequireTenant bool
}

// AddFlags adds the flags that set the policy.
func (p *Policy) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&p.RequireTenant, "require-tenant-annotation", true, "Refuse a new Shoot without the annotation "+tag.ClusterTenant+".")
}

// ShootWithProfile is a Shoot after defaulting, with its profile. Without a profile, the checks that need one are skipped.
type ShootWithProfile struct {
	*gardencorev1beta1.Shoot
	Profile *Profile
}

// Cluster returns the Shoot and its profile as a seed would get them.
func (s ShootWithProfile) Cluster() *extensionscontroller.Cluster {
	cluster := &extensionscontroller.Cluster{Shoot: s.Shoot}
	if reference := gardenerutils.BuildV1beta1CloudProfileReference(s.Shoot); s.Profile != nil && reference != nil {
		cluster.CloudProfile = &gardencorev1beta1.CloudProfile{ObjectMeta: metav1.ObjectMeta{Name: reference.Name}, Spec: s.Profile.Spec}
	}
	return cluster
}

// CheckShoot checks a new Shoot, or what an update changes in a stored one.
func (p Policy) CheckShoot(object ShootWithProfile, stored *ShootWithProfile) Report {
	if stored != nil && object.DeletionTimestamp != nil {
		return Report{}
	}
	current, report := p.inspect(object)
	var old decodedShoot
	if stored != nil {
		var preexisting Report
		old, preexisting = p.inspect(*stored)
		report = report.Ratchet(preexisting)
		report.checkImmutables(current, old)
		report.warnOfDeletedNamespaces(current.environments, old.environments)
		report.warnOfRenewedAccounts(current.environments, old.environments)
	}

	for i, pool := range object.Spec.Provider.Workers {
		path := field.NewPath("spec", "provider", "workers").Index(i)
		found := current.checkPool(pool, path)
		// A pool is ratcheted only against the stored pool of its name. A new pool must not start with a withdrawn image.
		oldPool := PoolNamed(old.Shoot, pool.Name)
		if oldPool != nil {
			found = found.Ratchet(old.checkPool(*oldPool, path))
			found.checkInPlaceLayout(path, pool, *oldPool, old.Status.LastOperation)
		}
		report.Merge(found)
		report.checkPowerCycleAfter(path, pool, oldPool)
		report.checkInPlaceImage(path, pool, oldPool, object.Profile)
	}
	return report
}

// PoolNamed returns nil if the Shoot is nil or has no such pool.
func PoolNamed(object *gardencorev1beta1.Shoot, name string) *gardencorev1beta1.Worker {
	for i := 0; object != nil && i < len(object.Spec.Provider.Workers); i++ {
		if pool := &object.Spec.Provider.Workers[i]; pool.Name == name {
			return pool
		}
	}
	return nil
}

// decodedShoot is a Shoot with as much of its configuration as could be decoded.
type decodedShoot struct {
	ShootWithProfile
	infrastructure metalv1alpha1.InfrastructureConfig
	controlPlane   metalv1alpha1.ControlPlaneConfig
	environments   []metalv1alpha1.Environment
	// offer is nil unless the profile is known and has the shoot's partition.
	offer *Offer
}

// inspect decodes a Shoot, and checks everything except its pools.
func (p Policy) inspect(object ShootWithProfile) (decodedShoot, Report) {
	var report Report
	s := decodedShoot{ShootWithProfile: object}
	if _, present := s.Annotations[tag.ClusterTenant]; p.RequireTenant && !present {
		report.Add(field.Required(tenantPath(), "names the metal-stack tenant that owns the shoot"))
	}
	// A workerless shoot has nothing in metal-stack, and Gardener forbids it any provider configuration.
	if v1beta1helper.IsWorkerless(s.Shoot) {
		s.checkExtensions(&report)
		return s, report
	}

	report.checkConsent(field.NewPath("metadata", "annotations"), s.Annotations)
	report.checkFirewallUpdate(field.NewPath("metadata", "annotations"), s.Annotations)
	if networking := s.Spec.Networking; networking != nil {
		if i := slices.Index(networking.IPFamilies, gardencorev1beta1.IPFamilyIPv6); i >= 0 {
			report.Add(field.Invalid(field.NewPath("spec", "networking", "ipFamilies").Index(i), string(gardencorev1beta1.IPFamilyIPv6),
				"must be IPv4 alone: the firewall cannot yet enforce its policies on IPv6 traffic"))
		}
	}
	if provider := s.Spec.Provider; isGiven(provider.InfrastructureConfig) {
		report.Merge(embedded{infrastructurePath(), "InfrastructureConfig", MaxShootConfigSize}.
			decode(provider.InfrastructureConfig, &s.infrastructure, &s.infrastructure.TypeMeta, s.checkInfrastructure))
	} else {
		report.Add(field.Required(infrastructurePath(), "a shoot with workers needs a projectID, a partitionID and a firewall"))
	}
	report.Merge(embedded{controlPlanePath(), "ControlPlaneConfig", MaxShootConfigSize}.
		decode(s.Spec.Provider.ControlPlaneConfig, &s.controlPlane, &s.controlPlane.TypeMeta, s.checkControlPlane))
	s.checkExtensions(&report)
	return s, report
}

func (r *Report) checkImmutables(current, old decodedShoot) {
	refuse := func(path *field.Path, value, oldValue string) {
		r.Add(field.Invalid(path, value, fmt.Sprintf("field is immutable; it is %q", oldValue)))
	}
	if oldTenant, wasSet := old.Annotations[tag.ClusterTenant]; wasSet {
		if tenant, isSet := current.Annotations[tag.ClusterTenant]; !isSet || tenant != oldTenant {
			// A removed tenant is also reported as required. One error is enough.
			r.Errors = slices.DeleteFunc(r.Errors, func(err *field.Error) bool { return err.Field == tenantPath().String() })
			refuse(tenantPath(), tenant, oldTenant)
		}
	}
	// Gardener lets the node CIDR change. Until the status reports one, a refused network can still be corrected.
	inUse := ptr.Deref(old.Status.Networking, gardencorev1beta1.NetworkingStatus{}).Nodes
	if cidr := nodeCIDROf(current); cidr != "" && cidr != nodeCIDROf(old) && len(inUse) > 0 && !slices.Contains(inUse, cidr) {
		refuse(field.NewPath("spec", "networking", "nodes"), cidr, inUse[0])
	}
	// An empty new value already has an error, and an empty stored value may be filled in.
	if id, oldID := current.infrastructure.ProjectID, old.infrastructure.ProjectID; id != "" && oldID != "" && id != oldID {
		refuse(infrastructurePath().Child("projectID"), id, oldID)
	}
	if id, oldID := current.infrastructure.PartitionID, old.infrastructure.PartitionID; id != "" && oldID != "" && id != oldID {
		refuse(infrastructurePath().Child("partitionID"), id, oldID)
	}
	if access, oldAccess := shoot.AccessType(current.controlPlane), shoot.AccessType(old.controlPlane); isKnownAccess(access) && access != shoot.EffectiveAccess(oldAccess) {
		refuse(controlPlanePath().Child("networkAccessType"), string(access), string(shoot.EffectiveAccess(oldAccess)))
	}
}

func nodeCIDROf(s decodedShoot) string {
	return ptr.Deref(ptr.Deref(s.Spec.Networking, gardencorev1beta1.Networking{}).Nodes, "")
}

// InfrastructureOf returns as much of a Shoot's infrastructureConfig as can be read.
func InfrastructureOf(object *gardencorev1beta1.Shoot) (config metalv1alpha1.InfrastructureConfig) {
	readLeniently(object.Spec.Provider.InfrastructureConfig, &config)
	return config
}

func tenantPath() *field.Path {
	return field.NewPath("metadata", "annotations").Key(tag.ClusterTenant)
}

func infrastructurePath() *field.Path { return field.NewPath(shoot.InfrastructureConfigPath) }

func controlPlanePath() *field.Path { return field.NewPath(shoot.ControlPlaneConfigPath) }
