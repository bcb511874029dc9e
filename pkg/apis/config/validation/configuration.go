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
	var errs field.ErrorList
	if connection := config.ClientConnection; connection != nil && connection.Burst < 0 {
		errs = append(errs, field.Invalid(field.NewPath("clientConnection", "burst"), connection.Burst, "must not be negative"))
	}
	if health := config.HealthCheckConfig; health != nil && health.SyncPeriod.Duration < 0 {
		errs = append(errs, field.Invalid(field.NewPath("healthCheckConfig", "syncPeriod"), health.SyncPeriod.Duration.String(), "must not be negative"))
	}
	return slices.Concat(
		errs,
		validateCIDRs(config.FirewallInternalPrefixes, field.NewPath("firewallInternalPrefixes")),
		validateCIDRs(config.Audit.AllowedEgressCIDRs, field.NewPath("audit", "allowedEgressCIDRs")),
		validateMachineImages(config.MachineImages, field.NewPath("machineImages")),
		validateETCD(config.ETCD, field.NewPath("etcd")),
		validateDuros(config.Storage.Duros, field.NewPath("storage", "duros")),
		validatePullSecret(config.ImagePullSecret, field.NewPath("imagePullSecret")),
		validateNetworkPolicies(config.NetworkPolicies, field.NewPath("networkPolicies")),
	)
}

// IgnoredValues returns the mistakes with which the provider still starts, because configurations in use may have them.
func IgnoredValues(config *configv1alpha1.ControllerConfiguration) field.ErrorList {
	policies := []corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}
	if policy := corev1.PullPolicy(config.ImagePullPolicy); policy != "" && !slices.Contains(policies, policy) {
		return field.ErrorList{field.NotSupported(field.NewPath("imagePullPolicy"), policy, policies)}
	}
	return nil
}

func validateCIDRs(cidrs []string, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, cidr := range cidrs {
		if _, err := netip.ParsePrefix(cidr); err != nil {
			errs = append(errs, field.Invalid(path.Index(i), cidr, "must be a CIDR such as 10.0.0.0/8"))
		}
	}
	return errs
}

func validateMachineImages(images []metalv1alpha1.MachineImage, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	ids := map[[2]string]string{}
	for i, image := range images {
		errs = append(errs, slices.Concat(
			required(image.Name, path.Index(i).Child("name")),
			required(image.Version, path.Index(i).Child("version")),
			required(image.Image, path.Index(i).Child("image")),
		)...)
		if id, seen := ids[[2]string{image.Name, image.Version}]; !seen {
			ids[[2]string{image.Name, image.Version}] = image.Image
		} else if id != image.Image {
			errs = append(errs, field.Invalid(path.Index(i).Child("image"), image.Image, "an earlier entry maps this name and version to another image"))
		}
	}
	return errs
}

func validateETCD(etcd configv1alpha1.ETCD, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if class := ptr.Deref(etcd.Storage.ClassName, ""); class != "" {
		errs = append(errs, invalid(class, path.Child("storage", "className"), validation.IsDNS1123Subdomain(class))...)
	}
	if class := etcd.Storage.EventsClassName; class != "" {
		errs = append(errs, invalid(class, path.Child("storage", "eventsClassName"), validation.IsDNS1123Subdomain(class))...)
	}
	if capacity := etcd.Storage.Capacity; capacity != nil && capacity.Sign() <= 0 {
		errs = append(errs, field.Invalid(path.Child("storage", "capacity"), capacity.String(), "must be positive"))
	}
	if schedule := ptr.Deref(etcd.Backup.Schedule, ""); schedule != "" {
		if _, err := cron.ParseStandard(schedule); err != nil {
			errs = append(errs, field.Invalid(path.Child("backup", "schedule"), schedule, "must be a cron expression: "+err.Error()))
		}
	}
	if period := ptr.Deref(etcd.Backup.DeltaSnapshotPeriod, ""); period != "" {
		if duration, err := time.ParseDuration(period); err != nil || duration < 0 {
			errs = append(errs, field.Invalid(path.Child("backup", "deltaSnapshotPeriod"), period, "must be a duration such as 5m"))
		}
	}
	return errs
}

func validateDuros(duros configv1alpha1.DurosConfiguration, path *field.Path) field.ErrorList {
	// Operators leave placeholders in the entries while the storage is switched off.
	if !duros.Enabled {
		return nil
	}
	var errs field.ErrorList
	for _, id := range slices.Sorted(maps.Keys(duros.PartitionConfig)) {
		errs = append(errs, validateDurosPartition(duros.PartitionConfig[id], path.Child("partitionConfig").Key(id))...)
	}
	return errs
}

func validateDurosPartition(partition configv1alpha1.DurosPartitionConfiguration, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		required(partition.AdminKey, path.Child("adminKey")),
		required(partition.AdminToken, path.Child("adminToken")),
		validateHostPort(partition.APIEndpoint, path.Child("apiEndpoint")),
	)
	if len(partition.Endpoints) == 0 {
		errs = append(errs, field.Required(path.Child("endpoints"), ""))
	}
	for i, endpoint := range partition.Endpoints {
		errs = append(errs, validateHostPort(endpoint, path.Child("endpoints").Index(i))...)
	}

	names := sets.New[string]()
	for i, class := range partition.StorageClasses {
		namePath := path.Child("storageClasses").Index(i).Child("name")
		errs = append(errs, invalid(class.Name, namePath, validation.IsDNS1123Subdomain(class.Name))...)
		if names.Has(class.Name) {
			errs = append(errs, field.Duplicate(namePath, class.Name))
		}
		names.Insert(class.Name)
		if class.ReplicaCount < 1 {
			errs = append(errs, field.Invalid(path.Child("storageClasses").Index(i).Child("replicaCount"), class.ReplicaCount, "must be at least 1"))
		}
	}
	return errs
}

func validateHostPort(endpoint string, path *field.Path) field.ErrorList {
	if host, port, err := net.SplitHostPort(endpoint); err == nil && host != "" {
		if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
			return nil
		}
	}
	return field.ErrorList{field.Invalid(path, endpoint, "must have the form host:port")}
}

func validatePullSecret(secret *configv1alpha1.ImagePullSecret, path *field.Path) field.ErrorList {
	if secret == nil || secret.EncodedDockerConfigJSON == "" {
		return nil
	}
	if decoded, err := base64.StdEncoding.DecodeString(secret.EncodedDockerConfigJSON); err != nil || !json.Valid(decoded) {
		return field.ErrorList{field.Invalid(path.Child("encodedDockerConfigJSON"), field.OmitValueType{}, "must be a Docker config.json in base64")}
	}
	return nil
}

func validateNetworkPolicies(policies *configv1alpha1.NetworkPolicies, path *field.Path) field.ErrorList {
	if policies == nil || policies.IngressController == nil {
		return nil
	}
	controller, path := policies.IngressController, path.Child("ingressController")
	return slices.Concat(
		invalid(controller.Namespace, path.Child("namespace"), validation.IsDNS1123Label(controller.Namespace)),
		metav1validation.ValidateLabels(controller.PodSelector, path.Child("podSelector")),
	)
}

func required(value string, path *field.Path) field.ErrorList {
	if value == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	return nil
}

func invalid(value string, path *field.Path, reasons []string) field.ErrorList {
	var errs field.ErrorList
	for _, reason := range reasons {
		errs = append(errs, field.Invalid(path, value, reason))
	}
	return errs
}
