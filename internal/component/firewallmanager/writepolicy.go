package firewallmanager

import (
	"fmt"
	"strings"

	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

// writePolicy refuses the writes that RBAC has to allow the accounts, and that neither program makes.
func writePolicy(accounts ...workload.Account) []client.Object {
	var users []string
	for _, account := range accounts {
		users = append(users, serviceaccount.MakeUsername(account.Namespace, account.Name))
	}
	own := func(resource, name string) string { return resource + "/" + firewallNamespace + "/" + name }
	refuseUnless := func(expression, message string) admissionregistrationv1.Validation {
		return admissionregistrationv1.Validation{Expression: expression, Message: message, Reason: new(metav1.StatusReasonForbidden)}
	}
	meta := metav1.ObjectMeta{Name: "metal-firewall-writes"}
	return []client.Object{
		&admissionregistrationv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionregistrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionregistrationv1.MatchResources{ResourceRules: []admissionregistrationv1.NamedRuleWithOperations{
				match(admissionregistrationv1.OperationAll, corev1.GroupName, "services", "endpoints"),
				match(admissionregistrationv1.Create, corev1.GroupName, "namespaces", "configmaps", "secrets"),
				match(admissionregistrationv1.Update, corev1.GroupName, "secrets"),
				match(admissionregistrationv1.Delete, corev1.GroupName, "events"),
				match(admissionregistrationv1.OperationAll, apiextensionsv1.GroupName, "customresourcedefinitions"),
				match(admissionregistrationv1.OperationAll, firewallv1.GroupVersion.Group, "clusterwidenetworkpolicies", "firewalls"),
			}},
			MatchConditions: []admissionregistrationv1.MatchCondition{{Name: "firewall", Expression: "request.userInfo.username in " + celList(users...)}},
			Variables: []admissionregistrationv1.Variable{{
				Name:       "target",
				Expression: "object == null ? '' : request.resource.resource + '/' + object.metadata.?namespace.orValue('') + '/' + object.metadata.name",
			}},
			Validations: []admissionregistrationv1.Validation{
				refuseUnless("variables.target in "+celList(
					own("services", nodeExporter), own("endpoints", nodeExporter), own("services", nftablesExporter), own("endpoints", nftablesExporter),
					own("configmaps", dnsCache), own("secrets", userDataAccess), "namespaces//"+firewallNamespace,
				), "a firewall may write only its own objects in the namespace "+firewallNamespace),
				// Any other Service could open a port, or draw the traffic for an external IP.
				refuseUnless("!variables.target.startsWith('services/') || dyn(object).spec.?clusterIP.orValue('') == '"+corev1.ClusterIPNone+"'",
					"a firewall's Service must be headless"),
				// Kubernetes fills the Secret with a token of the account that the annotation names.
				refuseUnless(fmt.Sprintf("!variables.target.startsWith('secrets/') || object.metadata.?annotations[?%q].orValue('') == %q", corev1.ServiceAccountNameKey, userDataAccess),
					"a firewall's Secret must be the token of its own account"),
			},
		}},
		&admissionregistrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: meta.Name, ValidationActions: []admissionregistrationv1.ValidationAction{admissionregistrationv1.Deny},
		}},
	}
}

func match(operation admissionregistrationv1.OperationType, group string, resources ...string) admissionregistrationv1.NamedRuleWithOperations {
	return admissionregistrationv1.NamedRuleWithOperations{RuleWithOperations: admissionregistrationv1.RuleWithOperations{
		Operations: []admissionregistrationv1.OperationType{operation},
		Rule:       admissionregistrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
	}}
}

// celList is for constants, which need no escaping.
func celList(items ...string) string {
	return "['" + strings.Join(items, "', '") + "']"
}
