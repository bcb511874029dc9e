package validation

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkQuota refuses what the shoot's API server would refuse in a ResourceQuota.
func (r *Report) checkQuota(path *field.Path, quota corev1.ResourceList) {
	if len(quota) > maxEntries {
		r.Add(field.TooMany(path, len(quota), maxEntries))
		return
	}
	amounts := []string{
		"cpu", "memory", "ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage", "requests.storage",
		"limits.cpu", "limits.memory", "limits.ephemeral-storage",
	}
	counts := []string{
		"pods", "services", "services.loadbalancers", "services.nodeports", "persistentvolumeclaims", "configmaps", "secrets",
		"replicationcontrollers", "resourcequotas",
	}
	for _, key := range slices.Sorted(maps.Keys(quota)) {
		name, amount, path := string(key), quota[key], path.Key(string(key))
		if !r.checkName(path, name, validation.IsQualifiedName) {
			continue
		}
		isCount := slices.Contains(counts, name) || strings.Contains(name, "/")
		isHugePages := strings.HasPrefix(strings.TrimPrefix(name, corev1.DefaultResourceRequestsPrefix), corev1.ResourceHugePagesPrefix)
		switch {
		case !isCount && !isHugePages && !slices.Contains(amounts, name):
			r.Add(field.NotSupported(path, name, slices.Concat(amounts, counts, []string{"count/<resource>.<group>"})))
		case amount.Sign() < 0:
			r.Add(field.Invalid(path, amount.String(), "must not be negative"))
		case isCount && amount.MilliValue()%1000 != 0:
			r.Add(field.Invalid(path, amount.String(), "must be a whole number"))
		}
	}
}
