package environments

import (
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// isClusterAdmin holds for those who may delete any namespace: the cluster's admins and its own controllers.
const isClusterAdmin = "authorizer.group('').resource('namespaces').check('delete').allowed()"

// Guards returns the admission policies that keep teams within their environments. Some are needed only if an environment is confined.
func Guards(anyConfined bool) []client.Object {
	objects := slices.Concat(bindingGuard(), tokenGuards())
	if anyConfined {
		objects = slices.Concat(objects, egressGuard(), serviceGuard())
	}
	return objects
}

type operations = []admissionregistrationv1.OperationType

// guard refuses some writes of one resource to all but the cluster's admins.
type guard struct {
	name            string
	namespaces      *metav1.LabelSelector
	group, resource string
	operations      operations
	rules           []rule
}

// rule has a CEL expression for what a team may do, and the message for all else.
type rule struct{ allows, refusal string }

func (g guard) objects() []client.Object {
	meta := metav1.ObjectMeta{Name: metalv1alpha1.EnvironmentsExtensionType + "-" + g.name, Labels: map[string]string{labelManagedBy: metalv1alpha1.EnvironmentsExtensionType}}
	policy := &admissionregistrationv1.ValidatingAdmissionPolicy{ObjectMeta: meta}
	policy.Spec.MatchConstraints = &admissionregistrationv1.MatchResources{
		NamespaceSelector: g.namespaces,
		ResourceRules: []admissionregistrationv1.NamedRuleWithOperations{{RuleWithOperations: admissionregistrationv1.RuleWithOperations{
			Operations: g.operations,
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{g.group}, APIVersions: []string{"v1"}, Resources: []string{g.resource}},
		}}},
	}
	for _, rule := range g.rules {
		policy.Spec.Validations = append(policy.Spec.Validations, admissionregistrationv1.Validation{
			Expression: "(" + rule.allows + ") || " + isClusterAdmin, Message: rule.refusal, Reason: new(metav1.StatusReasonForbidden),
		})
	}
	return []client.Object{policy, &admissionregistrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionregistrationv1.ValidationAction{admissionregistrationv1.Deny},
	}}}
}

// environmentNamespaces leaves out the namespace of a removed environment, which has lost the label.
func environmentNamespaces() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: LabelEnvironment, Operator: metav1.LabelSelectorOpExists}}}
}

func confinedNamespaces() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{labelConfined: "true"}}
}
