// Package kube reads and changes Kubernetes objects for a spec, which fails on an error. It works with any client, and
// starts no program.
package kube

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Read returns an object that must exist.
func Read[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string) P {
	GinkgoHelper()
	object := P(new(T))
	Expect(reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)).To(Succeed())
	return object
}

// MergePatch is a JSON merge patch.
func MergePatch(json string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(json)) }

// Merge applies a JSON merge patch.
func Merge(ctx context.Context, c client.Writer, object client.Object, json string) {
	GinkgoHelper()
	Expect(c.Patch(ctx, object, MergePatch(json))).To(Succeed())
}

// SetStatus merges JSON into an object's status.
func SetStatus(ctx context.Context, c client.StatusClient, object client.Object, status string) {
	GinkgoHelper()
	Expect(c.Status().Patch(ctx, object, MergePatch(`{"status": `+status+`}`))).To(Succeed())
}

// Remove deletes an object in spite of its finalizers. The object may be gone already.
func Remove(ctx context.Context, c client.Writer, object client.Object) {
	GinkgoHelper()
	Expect(client.IgnoreNotFound(c.Patch(ctx, object, MergePatch(`{"metadata": {"finalizers": null}}`)))).To(Succeed())
	Expect(client.IgnoreNotFound(c.Delete(ctx, object))).To(Succeed())
}
