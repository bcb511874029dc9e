package validation

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// maxShootsNamed is how many shoots one message lists.
const maxShootsNamed = 5

// ShootEdit is a stored Shoot with its profile before and after an edit.
type ShootEdit struct {
	Old, New ShootWithProfile
}

// CheckProfileEdit refuses an edit of a profile that would break forbidden shoots. A shoot that
// is cut off already blocks nothing, so that a profile can be repaired in steps.
func CheckProfileEdit(edits []ShootEdit) Report {
	type partitionEdit struct {
		old, edited *Profile
		id          string
	}
	forbidden := map[partitionEdit][]string{}
	for _, edit := range edits {
		var config metalv1alpha1.ControlPlaneConfig
		readLeniently(edit.New.Spec.Provider.ControlPlaneConfig, &config)
		if shoot.AccessType(config) == metalv1alpha1.NetworkAccessForbidden && edit.New.DeletionTimestamp == nil {
			partition := partitionEdit{edit.Old.Profile, edit.New.Profile, InfrastructureOf(edit.New.Shoot).PartitionID}
			forbidden[partition] = append(forbidden[partition], edit.New.Namespace+"/"+edit.New.Name)
		}
	}

	// A CloudProfile and its NamespacedCloudProfiles share their isolation, so their shoots are counted together.
	broken, atRisk := shootsByProblem{}, shootsByProblem{}
	for partition, names := range forbidden {
		old, edited := partition.old.OfferIn(partition.id), partition.edited.OfferIn(partition.id)
		// The removal of a partition or of its isolation has its own error.
		if old == nil || edited == nil || edited.NetworkIsolation == nil || cutOff(partition.id, old.NetworkIsolation) != "" {
			continue
		}
		before, after := old.NetworkIsolation, edited.NetworkIsolation
		path := partitionPath(partitionsOf(partition.edited.config)[partition.id], partition.id).Child("networkIsolation")
		if reason := cutOff(partition.id, after); reason != "" {
			broken.add(egressPath(path), reason, names)
			continue
		}
		if len(before.NTPServers) > 0 && !sets.New(after.NTPServers...).HasAny(before.NTPServers...) {
			broken.add(path.Child("ntpServers"), "their nodes keep the old servers, and could reach none; add the new ones first, and remove the old ones when those nodes are replaced", names)
		}
		// Only a seed knows the addresses of a shoot's API server, storage and load balancers.
		if network := firstUncovered(before.AllowedNetworks.Egress, after.AllowedNetworks.Egress); network != "" {
			atRisk.add(egressPath(path), "no longer has all of "+network+", which cuts off an API server or a storage in the removed part", names)
		}
		if network := firstUncovered(before.AllowedNetworks.Ingress, after.AllowedNetworks.Ingress); network != "" {
			atRisk.add(path.Child("allowedNetworks", "ingress"), "no longer has all of "+network+", which closes the load balancers and policies in the removed part", names)
		}
	}

	var report Report
	for _, p := range broken.sorted() {
		report.Add(&field.Error{Type: field.ErrorTypeForbidden, Field: p.path, BadValue: "",
			Detail: fmt.Sprintf("would break forbidden shoots (%s): %s", countAndName(broken[p]), p.text)})
	}
	for _, p := range atRisk.sorted() {
		report.Warnings = append(report.Warnings, Warning{Field: p.path, Message: fmt.Sprintf("%s; that may break forbidden shoots (%s)", p.text, countAndName(atRisk[p]))})
	}
	return report
}

type problem struct {
	path, text string
}

type shootsByProblem map[problem][]string

func (s shootsByProblem) add(path *field.Path, text string, names []string) {
	key := problem{path.String(), text}
	s[key] = append(s[key], names...)
}

func (s shootsByProblem) sorted() []problem {
	return slices.SortedFunc(maps.Keys(s), func(a, b problem) int {
		return cmp.Or(strings.Compare(a.path, b.path), strings.Compare(a.text, b.text))
	})
}

// firstUncovered returns the first of the old networks that lies in none of the edited ones.
func firstUncovered(old, edited []string) string {
	remaining := map[netip.Prefix]bool{}
	for _, text := range edited {
		network, _ := netip.ParsePrefix(text)
		remaining[network.Masked()] = true
	}
	for _, text := range old {
		network, _ := netip.ParsePrefix(text)
		covered := false
		for bits := range network.Bits() + 1 {
			covered = covered || remaining[netip.PrefixFrom(network.Addr(), bits).Masked()]
		}
		if !covered {
			return text
		}
	}
	return ""
}

func countAndName(shoots []string) string {
	slices.Sort(shoots)
	if len(shoots) <= maxShootsNamed {
		return strings.Join(shoots, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(shoots[:maxShootsNamed], ", "), len(shoots)-maxShootsNamed)
}
