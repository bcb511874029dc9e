package manifests

import (
	"fmt"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/manifest"
)

// ResourcesOf returns the Secrets and ConfigMaps that a Shoot refers to, with only their kinds and names.
func ResourcesOf(shoot *gardencorev1beta1.Shoot) (objects []client.Object) {
	add := func(kind, name string) {
		typeMeta, meta := metav1.TypeMeta{APIVersion: "v1", Kind: kind}, metav1.ObjectMeta{Namespace: shoot.Namespace, Name: name}
		switch kind {
		case "Secret":
			objects = append(objects, &corev1.Secret{TypeMeta: typeMeta, ObjectMeta: meta})
		case "ConfigMap":
			objects = append(objects, &corev1.ConfigMap{TypeMeta: typeMeta, ObjectMeta: meta})
		}
	}
	for _, resource := range shoot.Spec.Resources {
		add(resource.ResourceRef.Kind, resource.ResourceRef.Name)
	}
	if name := v1beta1helper.GetShootAuditPolicyConfigMapName(shoot.Spec.Kubernetes.KubeAPIServer); name != "" {
		add("ConfigMap", name)
	}
	return objects
}

// resources skips the referenced objects that the files lack, because most belong to extensions that do not run here.
func (docs documents) resources(shoot *gardencorev1beta1.Shoot) (found []client.Object, err error) {
	for _, object := range ResourcesOf(shoot) {
		kind := object.GetObjectKind().GroupVersionKind()
		if candidates := docs.ofKind(kind).named(object.GetName()); len(candidates) > 0 {
			if err := candidates.decodeOnly(object, fmt.Sprintf("%ss of that name", kind.Kind)); err != nil {
				return nil, err
			}
			if secret, ok := object.(*corev1.Secret); ok {
				manifest.MergeStringData(secret)
			}
			found = append(found, object)
		}
	}
	return found, nil
}

// AuditPolicy returns the Shoot's, or else one that logs nothing, as Gardener's default does.
func (m *Manifests) AuditPolicy() string {
	for _, resource := range m.Resources {
		if configMap, ok := resource.(*corev1.ConfigMap); ok && configMap.Name == v1beta1helper.GetShootAuditPolicyConfigMapName(m.Shoot.Spec.Kubernetes.KubeAPIServer) {
			return configMap.Data["policy"]
		}
	}
	// The API server reads a policy that begins with a brace as JSON.
	return `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "None"}]}`
}
