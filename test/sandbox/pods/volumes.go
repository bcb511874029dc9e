package pods

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	corev1 "k8s.io/api/core/v1"
)

// mountVolumes brings the files below the container's root up to date with their sources.
func (c *container) mountVolumes(ctx context.Context) error {
	for _, mount := range c.spec.VolumeMounts {
		files, err := c.sources.files(ctx, mount.Name)
		if err != nil {
			return err
		}
		target := filepath.Join(c.root, mount.MountPath)
		if content, ok := files[mount.SubPath]; ok {
			target, files = filepath.Dir(target), map[string][]byte{filepath.Base(target): content}
		}
		if err := os.MkdirAll(target, 0o700); err != nil {
			return err
		}
		for name, content := range files {
			if name == secretsutils.DataKeyKubeconfig {
				if content, err = (&Launch{container: c}).hostKubeconfig(content); err != nil {
					return fmt.Errorf("kubeconfig in volume %s: %w", mount.Name, err)
				}
			}
			if err := replaceFile(filepath.Join(target, name), content); err != nil {
				return err
			}
		}
	}
	return nil
}

// files returns the contents of one of the Pod's volumes. A kind of volume that has no source in the API is empty.
func (s *sources) files(ctx context.Context, volumeName string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, volume := range s.pod.Spec.Volumes {
		if volume.Name != volumeName {
			continue
		}
		for _, projection := range projections(volume) {
			projected, err := s.project(ctx, projection)
			if err != nil {
				return nil, fmt.Errorf("volume %s: %w", volumeName, err)
			}
			maps.Copy(files, projected)
		}
	}
	return files, nil
}

// projections describes any volume as a projected one.
func projections(volume corev1.Volume) []corev1.VolumeProjection {
	switch {
	case volume.Projected != nil:
		return volume.Projected.Sources
	case volume.Secret != nil:
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: volume.Secret.SecretName},
			Items:                volume.Secret.Items,
			Optional:             volume.Secret.Optional,
		}}}
	case volume.ConfigMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: volume.ConfigMap.LocalObjectReference,
			Items:                volume.ConfigMap.Items,
			Optional:             volume.ConfigMap.Optional,
		}}}
	case volume.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: volume.DownwardAPI.Items}}}
	default:
		return nil
	}
}

func (s *sources) project(ctx context.Context, from corev1.VolumeProjection) (map[string][]byte, error) {
	switch {
	case from.Secret != nil:
		return s.secret(ctx, from.Secret.Name, from.Secret.Items, from.Secret.Optional)
	case from.ConfigMap != nil:
		return s.configMap(ctx, from.ConfigMap.Name, from.ConfigMap.Items, from.ConfigMap.Optional)
	case from.DownwardAPI != nil:
		return s.downwardAPI(from.DownwardAPI.Items)
	case from.ServiceAccountToken != nil:
		return s.serviceAccountToken(ctx, from.ServiceAccountToken)
	default:
		return nil, errors.New("the sandbox does not provide this kind of projection")
	}
}

// replaceFile swaps a changed file in one step, so that a running program never reads half of it.
func replaceFile(path string, content []byte) error {
	if current, err := os.ReadFile(path); err == nil && bytes.Equal(current, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	next := path + ".next"
	if err := os.WriteFile(next, content, 0o600); err != nil {
		return err
	}
	return os.Rename(next, path)
}
