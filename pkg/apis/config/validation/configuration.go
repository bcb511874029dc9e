// Package validation checks the extension's configuration file.
package validation

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/robfig/cron"
	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// ValidateControllerConfiguration returns every problem of the configuration. No error quotes a credential.
func ValidateControllerConfiguration(config *configv1alpha1.ControllerConfiguration) field.ErrorList {
	var errs errorList
	if connection := config.ClientConnection; connection != nil && connection.Burst < 0 {
		errs.add(field.Invalid(field.NewPath("clientConnection", "burst"), connection.Burst, "must not be negative"))
	}
	if health := config.HealthCheckConfig; health != nil && health.SyncPeriod.Duration < 0 {
		errs.add(field.Invalid(field.NewPath("healthCheckConfig", "syncPeriod"), health.SyncPeriod.Duration.String(), "must not be negative"))
	}
	errs.checkCIDRs(field.NewPath("firewallInternalPrefixes"), config.FirewallInternalPrefixes)
	errs.checkCIDRs(field.NewPath("audit", "allowedEgressCIDRs"), config.Audit.AllowedEgressCIDRs)
	errs.checkMachineImages(field.NewPath("machineImages"), config.MachineImages)
	errs.checkETCD(field.NewPath("etcd"), config.ETCD)
	// Operators leave placeholders in the entries while the storage is switched off.
	if duros := config.Storage.Duros; duros.Enabled {
		for _, id := range slices.Sorted(maps.Keys(duros.PartitionConfig)) {
			errs.checkDurosPartition(field.NewPath("storage", "duros", "partitionConfig").Key(id), duros.PartitionConfig[id])
		}
	}
	if secret := config.ImagePullSecret; secret != nil && secret.EncodedDockerConfigJSON != "" {
		if decoded, err := base64.StdEncoding.DecodeString(secret.EncodedDockerConfigJSON); err != nil || !json.Valid(decoded) {
			errs.add(field.Invalid(field.NewPath("imagePullSecret", "encodedDockerConfigJSON"), field.OmitValueType{}, "must be a Docker config.json in base64"))
		}
	}
	if policies := config.NetworkPolicies; policies != nil && policies.IngressController != nil {
		path := field.NewPath("networkPolicies", "ingressController")
		errs.checkName(path.Child("namespace"), policies.IngressController.Namespace, validation.IsDNS1123Label)
		errs.add(metav1validation.ValidateLabels(policies.IngressController.PodSelector, path.Child("podSelector"))...)
	}
	return field.ErrorList(errs)
}

// IgnoredValues returns the mistakes with which the provider still starts, because configurations in use may have them.
func IgnoredValues(config *configv1alpha1.ControllerConfiguration) field.ErrorList {
	policies := []corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}
	if policy := corev1.PullPolicy(config.ImagePullPolicy); policy != "" && !slices.Contains(policies, policy) {
		return field.ErrorList{field.NotSupported(field.NewPath("imagePullPolicy"), policy, policies)}
	}
	return nil
}

type errorList field.ErrorList

func (l *errorList) add(errs ...*field.Error) {
	*l = append(*l, errs...)
}

func (l *errorList) checkCIDRs(path *field.Path, cidrs []string) {
	for i, cidr := range cidrs {
		if _, err := netip.ParsePrefix(cidr); err != nil {
			l.add(field.Invalid(path.Index(i), cidr, "must be a CIDR such as 10.0.0.0/8"))
		}
	}
}

func (l *errorList) checkMachineImages(path *field.Path, images []metalv1alpha1.MachineImage) {
	ids := map[[2]string]string{}
	for i, image := range images {
		path, key := path.Index(i), [2]string{image.Name, image.Version}
		l.require(path.Child("name"), image.Name)
		l.require(path.Child("version"), image.Version)
		l.require(path.Child("image"), image.Image)
		if id, seen := ids[key]; !seen {
			ids[key] = image.Image
		} else if id != image.Image {
			l.add(field.Invalid(path.Child("image"), image.Image, "an earlier entry maps this name and version to another image"))
		}
	}
}

func (l *errorList) checkETCD(path *field.Path, etcd configv1alpha1.ETCD) {
	if class := ptr.Deref(etcd.Storage.ClassName, ""); class != "" {
		l.checkName(path.Child("storage", "className"), class, validation.IsDNS1123Subdomain)
	}
	if class := etcd.Storage.EventsClassName; class != "" {
		l.checkName(path.Child("storage", "eventsClassName"), class, validation.IsDNS1123Subdomain)
	}
	if capacity := etcd.Storage.Capacity; capacity != nil && capacity.Sign() <= 0 {
		l.add(field.Invalid(path.Child("storage", "capacity"), capacity.String(), "must be positive"))
	}
	if schedule := ptr.Deref(etcd.Backup.Schedule, ""); schedule != "" {
		if _, err := cron.ParseStandard(schedule); err != nil {
			l.add(field.Invalid(path.Child("backup", "schedule"), schedule, "must be a cron expression: "+err.Error()))
		}
	}
	if period := ptr.Deref(etcd.Backup.DeltaSnapshotPeriod, ""); period != "" {
		if duration, err := time.ParseDuration(period); err != nil || duration < 0 {
			l.add(field.Invalid(path.Child("backup", "deltaSnapshotPeriod"), period, "must be a duration such as 5m"))
		}
	}
}

func (l *errorList) checkDurosPartition(path *field.Path, partition configv1alpha1.DurosPartitionConfiguration) {
	l.require(path.Child("adminKey"), partition.AdminKey)
	l.require(path.Child("adminToken"), partition.AdminToken)
	l.checkHostPort(path.Child("apiEndpoint"), partition.APIEndpoint)
	if len(partition.Endpoints) == 0 {
		l.add(field.Required(path.Child("endpoints"), ""))
	}
	for i, endpoint := range partition.Endpoints {
		l.checkHostPort(path.Child("endpoints").Index(i), endpoint)
	}

	names := sets.New[string]()
	for i, class := range partition.StorageClasses {
		path := path.Child("storageClasses").Index(i)
		l.checkName(path.Child("name"), class.Name, validation.IsDNS1123Subdomain)
		if names.Has(class.Name) {
			l.add(field.Duplicate(path.Child("name"), class.Name))
		}
		names.Insert(class.Name)
		if class.ReplicaCount < 1 {
			l.add(field.Invalid(path.Child("replicaCount"), class.ReplicaCount, "must be at least 1"))
		}
	}
}

func (l *errorList) checkHostPort(path *field.Path, endpoint string) {
	host, port, splitErr := net.SplitHostPort(endpoint)
	if number, err := strconv.ParseUint(port, 10, 16); splitErr != nil || host == "" || err != nil || number == 0 {
		l.add(field.Invalid(path, endpoint, "must have the form host:port"))
	}
}

func (l *errorList) checkName(path *field.Path, name string, check func(string) []string) {
	for _, reason := range check(name) {
		l.add(field.Invalid(path, name, reason))
	}
}

func (l *errorList) require(path *field.Path, value string) {
	if value == "" {
		l.add(field.Required(path, ""))
	}
}
