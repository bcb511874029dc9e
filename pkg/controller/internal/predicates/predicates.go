// Package predicates decides which events start a reconcile.
package predicates

import (
	"context"

	extensionspredicate "github.com/gardener/gardener/extensions/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Default returns the predicates of Gardener's DefaultPredicates in another order. The check for a failed shoot comes last,
// because it decodes the whole Cluster, and would otherwise do so for every write of a status.
func Default(ctx context.Context, mgr manager.Manager, ignoreOperationAnnotation bool) []predicate.Predicate {
	return append(extensionspredicate.DefaultControllerPredicates(ignoreOperationAnnotation), extensionspredicate.ShootNotFailedPredicate(ctx, mgr))
}
