package environments

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/environments"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// annotationOutdated on the Extension holds a generation of the Shoot that grants more than the garden's does.
	annotationOutdated = metalv1alpha1.GroupName + "/outdated-generation"
	// gardenTimeout bounds the wait for a garden that does not answer.
	gardenTimeout = 3 * time.Second
)

// newestGrants returns the access that the Shoot in the garden gives. If the garden does not answer, the Cluster's copy
// counts, unless that is known to lack a revocation.
func (r *revoker) newestGrants(ctx context.Context, object *extensionsv1alpha1.Extension, inCluster *gardencorev1beta1.Shoot) (environments.Grants, error) {
	known, knownErr := grantsOf(inCluster)
	if r.garden == nil {
		return known, knownErr
	}
	generation := strconv.FormatInt(inCluster.Generation, 10)
	newest, err := r.askGarden(ctx, inCluster)
	if err == nil {
		if knownErr == nil && newest.Covers(known) {
			generation = ""
		}
		return newest, r.markOutdated(ctx, object, generation)
	}
	// The cache may not have the annotation yet.
	live := &extensionsv1alpha1.Extension{}
	if err := r.liveSeed.Get(ctx, client.ObjectKeyFromObject(object), live); err != nil {
		return nil, err
	}
	if live.Annotations[annotationOutdated] == generation {
		return nil, fmt.Errorf("asking the garden for a revocation that has not reached the seed yet: %w", err)
	}
	logf.FromContext(ctx).Error(err, "Could not ask the garden for revocations")
	return known, knownErr
}

func (r *revoker) askGarden(ctx context.Context, inCluster *gardencorev1beta1.Shoot) (environments.Grants, error) {
	ctx, cancel := context.WithTimeout(ctx, gardenTimeout)
	defer cancel()
	newest := &gardencorev1beta1.Shoot{}
	if err := r.garden.Get(ctx, client.ObjectKeyFromObject(inCluster), newest); err != nil {
		return nil, err
	}
	if newest.UID != inCluster.UID {
		return nil, errors.New("the garden has another Shoot of this name")
	}
	return grantsOf(newest)
}

// markOutdated sets the annotation, or removes it if the generation is empty.
func (r *revoker) markOutdated(ctx context.Context, object *extensionsv1alpha1.Extension, generation string) error {
	if object.Annotations[annotationOutdated] == generation {
		return nil
	}
	value := "null"
	if generation != "" {
		value = strconv.Quote(generation)
	}
	// A computed patch would remove the last annotation with the whole map, and so an operation that gardenlet has just requested.
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, annotationOutdated, value)
	return r.seed.Patch(ctx, object.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

// grantsOf refuses an invalid configuration, so that a mistake in it revokes nothing.
func grantsOf(object *gardencorev1beta1.Shoot) (environments.Grants, error) {
	i := shoot.ExtensionIndex(object, metalv1alpha1.EnvironmentsExtensionType)
	if i < 0 {
		return environments.Grants{}, nil
	}
	config, report := validation.ReadEnvironmentsConfig(object, object.Spec.Extensions[i].ProviderConfig)
	if len(report.Errors) > 0 {
		return nil, errorcode.Configuration(report.Errors)
	}
	return environments.GrantsOf(config), nil
}
