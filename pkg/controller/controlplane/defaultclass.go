package controlplane

import (
	"context"
	"fmt"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/duros"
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

// beginDefaultChange takes the mark off the former defaults before another class gets it. It records their names first.
// Once the Duros resource has changed, nothing else distinguishes them from a user's own default class.
func (r *reconciliation) beginDefaultChange(ctx context.Context) (former []string, err error) {
	former = sets.List(r.recordedClasses(annotationFormerDefaults).Insert(defaultsOf(r.liveDuros)...).Delete(r.values.Classes.Default))
	if err := r.recordClasses(ctx, annotationFormerDefaults, former); err != nil || r.phase.IsShuttingDown() {
		return nil, err
	}
	return former, r.unmark(ctx, former)
}

// finishDefaultChange unmarks the former defaults a second time, once duros-controller has no more reason to put the mark back.
func (r *reconciliation) finishDefaultChange(ctx context.Context, former []string) error {
	if len(former) == 0 {
		return nil
	}
	if err := waitFor(ctx, fmt.Sprintf("the Duros resource to give up the default class %q", former), func(ctx context.Context) (bool, error) {
		resource, err := duros.Get(ctx, r.seed, r.controlPlane.Namespace)
		return !sets.New(former...).HasAny(defaultsOf(resource)...), err
	}); err != nil {
		return err
	}
	if err := r.unmark(ctx, former); err != nil {
		return err
	}
	return r.recordClasses(ctx, annotationFormerDefaults, nil)
}

func (r *reconciliation) recordedClasses(annotation string) sets.Set[string] {
	return sets.New(strings.Fields(r.controlPlane.Annotations[annotation])...)
}

// recordClasses keeps names of StorageClasses in an annotation, and removes the annotation if there are none.
func (r *reconciliation) recordClasses(ctx context.Context, annotation string, classNames []string) error {
	value := strings.Join(classNames, " ")
	if r.controlPlane.Annotations[annotation] == value {
		return nil
	}
	patch := client.MergeFrom(r.controlPlane.DeepCopy())
	delete(r.controlPlane.Annotations, annotation)
	if value != "" {
		metav1.SetMetaDataAnnotation(&r.controlPlane.ObjectMeta, annotation, value)
	}
	return r.seed.Patch(ctx, r.controlPlane, patch)
}

func (r *reconciliation) unmark(ctx context.Context, classNames []string) error {
	if len(classNames) == 0 {
		return nil
	}
	shootClient, err := r.shootClient()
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
