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

// events returns "<reason>: <note>" for each time that the provider or the driver told of something on one kind of object.
func (s *testShoot) events(ctx context.Context, kind string) []string {
	GinkgoHelper()
	var told []string
	for _, event := range list(ctx, s.sandbox.Seed, &eventsv1.EventList{}, client.InNamespace(s.Namespace)).Items {
		if event.ReportingController != "provider-metal" || event.Regarding.Kind != kind {
			continue
		}
		times := 1
		if event.Series != nil {
			times = int(event.Series.Count)
		}
		told = append(told, slices.Repeat([]string{event.Reason + ": " + event.Note}, times)...)
	}
	return told
}

// expectEvents waits until these are all the events that there have been on one kind of object.
func (s *testShoot) expectEvents(ctx context.Context, kind string, wanted ...types.GomegaMatcher) {
	GinkgoHelper()
	Eventually(ctx, s.events).WithArguments(kind).Should(ConsistOf(wanted))
}

// watchEvents returns the events from now on, which a shoot's deletion would take along with its namespace.
func (s *testShoot) watchEvents(ctx context.Context) func() []string {
	GinkgoHelper()
	seed, err := client.NewWithWatch(s.sandbox.SeedConfig, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	now := list(ctx, seed, &eventsv1.EventList{}, client.InNamespace(s.Namespace)).ResourceVersion
	watcher, err := seed.Watch(ctx, &eventsv1.EventList{}, &client.ListOptions{Namespace: s.Namespace, Raw: &metav1.ListOptions{ResourceVersion: now}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(watcher.Stop)

	var told []string
	return func() []string {
		select {
		case change := <-watcher.ResultChan():
			if event, ok := change.Object.(*eventsv1.Event); ok && change.Type == watch.Added {
				told = append(told, event.Reason+": "+event.Note)
			}
		default:
		}
		return told
	}
}

func event(reason string, mentions ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HavePrefix(reason + ": ")}
	for _, mention := range mentions {
		matchers = append(matchers, ContainSubstring(mention))
	}
	return And(matchers...)
}
