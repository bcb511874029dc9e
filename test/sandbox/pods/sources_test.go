package pods

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

var _ = Describe("A container's environment", func() {
	var from *sources

	secretKey := func(secret, key string, optional bool) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key, Optional: &optional,
		}}
	}

	BeforeEach(func() {
		meta := metav1.ObjectMeta{Namespace: "shoot", Name: "credentials"}
		from = &sources{
			pod:    &corev1.Pod{ObjectMeta: meta},
			reader: fake.NewClientBuilder().WithObjects(&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"hmac": []byte("key")}}).Build(),
		}
	})

	It("resolves references as Kubernetes does", func(ctx SpecContext) {
		Expect(from.environment(ctx, corev1.Container{Env: []corev1.EnvVar{
			{Name: "HMAC", ValueFrom: secretKey("credentials", "hmac", false)},
			{Name: "TOKEN", ValueFrom: secretKey("credentials", "token", true)},
			{Name: "OTHER", ValueFrom: secretKey("absent", "token", true)},
			{Name: "NAMESPACE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}},
			{Name: "MIXED", Value: "$(NAMESPACE) $$(HMAC) $(UNKNOWN)"},
		}})).To(Equal(map[string]string{"HMAC": "key", "NAMESPACE": "shoot", "MIXED": "shoot $(HMAC) $(UNKNOWN)"}))
	})

	It("names a required key that is missing", func(ctx SpecContext) {
		_, err := from.environment(ctx, corev1.Container{Env: []corev1.EnvVar{{Name: "TOKEN", ValueFrom: secretKey("credentials", "token", false)}}})
		Expect(err).To(MatchError(`variable TOKEN: Secret credentials has no key "token"`))
	})
})
