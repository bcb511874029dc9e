package protection_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/inmemory"
)

// nodeInformer only keeps its handler, so that the test sends the events.
type nodeInformer struct {
	cache.Informer
	handler toolscache.ResourceEventHandler
}

func (i *nodeInformer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	i.handler = handler
	return nil, nil
}

type informers struct {
	cache.Informers
	nodes *nodeInformer
}

func (i informers) GetInformer(_ context.Context, kind client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	if _, isNode := kind.(*corev1.Node); isNode {
		return i.nodes, nil
	}
	return &nodeInformer{}, nil
}

// This is no Ginkgo spec, because synctest's clock needs a testing.T.
func TestPassesOfTheGuard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, empty, watched := NewWithT(t), inmemory.Client(), informers{nodes: &nodeInformer{}}
		var passes atomic.Int32
		counting := interceptor.NewClient(empty.(client.WithWatch), interceptor.Funcs{
			List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, _ ...client.ListOption) error {
				if _, isVolumes := list.(*corev1.PersistentVolumeList); isVolumes {
					passes.Add(1)
				}
				return nil
			},
		})
		clients := protection.Clients{Live: counting, Cache: counting}
		go protection.Guard{Namespace: namespace, Seed: clients, Shoot: clients}.Run(t.Context(), watched, watched)
		synctest.Wait()

		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady}}}}
		cached := func() any {
			trimmed, err := protection.Trim(node.DeepCopy())
			g.Expect(err).NotTo(HaveOccurred())
			return trimmed
		}
		passesAfter := func(wait time.Duration, change func()) int32 {
			before := cached()
			change()
			node.ResourceVersion += "1"
			watched.nodes.handler.OnUpdate(before, cached())
			time.Sleep(wait)
			return passes.Swap(0)
		}
		heartbeat := func() { node.Status.Conditions[0].LastHeartbeatTime = metav1.Now() }

		g.Expect(passesAfter(time.Second, heartbeat)).To(BeZero(), "after a heartbeat")
		g.Expect(passesAfter(time.Second, func() { node.Annotations = map[string]string{allowWipe: "true"} })).To(BeEquivalentTo(1), "after a consent")
		g.Expect(passesAfter(time.Second, func() { node.Annotations = nil })).To(BeEquivalentTo(1), "after its withdrawal")
		g.Expect(passesAfter(5*time.Minute, heartbeat)).To(BeEquivalentTo(5), "in five quiet minutes")
	})
}
