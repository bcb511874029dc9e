package apiserver

import (
	"context"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StartGarden is Start with Shoots and CloudProfiles as CRDs without a schema. That serves a program that only reads
// them, and starts much sooner than the sandbox's garden. Create them as unstructured objects, because a CRD takes no protobuf.
func StartGarden(ctx context.Context) Server {
	GinkgoHelper()
	return Start(ctx, CRDs{gardenCRD("Shoot", apiextensionsv1.NamespaceScoped), gardenCRD("CloudProfile", apiextensionsv1.ClusterScoped)})
}

func gardenCRD(kind string, scope apiextensionsv1.ResourceScope) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + gardencorev1beta1.GroupName},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: gardencorev1beta1.GroupName, Scope: scope, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: gardencorev1beta1.SchemeGroupVersion.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
}
