package environments

import (
	"cmp"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// AdminsBinding is the RoleBinding of an environment's admin groups.
	AdminsBinding = namePrefix + "admins"
	// PipelinesBinding is the RoleBinding of its pipeline accounts.
	PipelinesBinding = namePrefix + "pipelines"
	readersBinding   = namePrefix + "readers"
)

// BindingNames returns the names of the RoleBindings that an environment can have.
func BindingNames() []string {
	return []string{AdminsBinding, readersBinding, PipelinesBinding}
}

func access(environment metalv1alpha1.Environment) (objects []client.Object) {
	bind := func(name, role string, subjects []rbacv1.Subject) {
		if len(subjects) > 0 {
			objects = append(objects, &rbacv1.RoleBinding{
				ObjectMeta: meta(environment, name),
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
				Subjects:   subjects,
			})
		}
	}
	var pipelines []rbacv1.Subject
	for _, account := range environment.PipelineServiceAccounts {
		if account.Namespace == "" {
			objects = append(objects, &corev1.ServiceAccount{ObjectMeta: meta(environment, account.Name)})
		}
		pipelines = append(pipelines, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: account.Name, Namespace: cmp.Or(account.Namespace, environment.Namespace())})
	}
	bind(AdminsBinding, "admin", groups(environment.AdminGroups))
	bind(readersBinding, "view", groups(environment.ReaderGroups))
	bind(PipelinesBinding, "edit", pipelines)
	return objects
}

func groups(names []string) (subjects []rbacv1.Subject) {
	for _, name := range names {
		subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: name})
	}
	return subjects
}

// Grants is the access that a configuration gives. It holds the environments by their namespaces.
type Grants map[string]metalv1alpha1.Environment

// GrantsOf returns the access that a configuration gives.
func GrantsOf(config metalv1alpha1.EnvironmentsConfig) Grants {
	grants := Grants{}
	for _, environment := range config.Environments {
		grants[environment.Namespace()] = environment
	}
	return grants
}

func (g Grants) subjects(namespace, name string) []rbacv1.Subject {
	for _, object := range access(g[namespace]) {
		if binding, ok := object.(*rbacv1.RoleBinding); ok && binding.Name == name {
			return binding.Subjects
		}
	}
	return nil
}

// Covers reports whether these grants include all of the others.
func (g Grants) Covers(others Grants) bool {
	for namespace := range others {
		for _, name := range BindingNames() {
			if !sets.New(g.subjects(namespace, name)...).HasAll(others.subjects(namespace, name)...) {
				return false
			}
		}
	}
	return true
}

// OwnAccounts returns the names of the pipeline accounts that are created for an environment.
func (g Grants) OwnAccounts(namespace string) (names []string) {
	for _, account := range g[namespace].PipelineServiceAccounts {
		if account.Namespace == "" {
			names = append(names, account.Name)
		}
	}
	return names
}

// Restrict removes from one of our bindings the subjects that are not granted, and returns their names.
func (g Grants) Restrict(binding *rbacv1.RoleBinding) (removed []string) {
	granted := g.subjects(binding.Namespace, binding.Name)
	return RemoveSubjects(binding, func(subject rbacv1.Subject) bool { return !slices.Contains(granted, subject) })
}

// RemoveSubjects removes the subjects that match, and returns their names.
func RemoveSubjects(binding *rbacv1.RoleBinding, matches func(rbacv1.Subject) bool) (removed []string) {
	var kept []rbacv1.Subject
	for _, subject := range binding.Subjects {
		if matches(subject) {
			removed = append(removed, subject.Name)
		} else {
			kept = append(kept, subject)
		}
	}
	binding.Subjects = kept
	return removed
}

// BindsOutsiders reports whether a binding has a subject other than the service accounts of its namespace. bindingGuard
// makes the same decision in CEL.
func BindsOutsiders(binding *rbacv1.RoleBinding) bool {
	return slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool {
		switch subject.Kind {
		case rbacv1.ServiceAccountKind:
			return cmp.Or(subject.Namespace, binding.Namespace) != binding.Namespace
		case rbacv1.GroupKind:
			return subject.Name != serviceaccount.MakeNamespaceGroupName(binding.Namespace)
		default:
			return !strings.HasPrefix(subject.Name, serviceaccount.MakeUsername(binding.Namespace, ""))
		}
	})
}

// bindingGuard keeps a team from granting access that would outlast its own. The role admin may write RoleBindings.
func bindingGuard() []client.Object {
	const isOwnAccount = "(s.kind == 'ServiceAccount' ? s.?namespace.orValue('') in ['', request.namespace]" +
		" : s.kind == 'Group' ? s.name == '" + serviceaccount.ServiceAccountGroupPrefix + "' + request.namespace" +
		" : s.name.startsWith('" + serviceaccount.ServiceAccountUsernamePrefix + "' + request.namespace + ':'))"
	return guard{
		name: "bindings", namespaces: environmentNamespaces(), group: rbacv1.GroupName, resource: "rolebindings",
		operations: operations{admissionregistrationv1.Create, admissionregistrationv1.Update, admissionregistrationv1.Delete},
		rules: []rule{{
			allows:  "!((object == null ? oldObject : object).metadata.name in ['" + strings.Join(BindingNames(), "', '") + "'])",
			refusal: "the access to this environment is set in the Shoot, and so is this RoleBinding",
		}, {
			// A subject that the binding has already may stay, so that an older binding can be edited and narrowed.
			allows:  "object == null || object.?subjects.orValue([]).all(s, " + isOwnAccount + " || (oldObject != null && s in oldObject.?subjects.orValue([])))",
			refusal: "the access to this environment is set in the Shoot: a RoleBinding here may name only the service accounts of this namespace",
		}},
	}.objects()
}
