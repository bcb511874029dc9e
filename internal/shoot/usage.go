package shoot

import (
	"fmt"
	"slices"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Usage is the part of a shoot that Limits apply to. The zero value is that of a shoot which has nothing yet.
// The node network is no part of it, because it is only ever looked up in the project.
type Usage struct {
	ProjectID              string
	Networks               []string
	EgressRules            []metalv1alpha1.EgressRule
	DefaultExternalNetwork string
	Access                 metalv1alpha1.NetworkAccessType
}

// UsageOf returns what a Shoot asks for. The Shoot may be nil.
func UsageOf(object *gardencorev1beta1.Shoot) Usage {
	if object == nil || v1beta1helper.IsWorkerless(object) {
		return Usage{}
	}
	// The controllers refuse a configuration with an error, so what cannot be decoded is never used.
	infrastructure, _ := decodeInfrastructureConfig(object.Spec.Provider.InfrastructureConfig)
	controlPlane, _ := decodeControlPlaneConfig(object.Spec.Provider.ControlPlaneConfig)
	usage := Usage{
		ProjectID: infrastructure.ProjectID, Networks: infrastructure.Firewall.Networks, EgressRules: infrastructure.Firewall.EgressRules,
		Access: AccessType(controlPlane),
	}
	if ccm := controlPlane.CloudControllerManager; ccm != nil && ccm.DefaultExternalNetwork != nil {
		usage.DefaultExternalNetwork = *ccm.DefaultExternalNetwork
	}
	return usage
}

// AddsTo reports whether any limit could refuse the step from the held usage to this one.
func (u Usage) AddsTo(held Usage) bool {
	return len(u.additionsTo(held)) > 0
}

// addition is a value that a shoot newly uses. Of the last three fields, those that it depends on are set.
type addition struct {
	path  *field.Path
	value string

	project, network string
	access           metalv1alpha1.NetworkAccessType
}

func (u Usage) additionsTo(held Usage) (all []addition) {
	add := func(a addition, isHeld bool) {
		// An empty value has an error of its own.
		if a.value != "" && !isHeld {
			all = append(all, a)
		}
	}
	infrastructure, controlPlane := field.NewPath(InfrastructureConfigPath), field.NewPath(ControlPlaneConfigPath)
	add(addition{path: infrastructure.Child("projectID"), value: u.ProjectID, project: u.ProjectID}, u.ProjectID == held.ProjectID)

	heldNetworks := sets.New(held.Networks...)
	for i, id := range u.Networks {
		add(addition{path: infrastructure.Child("firewall", "networks").Index(i), value: id, network: id}, heldNetworks.Has(id))
	}
	heldIPs := sets.New[string]()
	for _, rule := range held.EgressRules {
		heldIPs.Insert(rule.IPs...)
	}
	for i, rule := range u.EgressRules {
		for j, ip := range rule.IPs {
			path := infrastructure.Child("firewall", "egressRules").Index(i).Child("ips").Index(j)
			add(addition{path: path, value: ip, project: u.ProjectID, network: rule.NetworkID}, heldIPs.Has(ip))
		}
	}

	external := u.DefaultExternalNetwork
	add(addition{path: controlPlane.Child("cloudControllerManager", "defaultExternalNetwork"), value: external, network: external}, external == held.DefaultExternalNetwork)
	add(addition{path: controlPlane.Child("networkAccessType"), value: string(u.Access), access: u.Access}, held.Access != "" && !isWeaker(u.Access, held.Access))
	return all
}

// Check returns what a shoot wants beyond the limits, and does not hold already. The errors are for the shoot's owner,
// who may not read the credentials. So they name the limit, but neither the allowed IDs nor a fault.
func (l Limits) Check(wanted, held Usage) (errs field.ErrorList) {
	for _, a := range wanted.additionsTo(held) {
		if reason := l.whyNot(a); reason != "" {
			errs = append(errs, field.Forbidden(a.path, reason))
		}
	}
	return errs
}

func (l Limits) whyNot(a addition) string {
	switch {
	case len(l.Faults) > 0:
		return fmt.Sprintf("%q cannot be checked, because the credentials' limits are faulty; their operator must correct them", a.value)
	case a.project != "" && l.projects != nil && !l.projects.Has(a.project):
		return fmt.Sprintf("project %q is not among the credentials' %s", a.project, metalv1alpha1.SecretKeyAllowedProjects)
	case a.network != "" && l.networks != nil && !l.networks.Has(a.network):
		return fmt.Sprintf("network %q is not among the credentials' %s", a.network, metalv1alpha1.SecretKeyAllowedNetworks)
	case a.access != "" && l.minimumAccess != "" && isWeaker(a.access, l.minimumAccess):
		return fmt.Sprintf("%q is weaker than the credentials' %s, %q", a.access, metalv1alpha1.SecretKeyMinimumAccess, l.minimumAccess)
	}
	return ""
}

func isWeaker(access, than metalv1alpha1.NetworkAccessType) bool {
	return slices.Index(AccessTypes(), EffectiveAccess(access)) < slices.Index(AccessTypes(), EffectiveAccess(than))
}
