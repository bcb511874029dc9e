package e2e_test

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// events returns "<reason>: <note>" for each time that the provider or the driver recorded an event on one kind of object.
func (s *testShoot) events(ctx context.Context, kind string) []string {
	GinkgoHelper()
	var recorded []string
	for _, event := range list(ctx, s.sandbox.Seed, &eventsv1.EventList{}, client.InNamespace(s.Namespace)).Items {
		if event.ReportingController != "provider-metal" || event.Regarding.Kind != kind {
			continue
		}
		times := 1
		if event.Series != nil {
			times = int(event.Series.Count)
		}
		recorded = append(recorded, slices.Repeat([]string{event.Reason + ": " + event.Note}, times)...)
	}
	return recorded
}

// expectEvents waits until these are all the events that there have been on one kind of object.
func (s *testShoot) expectEvents(ctx context.Context, kind string, wanted ...types.GomegaMatcher) {
	GinkgoHelper()
	Eventually(ctx, s.events).WithArguments(kind).Should(ConsistOf(wanted))
}

// watchEvents collects the events from now on. They cannot be listed after a shoot's deletion, since its namespace is gone.
// The returned function takes in one more event with each call.
func (s *testShoot) watchEvents(ctx context.Context) func() []string {
	GinkgoHelper()
	seed, err := client.NewWithWatch(s.sandbox.SeedConfig, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	now := list(ctx, seed, &eventsv1.EventList{}, client.InNamespace(s.Namespace)).ResourceVersion
	watcher, err := seed.Watch(ctx, &eventsv1.EventList{}, &client.ListOptions{Namespace: s.Namespace, Raw: &metav1.ListOptions{ResourceVersion: now}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(watcher.Stop)

	var recorded []string
	return func() []string {
		select {
		case change := <-watcher.ResultChan():
			if event, ok := change.Object.(*eventsv1.Event); ok && change.Type == watch.Added {
				recorded = append(recorded, event.Reason+": "+event.Note)
			}
		default:
		}
		return recorded
	}
}

func event(reason string, mentions ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HavePrefix(reason + ": ")}
	for _, mention := range mentions {
		matchers = append(matchers, ContainSubstring(mention))
	}
	return And(matchers...)
}
