package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func deleteAndVerify(ctx context.Context, l *landscape) error {
	if err := gardenerutils.ConfirmDeletion(ctx, l.Garden.Client, l.object); err != nil {
		return err
	}
	if err := l.Garden.Client.Delete(ctx, l.object); err != nil {
		return err
	}
	if err := l.Garden.Await(ctx, l.object); err != nil {
		return err
	}

	after := takeInventory(l.Metal)
	l.say("\nWhat metal-api holds in projects now")
	after.print(l.out)
	if err := errors.Join(compareInventories(l.before, after), l.checkSeedIsClean(ctx)); err != nil {
		return err
	}
	l.say("\nNothing of the shoot is left: metal-api holds what it held before, and garden and seed are clean. Took %s.", l.elapsed())
	return nil
}

func compareInventories(before, after inventory) error {
	var errs []error
	for _, h := range after.without(before) {
		errs = append(errs, fmt.Errorf("left behind in metal-api: %s %s (%s)", h.kind, h.id, h.details))
	}
	for _, h := range before.without(after) {
		errs = append(errs, fmt.Errorf("not the shoot's, but gone or changed in metal-api: %s %s (%s)", h.kind, h.id, h.details))
	}
	return errors.Join(errs...)
}

// checkSeedIsClean looks for what the deletion of the shoot's namespace cannot take with it.
func (l *landscape) checkSeedIsClean(ctx context.Context) error {
	var errs []error
	for _, kind := range []schema.GroupVersionKind{
		admissionregistrationv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration"),
		admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"),
		rbacv1.SchemeGroupVersion.WithKind("ClusterRole"),
		rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"),
	} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		errs = append(errs, l.Seed.List(ctx, list))
		for _, object := range list.Items {
			if strings.Contains(object.Name, l.shoot.Namespace) {
				errs = append(errs, fmt.Errorf("left behind in the seed: %s %s", kind.Kind, object.Name))
			}
		}
	}
	return errors.Join(errs...)
}
