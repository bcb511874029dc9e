package pods

import (
	"context"
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

var variableReference = regexp.MustCompile(`\$\$|\$\([^)]+\)`)

// environment returns a container's variables.
func (s *sources) environment(ctx context.Context, container corev1.Container) (map[string]string, error) {
	env := map[string]string{}
	for _, from := range container.EnvFrom {
		var data map[string][]byte
		var err error
		if from.SecretRef != nil {
			data, err = s.secret(ctx, from.SecretRef.Name, nil, from.SecretRef.Optional)
		} else if from.ConfigMapRef != nil {
			data, err = s.configMap(ctx, from.ConfigMapRef.Name, nil, from.ConfigMapRef.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = string(value)
		}
	}

	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = expand(variable.Value, env)
			continue
		}
		data, err := s.variable(ctx, variable.Name, variable.ValueFrom)
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", variable.Name, err)
		}
		if value, ok := data[variable.Name]; ok {
			env[variable.Name] = string(value)
		}
	}
	return env, nil
}

// variable returns the value under the given name, or nothing if an optional source lacks it.
func (s *sources) variable(ctx context.Context, name string, from *corev1.EnvVarSource) (map[string][]byte, error) {
	switch {
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		return s.secret(ctx, ref.Name, []corev1.KeyToPath{{Key: ref.Key, Path: name}}, ref.Optional)
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		return s.configMap(ctx, ref.Name, []corev1.KeyToPath{{Key: ref.Key, Path: name}}, ref.Optional)
	default:
		return s.downwardAPI([]corev1.DownwardAPIVolumeFile{{Path: name, FieldRef: from.FieldRef}})
	}
}

// expand replaces $(NAME) as Kubernetes does: an unknown name stays, and $$ is one dollar sign.
func expand(text string, env map[string]string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		if value, ok := env[reference[2:len(reference)-1]]; ok {
			return value
		}
		return reference
	})
}
