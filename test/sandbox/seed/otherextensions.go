package seed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// answerForOtherExtensions stands in for the operating system extension and the DNS extension.
func (s *Seed) answerForOtherExtensions(ctx context.Context) error {
	configs, records := &extensionsv1alpha1.OperatingSystemConfigList{}, &extensionsv1alpha1.DNSRecordList{}
	// OperatingSystemConfigs are large, and this runs several times a second.
	if err := errors.Join(s.Cache.List(ctx, configs, client.UnsafeDisableDeepCopy), s.Cache.List(ctx, records, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}

	var errs []error
	for _, config := range configs.Items {
		if awaitsAnswer(&config) {
			errs = append(errs, s.answerOperatingSystemConfig(ctx, config.DeepCopy()))
		}
	}
	for _, record := range records.Items {
		if awaitsAnswer(&record) {
			errs = append(errs, s.answer(ctx, record.DeepCopy()))
		}
	}
	return errors.Join(errs...)
}

func awaitsAnswer(object extensionsv1alpha1.Object) bool {
	_, requested := object.GetAnnotations()[v1beta1constants.GardenerOperation]
	return object.GetDeletionTimestamp() == nil && (requested || object.GetExtensionStatus().GetObservedGeneration() != object.GetGeneration())
}

// answerOperatingSystemConfig provides user data. No machine boots from it, so it is simply the spec as JSON.
func (s *Seed) answerOperatingSystemConfig(ctx context.Context, config *extensionsv1alpha1.OperatingSystemConfig) error {
	if config.Spec.Purpose == extensionsv1alpha1.OperatingSystemConfigPurposeProvision {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: "osc-result-" + config.Name}}
		if _, err := controllerutil.CreateOrUpdate(ctx, s.Client, secret, func() error {
			var userData bytes.Buffer
			encoder := json.NewEncoder(&userData)
			// machine-controller-manager must find its <<BOOTSTRAP_TOKEN>> placeholder unescaped.
			encoder.SetEscapeHTML(false)
			if err := encoder.Encode(config.Spec); err != nil {
				return err
			}
			secret.Data = map[string][]byte{extensionsv1alpha1.OperatingSystemConfigSecretDataKey: userData.Bytes()}
			return controllerutil.SetControllerReference(config, secret, s.Options.Scheme)
		}); err != nil {
			return err
		}
		config.Status.CloudConfig = &extensionsv1alpha1.CloudConfig{SecretRef: corev1.SecretReference{Namespace: secret.Namespace, Name: secret.Name}}
	}
	return s.answer(ctx, config)
}

// answer reports success, and then takes the request off the object.
func (s *Seed) answer(ctx context.Context, object extensionsv1alpha1.Object) error {
	status := object.GetExtensionStatus()
	status.SetObservedGeneration(object.GetGeneration())
	status.SetLastOperation(&gardencorev1beta1.LastOperation{
		Type:           gardencorev1beta1.LastOperationTypeReconcile,
		State:          gardencorev1beta1.LastOperationStateSucceeded,
		Description:    "Answered by the sandbox",
		Progress:       100,
		LastUpdateTime: metav1.Now(),
	})
	if err := s.Client.Status().Update(ctx, object); err != nil {
		return err
	}
	annotations := object.GetAnnotations()
	delete(annotations, v1beta1constants.GardenerOperation)
	object.SetAnnotations(annotations)
	return s.Client.Update(ctx, object)
}
