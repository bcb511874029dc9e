package gardenlet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	"github.com/gardener/gardener/pkg/component/nodemanagement/machinecontrollermanager"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// isGone reports whether a deletion has finished: the Cluster resource goes last.
func (s *Shoot) isGone(ctx context.Context) (bool, error) {
	err := s.seed.Client.Get(ctx, client.ObjectKey{Name: s.Namespace}, &extensionsv1alpha1.Cluster{})
	return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
}

func fromGardener() client.MatchingLabels {
	return client.MatchingLabels{managedresources.LabelKeyOrigin: managedresources.LabelValueGardener}
}

func (s *Shoot) deleteGardenerResources(ctx context.Context) error {
	if err := errors.Join(
		machinecontrollermanager.New(s.seed.Client, s.Namespace, s.secrets, machinecontrollermanager.Values{}).Destroy(ctx),
		s.operatingSystemConfigDeployer(&operatingsystemconfig.Values{Namespace: s.Namespace}).Destroy(ctx),
		s.seed.Client.DeleteAllOf(ctx, &resourcesv1alpha1.ManagedResource{}, client.InNamespace(s.Namespace), fromGardener()),
	); err != nil {
		return err
	}
	return s.waitUntilNone(ctx, "Gardener's ManagedResources", &resourcesv1alpha1.ManagedResourceList{}, fromGardener())
}

// deleteNamespace waits for the namespace to go, which shows that no finalizer is left in it.
func (s *Shoot) deleteNamespace(ctx context.Context) error {
	if err := s.externalDNSRecord().Destroy(ctx); err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
	if err := s.seed.Client.Delete(ctx, namespace); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := steps.WaitFor(ctx, "the namespace to be deleted", func(ctx context.Context) error {
		if err := s.seed.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace); err != nil {
			return client.IgnoreNotFound(err)
		}
		reasons := []string{"it is terminating"}
		for _, condition := range namespace.Status.Conditions {
			if condition.Status == corev1.ConditionTrue {
				reasons = append(reasons, condition.Message)
			}
		}
		return errors.New(strings.Join(reasons, "; "))
	}); err != nil {
		return err
	}
	return client.IgnoreNotFound(s.seed.Client.Delete(ctx, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}))
}

// waitUntilNone waits until the shoot's namespace holds no object of a list's kind.
func (s *Shoot) waitUntilNone(ctx context.Context, what string, list client.ObjectList, options ...client.ListOption) error {
	return steps.WaitFor(ctx, what+" to be deleted", func(ctx context.Context) error {
		if err := s.seed.Client.List(ctx, list, append(options, client.InNamespace(s.Namespace))...); err != nil {
			return err
		}
		var names []string
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			object, err := meta.Accessor(item)
			if err == nil {
				names = append(names, object.GetName())
			}
			return err
		}); err != nil || len(names) == 0 {
			return err
		}
		return fmt.Errorf("still there: %s", strings.Join(names, ", "))
	})
}
