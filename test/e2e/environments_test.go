package e2e_test

import (
	"context"
	"encoding/json"

	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const prod, preview = "shop-prod", "shop-preview"

// exampleEnvironments are shop-prod, which has all and is retained, and shop-preview, which is deleted.
func exampleEnvironments() *metalv1alpha1.EnvironmentsConfig {
	GinkgoHelper()
	config := &metalv1alpha1.EnvironmentsConfig{}
	Expect(json.Unmarshal(example("extensions").Shoot.Spec.Extensions[1].ProviderConfig.Raw, config)).To(Succeed())
	return config
}

// environmentObjects lists what the extension has made, namespaces apart.
func (s *testShoot) environmentObjects(ctx context.Context) (names []string) {
	GinkgoHelper()
	for _, object := range []client.Object{
		&rbacv1.RoleBinding{}, &corev1.ServiceAccount{}, &corev1.Service{}, &corev1.LimitRange{}, &networkingv1.NetworkPolicy{}, &firewallv1.ClusterwideNetworkPolicy{},
		&admissionregistrationv1.ValidatingAdmissionPolicy{}, &admissionregistrationv1.ValidatingAdmissionPolicyBinding{},
	} {
		kind, err := s.Client.GroupVersionKindFor(object)
		Expect(err).NotTo(HaveOccurred())
		objects := &metav1.PartialObjectMetadataList{}
		objects.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		for _, item := range list(ctx, s.Client, objects, client.MatchingLabels{"app.kubernetes.io/managed-by": environmentsType}).Items {
			names = append(names, item.Namespace+"/"+item.Name+"@"+item.ResourceVersion)
		}
	}
	return names
}
