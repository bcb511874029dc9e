package protection

import (
	machinecontroller "github.com/gardener/machine-controller-manager/pkg/util/provider/machinecontroller"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// ObjectName is the name of every object that the protection puts into a shoot.
const ObjectName = "metal-wipe-protection"

// NodePolicy refuses to delete a protected Node, because machine-controller-manager would then keep trying to delete its
// Machine. machine-controller-manager itself is never refused: it removes its finalizer before it deletes a Node.
func NodePolicy() []client.Object {
	meta := metav1.ObjectMeta{Name: ObjectName}
	annotation := func(key string) string { return "oldObject.metadata.?annotations[?'" + key + "'].orValue('')" }
	return []client.Object{
		&admissionregistrationv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionregistrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionregistrationv1.MatchResources{ResourceRules: []admissionregistrationv1.NamedRuleWithOperations{{
				RuleWithOperations: admissionregistrationv1.RuleWithOperations{
					Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Delete},
					Rule:       admissionregistrationv1.Rule{APIGroups: []string{corev1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
				},
			}}},
			Variables: []admissionregistrationv1.Variable{{Name: "claims", Expression: annotation(annotationProtectedBy)}},
			Validations: []admissionregistrationv1.Validation{{
				Expression: "!('" + machinecontroller.NodeFinalizerName + "' in oldObject.metadata.?finalizers.orValue([]))" +
					" || " + annotation(AnnotationState) + " == '" + string(Unprotected) + "'" +
					" || " + annotation(metalv1alpha1.AnnotationAllowWipe) + " == 'true'",
				MessageExpression: "'deleting a Node frees its server and wipes its disks, which ' + " +
					"(variables.claims == '' ? 'have not been checked for volumes yet' : 'hold ' + variables.claims) + " +
					"'. If that may be lost, first run: " + consentCommand("' + oldObject.metadata.name + '") + "'",
				Reason: new(metav1.StatusReasonForbidden),
			}},
		}},
		&admissionregistrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: meta.Name, ValidationActions: []admissionregistrationv1.ValidationAction{admissionregistrationv1.Deny},
		}},
	}
}
