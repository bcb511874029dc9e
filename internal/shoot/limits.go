package shoot

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/texttheater/golang-levenshtein/levenshtein"
	"k8s.io/apimachinery/pkg/util/sets"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// maxTypos is how far a key may be from a limit's name, and still count as a misspelling of it.
const maxTypos = 3

// Limits are what credentials allow their shoots. The zero value allows everything.
type Limits struct {
	// Faults are the keys that are meant as a limit but are unusable. While there is one, a shoot may add nothing.
	Faults []LimitFault

	// A nil set allows every ID.
	projects, networks sets.Set[string]
	minimumAccess      metalv1alpha1.NetworkAccessType
}

// LimitFault says what is wrong with a key. It quotes no value, but only those who may read the secret are to see it.
type LimitFault struct {
	Key, Message string
}

// LimitKeys returns the keys of a credentials secret that hold limits.
func LimitKeys() []string {
	return []string{metalv1alpha1.SecretKeyAllowedProjects, metalv1alpha1.SecretKeyAllowedNetworks, metalv1alpha1.SecretKeyMinimumAccess}
}

// ReadLimits takes the limits from a credentials secret's data.
func ReadLimits(data map[string][]byte) (limits Limits) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		var fault string
		switch value := string(data[key]); key {
		case metalv1alpha1.SecretKeyAllowedProjects:
			limits.projects, fault = readIDs(value)
		case metalv1alpha1.SecretKeyAllowedNetworks:
			limits.networks, fault = readIDs(value)
		case metalv1alpha1.SecretKeyMinimumAccess:
			if limits.minimumAccess = metalv1alpha1.NetworkAccessType(strings.TrimSpace(value)); !slices.Contains(AccessTypes(), limits.minimumAccess) {
				fault = "must be baseline, restricted or forbidden; remove the key to have no limit"
			}
		default:
			if meant := limitMeantBy(key); meant != "" {
				fault = "is no limit, but resembles " + meant + "; rename or remove it"
			}
		}
		if fault != "" {
			limits.Faults = append(limits.Faults, LimitFault{Key: key, Message: fault})
		}
	}
	return limits
}

// IsSet reports whether the credentials have a limit, even a faulty one.
func (l Limits) IsSet() bool {
	return l.projects != nil || l.networks != nil || l.minimumAccess != "" || len(l.Faults) > 0
}

func readIDs(value string) (ids sets.Set[string], fault string) {
	ids = sets.New(strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
	switch {
	case len(ids) == 0:
		return nil, "must list at least one ID; remove the key to have no limit"
	case strings.ContainsAny(value, `[]"';*`):
		return nil, "must be IDs that are separated by commas or white space, without brackets, quotes or wildcards"
	}
	return ids, ""
}

var (
	separators  = regexp.MustCompile(`[^a-z0-9]`)
	accessWords = regexp.MustCompile(`accesstype|networkaccess|isolation|^min(imum|imal)?(network|access)`)
)

// limitMeantBy returns the limit whose name a key nearly has. A plain projectID is none, since secrets hold such notes.
func limitMeantBy(key string) string {
	letters := separators.ReplaceAllString(strings.ToLower(key), "")
	for _, name := range LimitKeys() {
		if levenshtein.DistanceForStrings([]rune(letters), []rune(strings.ToLower(name)), levenshtein.DefaultOptionsWithSub) <= maxTypos {
			return name
		}
	}
	switch allows := strings.Contains(letters, "allow"); {
	case accessWords.MatchString(letters):
		return metalv1alpha1.SecretKeyMinimumAccess
	case allows && strings.Contains(letters, "project"), strings.Contains(letters, "projectids"), letters == "projects":
		return metalv1alpha1.SecretKeyAllowedProjects
	case allows && strings.Contains(letters, "network"), strings.Contains(letters, "networkids"), letters == "networks":
		return metalv1alpha1.SecretKeyAllowedNetworks
	}
	return ""
}
