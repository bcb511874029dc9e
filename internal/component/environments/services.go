package environments

import (
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// labelAllowing returns the namespace's label by which serviceGuard knows of an allowed exposure.
func labelAllowing(exposure metalv1alpha1.Exposure) string {
	return metalv1alpha1.GroupName + "/allow-" + strings.ToLower(string(exposure))
}

// ForbiddenExposure returns the ways in which a Service is open although its confined environment does not allow them.
func ForbiddenExposure(environment metalv1alpha1.Environment, service *corev1.Service) (ways []metalv1alpha1.Exposure) {
	if kind := service.Spec.Type; kind == corev1.ServiceTypeLoadBalancer || kind == corev1.ServiceTypeNodePort {
		ways = append(ways, metalv1alpha1.Exposure(kind))
	}
	if len(service.Spec.ExternalIPs) > 0 {
		ways = append(ways, metalv1alpha1.ExposureExternalIP)
	}
	return slices.DeleteFunc(ways, func(way metalv1alpha1.Exposure) bool { return slices.Contains(environment.AllowedExposure, way) })
}

// serviceGuard keeps a confined environment from opening itself to the outside. A Service that is open already may stay so.
func serviceGuard() []client.Object {
	unless := func(exposure metalv1alpha1.Exposure, opensNothing string) rule {
		return rule{
			allows:  opensNothing + " || '" + labelAllowing(exposure) + "' in namespaceObject.metadata.labels",
			refusal: fmt.Sprintf("this environment is confined, and its allowedExposure in the Shoot lacks %s", exposure),
		}
	}
	ofType := func(exposure metalv1alpha1.Exposure) rule {
		return unless(exposure, fmt.Sprintf("object.spec.type != '%[1]s' || (oldObject != null && oldObject.spec.type == '%[1]s')", exposure))
	}
	return guard{
		name: "services", namespaces: confinedNamespaces(), resource: "services",
		operations: operations{admissionregistrationv1.Create, admissionregistrationv1.Update},
		rules: []rule{
			ofType(metalv1alpha1.ExposureLoadBalancer),
			ofType(metalv1alpha1.ExposureNodePort),
			unless(metalv1alpha1.ExposureExternalIP, "object.spec.?externalIPs.orValue([]).all(ip, oldObject != null && ip in oldObject.spec.?externalIPs.orValue([]))"),
		},
	}.objects()
}
