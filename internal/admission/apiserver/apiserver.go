// Package apiserver runs gardener-apiserver's own defaults and admission plugins without a garden.
package apiserver

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	gardencore "github.com/gardener/gardener/pkg/apis/core"
	apiserverfeatures "github.com/gardener/gardener/pkg/apiserver/features"
	gardencoreinformers "github.com/gardener/gardener/pkg/client/core/informers/externalversions"
	"github.com/gardener/gardener/pkg/features"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
)

// Namespace stands in for one that a manifest leaves to kubectl.
const Namespace = "garden-project"

// allowGatedFields turns on Gardener's global feature gates for fields, because a file does not tell which of them its garden has on.
var allowGatedFields = sync.OnceFunc(func() {
	apiserverfeatures.RegisterFeatureGates()
	utilruntime.Must(features.DefaultFeatureGate.SetFromMap(map[string]bool{
		string(features.InPlaceNodeUpdates):             true,
		string(features.CloudProfileCapabilities):       true,
		string(features.VersionClassificationLifecycle): true,
	}))
})

// Check runs a part of Gardener's validation. Some of that code panics on input that it expects to be valid. A garden
// then refuses the request, and so does Check.
func Check(validate func() field.ErrorList) (errs field.ErrorList) {
	allowGatedFields()
	if err := Guard(func() error { errs = validate(); return nil }); err != nil {
		return field.ErrorList{field.InternalError(field.NewPath("spec"), err)}
	}
	return errs
}

// Guard turns a panic of Gardener's code into an error.
func Guard(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the checks of gardener-apiserver fail on this object: %v", cause)
		}
	}()
	return run()
}

type plugin interface {
	SetCoreInformerFactory(gardencoreinformers.SharedInformerFactory)
	AssignReadyFunc(admission.ReadyFunc)
}

// connect gives plugins their informers. These never start, since their stores are filled directly.
func connect(informers gardencoreinformers.SharedInformerFactory, plugins ...plugin) {
	for _, p := range plugins {
		p.SetCoreInformerFactory(informers)
		p.AssignReadyFunc(func() bool { return true })
	}
}

type object interface {
	runtime.Object
	metav1.Object
}

// request is an update of the stored object, or a creation if that is nil.
func request(kind string, sent object, stored runtime.Object) admission.Attributes {
	operation := admission.Update
	if stored == nil {
		operation = admission.Create
	}
	return admission.NewAttributesRecord(sent, stored, gardencore.Kind(kind).WithVersion("v1beta1"), sent.GetNamespace(), sent.GetName(),
		gardencore.Resource(strings.ToLower(kind)+"s").WithVersion("v1beta1"), "", operation, nil, false, &user.DefaultInfo{})
}

// fieldErrors takes a plugin's refusal apart. One that names no field is put on the spec.
func fieldErrors(refusal error) (errs field.ErrorList) {
	if refusal == nil {
		return nil
	}
	if status, ok := errors.AsType[*apierrors.StatusError](refusal); ok && apierrors.IsInvalid(status) {
		for _, cause := range status.Status().Details.Causes {
			errorType := field.ErrorType(cause.Type)
			detail := strings.TrimPrefix(strings.TrimPrefix(cause.Message, errorType.String()), ": ")
			errs = append(errs, &field.Error{Type: errorType, Field: cause.Field, BadValue: field.OmitValueType{}, Detail: detail})
		}
		return errs
	}
	if aggregate, ok := errors.AsType[utilerrors.Aggregate](refusal); ok {
		for _, err := range aggregate.Errors() {
			errs = append(errs, fieldErrors(err)...)
		}
		return errs
	}
	if err, ok := errors.AsType[*field.Error](refusal); ok {
		return field.ErrorList{err}
	}
	return field.ErrorList{field.Forbidden(field.NewPath("spec"), reasonOf(refusal))}
}

// reasonOf leaves out the object's name, which a finding has already.
func reasonOf(refusal error) string {
	if _, reason, found := strings.Cut(refusal.Error(), " is forbidden: "); found {
		return reason
	}
	return refusal.Error()
}
