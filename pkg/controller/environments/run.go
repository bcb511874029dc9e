package environments

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/events"
)

// concurrency is how many environments are written at once.
const concurrency = 8

// run is one pass over a shoot. It goes on after each failure.
type run struct {
	inventory *inventory
	events    events.Recorder
	// unrevoked holds the failures of the revocation before this run, by namespace.
	unrevoked map[string][]error

	mutex sync.Mutex
	// failures are by namespace. The failures of the shared objects have the empty key.
	failures map[string][]error
}

func (r *run) record(namespace string, err error) (ok bool) {
	if err != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.failures[namespace] = append(r.failures[namespace], err)
	}
	return err == nil
}

// awaitsRevocation reports whether an object is an admins' binding whose record the next attempt at a revocation needs.
func (r *run) awaitsRevocation(object client.Object) bool {
	return object.GetObjectKind().GroupVersionKind().Kind == "RoleBinding" && object.GetName() == environments.AdminsBinding &&
		(len(r.unrevoked[object.GetNamespace()]) > 0 || object.GetAnnotations()[annotationPending] != "")
}

func (r *run) prune(ctx context.Context, desired desiredState, deletable []string) {
	for _, object := range r.inventory.stale {
		if r.awaitsRevocation(object) && desired.has(object.Namespace) {
			continue
		}
		if object.Kind == namespaceKind {
			r.record(object.Name, r.removeNamespace(ctx, object, slices.Contains(deletable, object.Name)))
		} else {
			r.record(environments.NamespaceOf(object), r.inventory.delete(ctx, object))
		}
	}
}

// removeNamespace deletes the namespace of a removed environment if its deletionPolicy says so, and orphans it otherwise.
func (r *run) removeNamespace(ctx context.Context, namespace *metav1.PartialObjectMetadata, deletable bool) error {
	name := namespace.Name
	if deletable {
		if err := r.inventory.delete(ctx, namespace); err != nil {
			return err
		}
		r.events.Record(events.EnvironmentDeleted, name, "Deleted the namespace %s with all in it, as its deletionPolicy said", name)
		return nil
	}
	if _, ok := namespace.Labels[environments.LabelEnvironment]; !ok {
		return nil
	}
	orphan := environments.Orphaned(namespace)
	orphan.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(namespaceKind))
	if err := r.inventory.apply(ctx, orphan); err != nil {
		return err
	}
	r.events.Record(events.EnvironmentRemoved, name, "Removed the environment %s, and kept its namespace", name)
	return nil
}

func (r *run) apply(ctx context.Context, desired desiredState) {
	r.applyEach(ctx, "", desired.shared)
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, environment := range desired.environments {
		group.Go(func() error {
			name, namespace := environment.Namespace(), environment.objects[0]
			_, existed := r.inventory.ours[nameOf(namespace)]
			// A namespace that is not ours gets nothing, and neither does the firewall on its behalf.
			if !r.record(name, r.inventory.apply(ctx, namespace)) {
				return nil
			}
			if !existed {
				r.events.Record(events.EnvironmentCreated, name, "Created the namespace %s", name)
			}
			r.applyEach(ctx, name, environment.objects[1:])
			r.record(name, environment.policyError)
			r.record(name, checkBindings(ctx, r.inventory.shoot, environment.Environment))
			r.record(name, checkTokenSecrets(ctx, r.inventory.shoot, namespace))
			if environments.IsConfined(environment.Environment) {
				r.record(name, checkNetworkPolicies(ctx, r.inventory.shoot, name))
				r.record(name, checkServices(ctx, r.inventory.shoot, environment.Environment))
			}
			return nil
		})
	}
	_ = group.Wait() // The failures are recorded in the run.
}

func (r *run) applyEach(ctx context.Context, namespace string, objects []client.Object) {
	for _, object := range objects {
		if binding, ok := object.(*rbacv1.RoleBinding); ok {
			// A revocation could not end the tokens of an account that is not ours.
			environments.RemoveSubjects(binding, func(subject rbacv1.Subject) bool {
				return subject.Namespace == namespace && r.inventory.conflicts[subject.Kind+" "+path.Join(namespace, subject.Name)] != ""
			})
		}
		if !r.awaitsRevocation(object) {
			r.record(namespace, r.inventory.apply(ctx, object))
		}
	}
}

// retryable leaves out what only an edit can mend. The health check reports those failures, so that an object in one team's
// namespace cannot hold up the shoot's operations.
func (r *run) retryable() error {
	var errs []error
	for _, namespace := range slices.Sorted(maps.Keys(r.failures)) {
		for _, err := range r.failures[namespace] {
			if namespace == "" || !errorcode.IsConfiguration(err) {
				errs = append(errs, err)
			}
		}
	}
	if len(errs) > 1 {
		return fmt.Errorf("%w, and %d more failures", errs[0], len(errs)-1)
	}
	return cmp.Or(errs...)
}
