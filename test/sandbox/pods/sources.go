package pods

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
)

// sources reads what a Pod's volumes and variables refer to. Its methods return contents by file or variable name.
type sources struct {
	pod    *corev1.Pod
	reader client.Reader
	client client.Client
	// tokens holds the ServiceAccount tokens by audience.
	tokens map[string]token
}

type token struct {
	value   string
	renewAt time.Time
}

func (s *sources) secret(ctx context.Context, name string, items []corev1.KeyToPath, optional *bool) (map[string][]byte, error) {
	secret := &corev1.Secret{}
	if err := s.get(ctx, name, secret, optional); err != nil {
		return nil, err
	}
	return pick("Secret "+name, secret.Data, items, optional)
}

func (s *sources) configMap(ctx context.Context, name string, items []corev1.KeyToPath, optional *bool) (map[string][]byte, error) {
	configMap := &corev1.ConfigMap{}
	if err := s.get(ctx, name, configMap, optional); err != nil {
		return nil, err
	}
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return pick("ConfigMap "+name, data, items, optional)
}

func (s *sources) get(ctx context.Context, name string, into client.Object, optional *bool) error {
	err := s.reader.Get(ctx, client.ObjectKey{Namespace: s.pod.Namespace, Name: name}, into)
	if apierrors.IsNotFound(err) && ptr.Deref(optional, false) {
		return nil
	}
	return err
}

// pick returns the listed keys under their new names, or all keys if none is listed.
func pick(source string, data map[string][]byte, items []corev1.KeyToPath, optional *bool) (map[string][]byte, error) {
	if len(items) == 0 {
		return data, nil
	}
	picked := map[string][]byte{}
	for _, item := range items {
		if value, ok := data[item.Key]; ok {
			picked[item.Path] = value
		} else if !ptr.Deref(optional, false) {
			return nil, fmt.Errorf("%s has no key %q", source, item.Key)
		}
	}
	return picked, nil
}

func (s *sources) downwardAPI(items []corev1.DownwardAPIVolumeFile) (map[string][]byte, error) {
	fields := map[string]string{
		"metadata.name":           s.pod.Name,
		"metadata.namespace":      s.pod.Namespace,
		"metadata.uid":            string(s.pod.UID),
		"spec.nodeName":           nodeName,
		"spec.serviceAccountName": s.pod.Spec.ServiceAccountName,
		"status.hostIP":           process.Loopback,
		"status.podIP":            process.Loopback,
	}
	data := map[string][]byte{}
	for _, item := range items {
		if item.FieldRef == nil {
			return nil, errors.New("the sandbox provides only fieldRef of the downward API")
		}
		value, ok := fields[item.FieldRef.FieldPath]
		if !ok {
			return nil, fmt.Errorf("the sandbox does not provide the field %s", item.FieldRef.FieldPath)
		}
		data[item.Path] = []byte(value)
	}
	return data, nil
}

func (s *sources) serviceAccountToken(ctx context.Context, projection *corev1.ServiceAccountTokenProjection) (map[string][]byte, error) {
	if time.Now().After(s.tokens[projection.Audience].renewAt) {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: projection.ExpirationSeconds}}
		if projection.Audience != "" {
			request.Spec.Audiences = []string{projection.Audience}
		}
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.pod.Namespace, Name: s.pod.Spec.ServiceAccountName}}
		if err := s.client.SubResource("token").Create(ctx, account, request); err != nil {
			return nil, err
		}
		s.tokens[projection.Audience] = token{
			value:   request.Status.Token,
			renewAt: time.Now().Add(time.Until(request.Status.ExpirationTimestamp.Time) / 2),
		}
	}
	return map[string][]byte{projection.Path: []byte(s.tokens[projection.Audience].value)}, nil
}
