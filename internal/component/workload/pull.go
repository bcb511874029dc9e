package workload

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"

	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// Pull says how the pods that we deploy get their images.
type Pull struct {
	Policy       corev1.PullPolicy
	dockerConfig []byte
	// isForShoots is set if the operator lets the shoots' owners read the credentials.
	isForShoots bool
	// owner distinguishes the secret from those of other ManagedResources in the namespace.
	owner string
}

// For returns the settings for a ManagedResource that comes and goes on its own, and so needs its own secret.
func (p Pull) For(owner string) Pull {
	p.owner = owner
	return p
}

// InShoot returns the settings for objects that a shoot's owner can read.
func (p Pull) InShoot() Pull {
	if !p.isForShoots {
		p.dockerConfig = nil
	}
	return p
}

func (p Pull) secretName() string {
	return cmp.Or(p.owner, "provider-metal") + "-image-pull"
}

// PullFrom reads the operator's settings.
func PullFrom(config *configv1alpha1.ControllerConfiguration) (pull Pull, err error) {
	pull.Policy = corev1.PullPolicy(config.ImagePullPolicy)
	if pull.Policy != corev1.PullAlways && pull.Policy != corev1.PullNever {
		pull.Policy = corev1.PullIfNotPresent
	}
	if secret := config.ImagePullSecret; secret != nil {
		pull.isForShoots = secret.InShoots
		if pull.dockerConfig, err = base64.StdEncoding.DecodeString(secret.EncodedDockerConfigJSON); err != nil {
			return Pull{}, fmt.Errorf("imagePullSecret.encodedDockerConfigJSON: %w", err)
		}
	}
	return pull, nil
}

// NeedsSecret reports whether the operator has given registry credentials.
func (p Pull) NeedsSecret() bool {
	return len(p.dockerConfig) > 0
}

// ApplyTo configures every workload among the objects, and adds the pull secret to each namespace that has one.
func (p Pull) ApplyTo(objects []client.Object) []client.Object {
	namespaces := sets.New[string]()
	for _, object := range objects {
		// The visit fails only for a kind that has no pods.
		_ = kubernetesutils.VisitPodSpec(object, func(pod *corev1.PodSpec) {
			for i := range pod.Containers {
				pod.Containers[i].ImagePullPolicy = p.Policy
			}
			p.ReferToSecret(pod)
			namespaces.Insert(object.GetNamespace())
		})
	}
	if !p.NeedsSecret() {
		return objects
	}
	for _, namespace := range sets.List(namespaces) {
		objects = append(objects, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: p.secretName(), Namespace: namespace},
			Type:       corev1.SecretTypeDockerConfigJson,
			Data:       map[string][]byte{corev1.DockerConfigJsonKey: p.dockerConfig},
		})
	}
	return objects
}

// ReferToSecret adds the pull secret to a pod, or removes it if the operator has given no credentials.
func (p Pull) ReferToSecret(pod *corev1.PodSpec) {
	ours := corev1.LocalObjectReference{Name: p.secretName()}
	if !p.NeedsSecret() {
		pod.ImagePullSecrets = slices.DeleteFunc(pod.ImagePullSecrets, func(reference corev1.LocalObjectReference) bool { return reference == ours })
	} else if !slices.Contains(pod.ImagePullSecrets, ours) {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, ours)
	}
}
