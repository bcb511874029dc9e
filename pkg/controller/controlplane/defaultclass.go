package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/retry"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationFormerDefaults on the ControlPlane lists the Duros classes that have yet to lose their mark as default.
// duros-controller leaves a class as it is once that is no longer in its spec.
const annotationFormerDefaults = metalv1alpha1.GroupName + "/former-default-storage-classes"

func defaultsOf(resource *durosv1.Duros) (names []string) {
	if resource == nil {
		return nil
	}
	for _, class := range resource.Spec.StorageClasses {
		if class.Default {
			names = append(names, class.Name)
		}
	}
	return names
}

// beginDefaultChange takes the mark off the former defaults before another class gets it. It notes them first, since
// the next step erases what tells them from a user's own class.
func (a *actuator) beginDefaultChange(ctx context.Context, controlPlane *extensionsv1alpha1.ControlPlane, f *facts) (former []string, err error) {
	former = sets.List(sets.New(defaultsOf(f.liveDuros)...).Insert(strings.Fields(controlPlane.Annotations[annotationFormerDefaults])...).Delete(f.Classes.Default))
	if err := a.noteClasses(ctx, controlPlane, annotationFormerDefaults, former); err != nil || f.windingDown {
		return nil, err
	}
	return former, a.unmark(ctx, f.Shoot.Namespace, former)
}

// finishDefaultChange does so again, once duros-controller has no more reason to put the mark back.
func (a *actuator) finishDefaultChange(ctx context.Context, controlPlane *extensionsv1alpha1.ControlPlane, former []string) error {
	if len(former) == 0 {
		return nil
	}
	if err := retry.UntilTimeout(ctx, 500*time.Millisecond, time.Minute, func(ctx context.Context) (bool, error) {
		resource, err := duros.Get(ctx, a.seed, controlPlane.Namespace)
		if err != nil {
			return retry.MinorError(err)
		}
		if slices.ContainsFunc(defaultsOf(resource), sets.New(former...).Has) {
			return retry.MinorError(fmt.Errorf("waiting for the Duros resource to give up the default class %q", former))
		}
		return retry.Ok()
	}); err != nil {
		return err
	}
	if err := a.unmark(ctx, controlPlane.Namespace, former); err != nil {
		return err
	}
	return a.noteClasses(ctx, controlPlane, annotationFormerDefaults, nil)
}

// noteClasses keeps names of StorageClasses in an annotation, and removes the annotation if there are none.
func (a *actuator) noteClasses(ctx context.Context, controlPlane *extensionsv1alpha1.ControlPlane, annotation string, classNames []string) error {
	note := strings.Join(classNames, " ")
	if controlPlane.Annotations[annotation] == note {
		return nil
	}
	patch := client.MergeFrom(controlPlane.DeepCopy())
	delete(controlPlane.Annotations, annotation)
	if note != "" {
		metav1.SetMetaDataAnnotation(&controlPlane.ObjectMeta, annotation, note)
	}
	return a.seed.Patch(ctx, controlPlane, patch)
}

func (a *actuator) unmark(ctx context.Context, namespace string, classNames []string) error {
	if len(classNames) == 0 {
		return nil
	}
	shootClient, err := shoot.NewClient(ctx, a.seed, namespace)
	if err != nil {
		return err
	}
	for _, name := range classNames {
		marked := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{csilvm.AnnotationDefaultClass: "true"}}}
		patch := client.MergeFrom(marked.DeepCopy())
		marked.Annotations[csilvm.AnnotationDefaultClass] = "false"
		if err := shootClient.Patch(ctx, marked, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("taking the default from StorageClass %s: %w", name, err)
		}
	}
	return nil
}
