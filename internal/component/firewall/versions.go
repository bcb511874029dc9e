package firewall

import (
	"slices"

	"github.com/Masterminds/semver/v3"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metalimages "github.com/metal-stack/metal-lib/pkg/metal"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationShootImage records the Shoot's image. It distinguishes a user's downgrade from an automatic update.
const annotationShootImage = metalv1alpha1.GroupName + "/shoot-firewall-image"

// ControllerVersion returns the release of firewall-controller that a Shoot's controllerVersion selects.
func ControllerVersion(wanted string, offered []metalv1alpha1.FirewallControllerVersion) (metalv1alpha1.FirewallControllerVersion, error) {
	const path = shoot.InfrastructureConfigPath + ".firewall.controllerVersion"
	if wanted == "" || wanted == metalv1alpha1.FirewallControllerVersionAuto {
		release, ok := highestSupported(offered)
		if !ok {
			return release, errorcode.Configurationf(
				"%s: none of the CloudProfile's firewallControllerVersions is a semantic version classified as supported, so auto has nothing to select", path)
		}
		return release, nil
	}

	var names []string
	for _, release := range offered {
		if release.Version == wanted {
			return release, nil
		}
		names = append(names, release.Version)
	}
	return metalv1alpha1.FirewallControllerVersion{}, errorcode.Configurationf("%s: %q is not among the CloudProfile's firewallControllerVersions %q", path, wanted, names)
}

// withRunning adds the release that the firewall has, so that a shoot can be reconciled after the CloudProfile has dropped it.
func withRunning(offered []metalv1alpha1.FirewallControllerVersion, live *firewallv2.FirewallDeployment) []metalv1alpha1.FirewallControllerVersion {
	if live == nil {
		return offered
	}
	spec := live.Spec.Template.Spec
	if spec.ControllerVersion == "" || slices.ContainsFunc(offered, func(release metalv1alpha1.FirewallControllerVersion) bool {
		return release.Version == spec.ControllerVersion
	}) {
		return offered
	}
	return append(slices.Clone(offered), metalv1alpha1.FirewallControllerVersion{Version: spec.ControllerVersion, URL: spec.ControllerURL})
}

// AssumeRunning adds the Shoot's controllerVersion to those on offer. It serves callers that know that the firewall runs,
// but cannot read its deployment.
func AssumeRunning(s *shoot.Shoot) {
	s.Installation.FirewallControllerVersions = append(s.Installation.FirewallControllerVersions, metalv1alpha1.FirewallControllerVersion{Version: s.Firewall.ControllerVersion})
}

func highestSupported(offered []metalv1alpha1.FirewallControllerVersion) (best metalv1alpha1.FirewallControllerVersion, found bool) {
	var highest *semver.Version
	for _, release := range offered {
		version, err := semver.NewVersion(release.Version)
		if err != nil || ptr.Deref(release.Classification, "") != metalv1alpha1.ClassificationSupported {
			continue
		}
		if highest == nil || version.GreaterThan(highest) {
			best, highest = release, version
		}
	}
	return best, highest != nil
}

// Image returns the image that the firewall should have. Any change replaces the firewall, so a patch that an
// update brought is given up only for a newer one, or for an edit made while automatic updates are off.
func Image(config metalv1alpha1.Firewall, live *firewallv2.FirewallDeployment) string {
	if live == nil || !isSameOrLaterPatch(live.Spec.Template.Spec.Image, config.Image) {
		return config.Image
	}

	edited := !live.Spec.AutoUpdate.MachineImage
	if recorded, ok := live.Annotations[annotationShootImage]; ok {
		edited = recorded != config.Image
	}
	if edited && !config.AutoUpdateMachineImage {
		return config.Image
	}
	return live.Spec.Template.Spec.Image
}

// DefaultImage returns the highest version of the alphabetically first operating system, or nothing if no ID has a version.
func DefaultImage(offered []string) (id string) {
	var (
		firstOS string
		highest *semver.Version
	)
	for _, candidate := range offered {
		os, version, err := metalimages.GetOsAndSemverFromImage(candidate)
		if err == nil && (highest == nil || os < firstOS || (os == firstOS && version.GreaterThan(highest))) {
			id, firstOS, highest = candidate, os, version
		}
	}
	return id
}

func isSameOrLaterPatch(image, base string) bool {
	os, version, err := metalimages.GetOsAndSemverFromImage(image)
	baseOS, baseVersion, baseErr := metalimages.GetOsAndSemverFromImage(base)
	return err == nil && baseErr == nil && os == baseOS &&
		version.Major() == baseVersion.Major() && version.Minor() == baseVersion.Minor() && version.Patch() >= baseVersion.Patch()
}
