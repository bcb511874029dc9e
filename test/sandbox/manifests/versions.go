package manifests

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/utils/ptr"
)

func (m *Manifests) completeVersions() error {
	offered := m.CloudProfile.Spec.Kubernetes.Versions
	var err error
	if m.Shoot.Spec.Kubernetes.Version, err = resolveVersion(m.Shoot.Spec.Kubernetes.Version, offered); err != nil {
		return fmt.Errorf("the Shoot's spec.kubernetes.version: %w", err)
	}

	for i := range m.Shoot.Spec.Provider.Workers {
		pool := &m.Shoot.Spec.Provider.Workers[i]
		if pool.Kubernetes != nil && pool.Kubernetes.Version != nil {
			if *pool.Kubernetes.Version, err = resolveVersion(*pool.Kubernetes.Version, offered); err != nil {
				return fmt.Errorf("the Shoot's spec.provider.workers[%d].kubernetes.version: %w", i, err)
			}
		}
		if err := m.completeMachine(&pool.Machine); err != nil {
			return fmt.Errorf("the Shoot's spec.provider.workers[%d].machine.image: %w", i, err)
		}
	}
	return nil
}

func (m *Manifests) completeMachine(machine *gardencorev1beta1.Machine) error {
	profile := m.CloudProfile
	if machineType := v1beta1helper.FindMachineTypeByName(profile.Spec.MachineTypes, machine.Type); machineType != nil && machineType.Architecture != nil {
		fill(&machine.Architecture, *machineType.Architecture)
	}
	fill(&machine.Architecture, v1beta1constants.ArchitectureAMD64)

	fill(&machine.Image, gardencorev1beta1.ShootMachineImage{})
	if machine.Image.Name == "" {
		if len(profile.Spec.MachineImages) == 0 {
			return errors.New("none is named, and the CloudProfile offers none")
		}
		machine.Image.Name = profile.Spec.MachineImages[0].Name
	}
	_, image := v1beta1helper.DetermineMachineImageForName(profile, machine.Image.Name)
	version, err := resolveVersion(ptr.Deref(machine.Image.Version, ""), v1beta1helper.ToExpirableVersions(image.Versions))
	if err != nil {
		return fmt.Errorf("%s: %w", machine.Image.Name, err)
	}
	machine.Image.Version = &version
	return nil
}

// resolveVersion turns a missing or partial version into the highest matching one on offer. As in a garden, it
// passes over previews and expired versions.
func resolveVersion(wanted string, offered []gardencorev1beta1.ExpirableVersion) (string, error) {
	isOffered := slices.ContainsFunc(offered, func(v gardencorev1beta1.ExpirableVersion) bool { return v.Version == wanted })
	if _, err := semver.StrictNewVersion(wanted); err == nil || isOffered {
		return wanted, nil
	}

	var best *semver.Version
	for _, candidate := range offered {
		version, err := semver.NewVersion(candidate.Version)
		if err != nil || !v1beta1helper.VersionIsActive(candidate) || v1beta1helper.VersionIsPreview(candidate) {
			continue
		}
		matches := wanted == "" || strings.HasPrefix(candidate.Version, wanted+".")
		if matches && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	switch {
	case best != nil:
		return best.Original(), nil
	case wanted == "":
		return "", errors.New("no version is given, and the CloudProfile offers none that is neither expired nor a preview")
	default:
		return "", fmt.Errorf("the CloudProfile offers no version %s that is neither expired nor a preview", wanted)
	}
}
