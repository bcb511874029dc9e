// Package seedprovider fits the etcds of all shoots on a metal seed, whatever their provider, to the seed's storage.
package seedprovider

import (
	"cmp"
	"context"
	"fmt"
	"time"

	druidcorev1alpha1 "github.com/gardener/etcd-druid/api/core/v1alpha1"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	gardencontext "github.com/gardener/gardener/extensions/pkg/webhook/context"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane"
	"github.com/gardener/gardener/extensions/pkg/webhook/controlplane/genericmutator"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// WebhookName is the name by which operators disable the webhook.
const WebhookName = controlplane.SeedProviderWebhookName

const defaultCapacity = "16Gi"

// New returns the webhook for Etcds.
func New(mgr manager.Manager, config configv1alpha1.ETCD) (*extensionswebhook.Webhook, error) {
	e := &ensurer{config: config}
	if period := ptr.Deref(config.Backup.DeltaSnapshotPeriod, ""); period != "" {
		duration, err := time.ParseDuration(period)
		if err != nil {
			return nil, fmt.Errorf("etcd.backup.deltaSnapshotPeriod: %w", err)
		}
		e.deltaSnapshotPeriod = &metav1.Duration{Duration: duration}
	}
	return controlplane.New(mgr, controlplane.Args{
		Kind:     controlplane.KindSeed,
		Provider: metalv1alpha1.ProviderType,
		Types:    []extensionswebhook.Type{{Obj: &druidcorev1alpha1.Etcd{}}},
		Mutator:  genericmutator.NewMutator(mgr, e, nil, nil, nil, mgr.GetLogger().WithName(WebhookName)),
	})
}

type ensurer struct {
	genericmutator.NoopEnsurer

	config              configv1alpha1.ETCD
	deltaSnapshotPeriod *metav1.Duration
}

func (e *ensurer) EnsureETCD(_ context.Context, _ gardencontext.GardenContext, etcd, old *druidcorev1alpha1.Etcd) error {
	isMain := etcd.Name == v1beta1constants.ETCDMain
	e.ensureStorage(&etcd.Spec, old, isMain)
	e.ensureEviction(etcd, old)
	if isMain {
		backup := &etcd.Spec.Backup
		backup.FullSnapshotSchedule = cmp.Or(nonEmpty(e.config.Backup.Schedule), backup.FullSnapshotSchedule)
		backup.DeltaSnapshotPeriod = cmp.Or(e.deltaSnapshotPeriod, backup.DeltaSnapshotPeriod)
	}
	return nil
}

func (e *ensurer) ensureStorage(spec *druidcorev1alpha1.EtcdSpec, old *druidcorev1alpha1.Etcd, isMain bool) {
	// Volume templates are immutable, and gardenlet writes its own values on every run.
	if old != nil {
		spec.StorageClass, spec.StorageCapacity = old.Spec.StorageClass, old.Spec.StorageCapacity
		return
	}
	spec.StorageCapacity = new(resource.MustParse(defaultCapacity))
	if isMain {
		spec.StorageClass = cmp.Or(nonEmpty(e.config.Storage.ClassName), spec.StorageClass)
		if capacity := e.config.Storage.Capacity; capacity != nil {
			spec.StorageCapacity = new(capacity.DeepCopy())
		}
	} else {
		spec.StorageClass = cmp.Or(nonEmpty(&e.config.Storage.EventsClassName), spec.StorageClass)
	}
}

// ensureEviction also lifts etcd-druid's protection, which would forbid deleting the claim. It restores the protection only
// where it removes its own annotation, since an operator may have lifted it by hand.
func (e *ensurer) ensureEviction(etcd, old *druidcorev1alpha1.Etcd) {
	if e.config.IsEvictionAllowed {
		etcd.Spec.Annotations = extensionswebhook.EnsureAnnotationOrLabel(etcd.Spec.Annotations, protection.AnnotationEvictionAllowed, "true")
		metav1.SetMetaDataAnnotation(&etcd.ObjectMeta, druidcorev1alpha1.DisableEtcdComponentProtectionAnnotation, "true")
	} else if old != nil && old.Spec.Annotations[protection.AnnotationEvictionAllowed] != "" {
		delete(etcd.Spec.Annotations, protection.AnnotationEvictionAllowed)
		delete(etcd.Annotations, druidcorev1alpha1.DisableEtcdComponentProtectionAnnotation)
	}
}

func nonEmpty(text *string) *string {
	if ptr.Deref(text, "") == "" {
		return nil
	}
	return text
}
