package workload

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Read are the verbs that an informer needs.
const Read = "get list watch"

// Rule allows verbs on resources of one API group. Resources and verbs are separated by spaces.
func Rule(group, resources, verbs string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs), ResourceNames: names}
}

// Account is a ServiceAccount to which rights are granted.
type Account struct {
	Name      string
	Namespace string
}

// ServiceAccount returns the account itself. A pod gets its token only on request, or from gardener-resource-manager.
func (a Account) ServiceAccount() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: a.Name, Namespace: a.Namespace}, AutomountServiceAccountToken: new(false)}
}

// GrantIn returns a Role and its RoleBinding, both with the given name.
func (a Account) GrantIn(namespace, name string, rules ...rbacv1.PolicyRule) []client.Object {
	meta := metav1.ObjectMeta{Name: name, Namespace: namespace}
	return []client.Object{
		&rbacv1.Role{ObjectMeta: meta, Rules: rules},
		&rbacv1.RoleBinding{ObjectMeta: meta, Subjects: a.subjects(), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name}},
	}
}

// GrantEverywhere returns a ClusterRole and its ClusterRoleBinding, both with the given name.
func (a Account) GrantEverywhere(name string, rules ...rbacv1.PolicyRule) []client.Object {
	meta := metav1.ObjectMeta{Name: name}
	return []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules},
		&rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: a.subjects(), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}},
	}
}

func (a Account) subjects() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: a.Name, Namespace: a.Namespace}}
}
