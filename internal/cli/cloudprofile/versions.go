package cloudprofile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/httpurl"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	versionPlaceholder   = "{version}"
	defaultControllerURL = "https://images.metal-stack.io/firewall-controller/" + versionPlaceholder + "/firewall-controller"

	preview    = gardencorev1beta1.ClassificationPreview
	supported  = gardencorev1beta1.ClassificationSupported
	deprecated = gardencorev1beta1.ClassificationDeprecated
)

func isClassification(text gardencorev1beta1.VersionClassification) bool {
	return text == preview || text == supported || text == deprecated
}

// release is a version from a flag. Its classification may be empty.
type release struct {
	version        *semver.Version
	classification gardencorev1beta1.VersionClassification
}

// parseReleases returns the highest version first, whatever the order of the flags.
func parseReleases(flag string, values []string) ([]release, error) {
	if len(values) == 0 {
		return nil, fmt.Errorf("%s is required", flag)
	}
	var releases []release
	for _, value := range values {
		text, suffix, classified := strings.Cut(value, "=")
		version, err := semver.NewVersion(text)
		classification := gardencorev1beta1.VersionClassification(suffix)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s %q is not a semantic version", flag, text)
		case classified && !isClassification(classification):
			return nil, fmt.Errorf("%s %s: the classification must be preview, supported or deprecated", flag, text)
		case slices.ContainsFunc(releases, func(other release) bool { return other.version.Equal(version) }):
			return nil, fmt.Errorf("%s %s is given twice", flag, text)
		}
		releases = append(releases, release{version, classification})
	}
	slices.SortFunc(releases, func(a, b release) int { return b.version.Compare(a.version) })
	return releases, nil
}

func minorOf(version *semver.Version) string {
	return fmt.Sprintf("%d.%d", version.Major(), version.Minor())
}

// kubernetesVersions classifies the versions that the flags do not. Gardener allows one supported version per minor.
func kubernetesVersions(values []string) ([]gardencorev1beta1.ExpirableVersion, error) {
	const flag = "--kubernetes-version"
	releases, err := parseReleases(flag, values)
	if err != nil {
		return nil, err
	}
	served := sets.New[string]()
	for _, r := range releases {
		minor := minorOf(r.version)
		if r.version.Original() != fmt.Sprintf("%s.%d", minor, r.version.Patch()) {
			return nil, fmt.Errorf("%s %s must be three numbers, such as 1.34.3", flag, r.version.Original())
		}
		if r.classification == supported {
			if served.Has(minor) {
				return nil, fmt.Errorf("%s: Gardener allows only one supported version of %s", flag, minor)
			}
			served.Insert(minor)
		}
	}

	var versions []gardencorev1beta1.ExpirableVersion
	for _, r := range releases {
		if minor := minorOf(r.version); r.classification == "" && !served.Has(minor) {
			r.classification = supported
			served.Insert(minor)
		}
		versions = append(versions, gardencorev1beta1.ExpirableVersion{Version: r.version.Original(), Classification: new(cmp.Or(r.classification, deprecated))}) //nolint:staticcheck // Its successor needs a feature gate.
	}
	return versions, nil
}

func controllerVersions(values []string, template string) ([]metalv1alpha1.FirewallControllerVersion, error) {
	const flag = "--firewall-controller-version"
	releases, err := parseReleases(flag, values)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(releases, func(r release) bool { return cmp.Or(r.classification, supported) == supported }) {
		return nil, fmt.Errorf("%s needs a supported version, for the shoots that name none", flag)
	}
	if len(releases) > 1 && !strings.Contains(template, versionPlaceholder) {
		return nil, errors.New("--firewall-controller-url must contain " + versionPlaceholder + " to serve several versions")
	}

	var versions []metalv1alpha1.FirewallControllerVersion
	for _, r := range releases {
		location := strings.ReplaceAll(template, versionPlaceholder, r.version.Original())
		// Every user of a garden can read the profile. The URL is not quoted, as it may hold a password.
		if address, ok := httpurl.Parse(location); !ok || address.User != nil {
			return nil, errors.New("--firewall-controller-url must be an http or https URL without credentials")
		}
		versions = append(versions, metalv1alpha1.FirewallControllerVersion{
			Version: r.version.Original(), URL: location, Classification: new(metalv1alpha1.VersionClassification(cmp.Or(r.classification, supported))),
		})
	}
	return versions, nil
}
