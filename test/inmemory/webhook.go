package inmemory

import (
	"context"
	"encoding/json"
	"errors"

	jsonpatch "github.com/evanphx/json-patch/v5"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
)

type objectPointer[T any] interface {
	*T
	client.Object
}

// Request returns the admission request for an update, or for a creation if old is nil.
func Request[T any, P objectPointer[T]](object, old P) admission.Request {
	GinkgoHelper()
	kind, err := apiutil.GVKForObject(object, scheme.New())
	Expect(err).NotTo(HaveOccurred())
	encode := func(o P) []byte {
		o.GetObjectKind().SetGroupVersionKind(kind)
		raw, err := json.Marshal(o)
		Expect(err).NotTo(HaveOccurred())
		return raw
	}
	request := admissionv1.AdmissionRequest{Kind: metav1.GroupVersionKind(kind), Operation: admissionv1.Create}
	request.Object.Raw = encode(object)
	if old != nil {
		request.Operation, request.OldObject.Raw = admissionv1.Update, encode(old)
	}
	return admission.Request{AdmissionRequest: request}
}

// Admit calls a mutating webhook as an API server does, and returns the patched object or the refusal. It also expects
// that the webhook leaves its own result unchanged. old is nil for a creation.
func Admit[T any, P objectPointer[T]](ctx context.Context, webhook *extensionswebhook.Webhook, object, old P) (P, error) {
	GinkgoHelper()
	request := Request(object, old)
	response := webhook.Webhook.Handle(ctx, request)
	if !response.Allowed {
		return nil, errors.New(response.Result.Message)
	}
	raw := request.Object.Raw
	if len(response.Patch) > 0 {
		patch, err := jsonpatch.DecodePatch(response.Patch)
		Expect(err).NotTo(HaveOccurred())
		raw, err = patch.Apply(raw)
		Expect(err).NotTo(HaveOccurred())
	}
	mutated := P(new(T))
	Expect(json.Unmarshal(raw, mutated)).To(Succeed())
	Expect(webhook.Webhook.Handle(ctx, Request(mutated, mutated))).To(And(HaveField("Allowed", true), HaveField("Patches", BeEmpty())),
		"mutating twice must equal mutating once")
	return mutated, nil
}
