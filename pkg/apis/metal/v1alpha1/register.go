package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// GroupName is the API group of the kinds in this package.
	GroupName = "metal.provider.extensions.gardener.cloud"
	// ProviderType is the type of the Shoots, CloudProfiles and extension resources that this provider serves.
	ProviderType = "metal"
	// ExtensionName is the name under which Gardener knows the extension.
	ExtensionName = "provider-metal"
)

// Keys of the credentials secret. Exactly one of them has a value.
const (
	// SecretKeyHMAC holds the HMAC key of metal-api's Metal-Admin type.
	SecretKeyHMAC = "metalAPIHMac"
	// SecretKeyToken holds a bearer token.
	SecretKeyToken = "metalAPIKey"
)

// Optional keys of the credentials secret, which limit the shoots that use it.
const (
	// SecretKeyAllowedProjects lists the projects in which a shoot may lie, separated by commas or white space.
	SecretKeyAllowedProjects = "allowedProjectIDs"
	// SecretKeyAllowedNetworks lists the networks that a firewall may attach, in the same way.
	SecretKeyAllowedNetworks = "allowedNetworkIDs"
	// SecretKeyMinimumAccess holds the weakest networkAccessType that a shoot may have.
	SecretKeyMinimumAccess = "minimumNetworkAccessType"
)

// SchemeGroupVersion is the group and version of the kinds in this package.
var SchemeGroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

// AddToScheme registers the kinds of this package, for programs that read them with a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(SchemeGroupVersion,
		&AuditConfig{},
		&AuditStatus{},
		&CloudProfileConfig{},
		&ControlPlaneConfig{},
		&EnvironmentsConfig{},
		&EnvironmentsState{},
		&EnvironmentsStatus{},
		&ImageProviderConfig{},
		&InfrastructureConfig{},
		&InfrastructureStatus{},
		&WorkerConfig{},
		&WorkerStatus{},
	)
	return nil
}

// TypeMeta returns the apiVersion and kind that an embedded object of this package carries.
func TypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: SchemeGroupVersion.String(), Kind: kind}
}
