package gardenlet

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// apiServerPlaceholder is the Deployment that extensions read and mutate. It runs nothing.
func (s *Shoot) apiServerPlaceholder() *appsv1.Deployment {
	labels := func() map[string]string {
		return map[string]string{v1beta1constants.LabelApp: v1beta1constants.LabelKubernetes, v1beta1constants.LabelRole: v1beta1constants.LabelAPIServer}
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: v1beta1constants.DeploymentNameKubeAPIServer, Labels: labels()},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels()},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels()},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "kube-apiserver", Image: "sandbox.test/placeholder"}}},
			},
		},
	}
}

// deployAPIServer writes the whole spec anew, as gardenlet does, and leaves in placeholder what the webhooks made of it.
func (s *Shoot) deployAPIServer(ctx context.Context, placeholder *appsv1.Deployment, replicas int32) error {
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, s.seed.Client, placeholder, func() error {
		placeholder.Spec = s.apiServerPlaceholder().Spec
		placeholder.Spec.Replicas = &replicas
		return nil
	})
	return err
}

// apiServerFlags returns what the webhooks have added, with the mounted secrets as files on this host.
func (s *Shoot) apiServerFlags(ctx context.Context, pod corev1.PodSpec) ([]string, error) {
	container := pod.Containers[0]
	if len(container.Args) == 0 {
		return nil, nil
	}
	policy := filepath.Join(s.dir, "shoot-audit-policy.yaml")
	flags := append(slices.Clone(container.Args), "--audit-policy-file="+policy)
	files := map[string][]byte{policy: []byte(s.manifests.AuditPolicy())}
	for _, mount := range container.VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })]
		secret := &corev1.Secret{}
		if err := s.seed.Client.Get(ctx, s.key(volume.Secret.SecretName), secret); err != nil {
			return nil, err
		}
		for key, content := range secret.Data {
			files[filepath.Join(s.dir, mount.Name, key)] = content
		}
		for i := range flags {
			flags[i] = strings.Replace(flags[i], "="+mount.MountPath, "="+filepath.Join(s.dir, mount.Name), 1)
		}
	}
	for path, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return nil, err
		}
	}
	return flags, nil
}
