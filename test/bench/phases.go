package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// ForWebhookSync ends the names of those requests that keep the webhooks' certificates and configurations current.
const ForWebhookSync = ", for the webhooks"

// Phase is the cost of one pass over all shoots.
type Phase struct {
	// Time runs from the first request for work until the last shoot is done.
	Time, CPU              time.Duration
	MetalCalls, MetalBytes int
	// Seed counts the requests by verb and resource, without those for leases.
	Seed map[string]int
}

// Count sums up the requests to the seed with one of the verbs.
func (p Phase) Count(verbs ...string) (sum int) {
	for request, count := range p.Seed {
		if verb, _, _ := strings.Cut(request, " "); slices.Contains(verbs, verb) {
			sum += count
		}
	}
	return sum
}

// Reads counts the requests to the seed that change nothing.
func (p Phase) Reads() int { return p.Count("get", "list") }

// Writes counts the others, whether or not they change anything.
func (p Phase) Writes() int {
	return p.Count("create", "update", "patch", "delete", "deletecollection")
}

// extensionKind is a resource's name in URLs.
type extensionKind string

const (
	infrastructures extensionKind = "infrastructures"
	controlPlanes   extensionKind = "controlplanes"
	workers         extensionKind = "workers"
)

func (k extensionKind) newObject() extensionsv1alpha1.Object {
	switch k {
	case infrastructures:
		return &extensionsv1alpha1.Infrastructure{}
	case controlPlanes:
		return &extensionsv1alpha1.ControlPlane{}
	default:
		return &extensionsv1alpha1.Worker{}
	}
}

// statusWrites is what Gardener's reconciler writes for one pass, at its start and at its end.
func (k extensionKind) statusWrites(shoots int) map[string]int {
	return map[string]int{"patch " + string(k) + "/status": 2 * shoots}
}

func healthWrites(shoots int) map[string]int {
	return map[string]int{"update controlplanes/status": shoots, "update workers/status": shoots}
}

func (r *run) measureStart(ctx context.Context) (err error) {
	if _, r.audited, err = r.seed.AuditedRequestsFrom(r.audited); err != nil {
		return err
	}
	r.metal.ResetCalls()
	requests, started := map[string]int{}, time.Now()
	r.result.Start.Seed = requests
	if err := r.provider.start(ctx, r.seed, measuredConfiguration); err != nil {
		return err
	}
	r.result.Ready = time.Since(started)
	if err := r.awaitRequests(ctx, requests, healthWrites(r.Shoots)); err != nil {
		return err
	}
	r.result.Start.Time = time.Since(started)
	// Another build may have no client of its own for the webhooks.
	if r.Executable == "" {
		if err := r.awaitRequests(ctx, requests, map[string]int{"get managedresources" + ForWebhookSync: r.Shoots}); err != nil {
			return err
		}
	}
	// The first scrape fills the caches that only the gauges need.
	if _, err := get(ctx, "http://"+r.provider.metrics.Address()+"/metrics"); err != nil {
		return err
	}
	if r.result.Start.CPU, err = r.waitUntilQuiet(ctx, requests); err != nil {
		return err
	}
	r.countMetalCalls(&r.result.Start)
	return r.endWebhookSync(ctx)
}

// endWebhookSync unlabels the shoots' namespaces. The provider would otherwise sync their webhooks every five minutes,
// and add to the figures of other phases.
func (r *run) endWebhookSync(ctx context.Context) error {
	unlabel := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {%q: null}}}`, v1beta1constants.GardenRole))
	return forEach(ctx, r.shoots, func(ctx context.Context, namespace string) error {
		return r.seed.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, unlabel)
	})
}

func (r *run) measureReconcile(ctx context.Context) (err error) {
	r.result.Reconcile, err = r.measureReconciles(ctx, "reconcile", infrastructures, controlPlanes)
	return err
}

func (r *run) measureWorkers(ctx context.Context) (err error) {
	r.result.Worker, err = r.measureReconciles(ctx, "worker", workers)
	return err
}

func (r *run) measureReconciles(ctx context.Context, name string, kinds ...extensionKind) (Phase, error) {
	return r.measure(ctx, name, func(requests map[string]int) error {
		for _, kind := range kinds {
			if err := r.requestReconcile(ctx, kind, r.shoots); err != nil {
				return err
			}
		}
		for _, kind := range kinds {
			if err := cmp.Or(r.awaitRequests(ctx, requests, kind.statusWrites(r.Shoots)), r.waitForSuccess(ctx, kind, r.shoots)); err != nil {
				return err
			}
		}
		return nil
	})
}

// measureHealth touches each Cluster, which starts a run of both health controllers.
func (r *run) measureHealth(ctx context.Context) (err error) {
	if r.result.Health, err = r.measure(ctx, "health", func(requests map[string]int) error {
		if err := forEach(ctx, r.shoots, func(ctx context.Context, namespace string) error {
			return r.annotate(ctx, &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, "bench", "health")
		}); err != nil {
			return err
		}
		return r.awaitRequests(ctx, requests, healthWrites(r.Shoots))
	}); err != nil {
		return err
	}
	// A check that fails early would be cheap.
	return r.waitForEach(ctx, "the shoots to be healthy", []extensionKind{controlPlanes, workers}, r.shoots, func(object extensionsv1alpha1.Object) error {
		conditions := object.GetExtensionStatus().GetConditions()
		if len(conditions) == 0 || slices.ContainsFunc(conditions, func(c gardencorev1beta1.Condition) bool { return c.Status != gardencorev1beta1.ConditionTrue }) {
			return steps.Final(fmt.Errorf("it has the conditions %v", conditions))
		}
		return nil
	})
}

// measure takes all that the provider does from one quiet moment to the next.
func (r *run) measure(ctx context.Context, name string, work func(requests map[string]int) error) (Phase, error) {
	before, err := r.waitUntilQuiet(ctx, map[string]int{})
	if err != nil {
		return Phase{}, err
	}
	r.metal.ResetCalls()
	var profiling errgroup.Group
	working, done := context.WithCancel(ctx)
	if r.Profile {
		profiling.Go(func() error { return r.provider.profileCPU(ctx, working, name) })
	}
	phase, started := Phase{Seed: map[string]int{}}, time.Now()
	err = work(phase.Seed)
	phase.Time = time.Since(started)
	done()
	if err := cmp.Or(err, profiling.Wait()); err != nil {
		return phase, err
	}
	after, err := r.waitUntilQuiet(ctx, phase.Seed)
	phase.CPU = after - before
	r.countMetalCalls(&phase)
	return phase, err
}

func (r *run) countMetalCalls(phase *Phase) {
	for _, call := range r.metal.Calls() {
		phase.MetalCalls, phase.MetalBytes = phase.MetalCalls+1, phase.MetalBytes+len(call.RequestBody)+call.ResponseBytes
	}
}

// waitUntilQuiet returns the provider's CPU time once it has sent no request for a while.
func (r *run) waitUntilQuiet(ctx context.Context, requests map[string]int) (time.Duration, error) {
	const quietTime = time.Second
	last := time.Now()
	if err := steps.WaitFor(ctx, "the provider to be quiet", func(context.Context) error {
		count, err := r.readRequests(requests)
		if count > 0 {
			last = time.Now()
		}
		if err == nil && time.Since(last) < quietTime {
			return errors.New("it still sends requests")
		}
		return err
	}); err != nil {
		return 0, err
	}
	return r.provider.cpuTime()
}

func (r *run) awaitRequests(ctx context.Context, requests, wanted map[string]int) error {
	return steps.WaitFor(ctx, "the provider's requests", func(context.Context) error {
		if _, err := r.readRequests(requests); cmp.Or(err, r.provider.process.Err()) != nil {
			return steps.Final(cmp.Or(err, r.provider.process.Err()))
		}
		for request, count := range wanted {
			if requests[request] < count {
				return fmt.Errorf("%d of %d times %s", requests[request], count, request)
			}
		}
		return nil
	})
}

// readRequests adds the new ones to the counts.
func (r *run) readRequests(counts map[string]int) (added int, err error) {
	events, end, err := r.seed.AuditedRequestsFrom(r.audited)
	r.audited = end
	for _, event := range events {
		resource := "discovery"
		if event.ObjectRef != nil {
			resource = path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)
		}
		if strings.HasSuffix(event.UserAgent, "/webhook-sync") {
			resource += ForWebhookSync
		}
		switch {
		case event.Verb == "watch" && event.Stage == auditv1.StageResponseStarted:
			r.result.Watched = append(r.result.Watched, path.Join(resource, event.ObjectRef.Name))
		case event.Verb != "watch" && resource != "leases":
			counts[event.Verb+" "+resource]++
			added++
		}
	}
	return added, err
}

func (r *run) requestReconcile(ctx context.Context, kind extensionKind, namespaces []string) error {
	return forEach(ctx, namespaces, func(ctx context.Context, namespace string) error {
		object := kind.newObject()
		object.SetNamespace(namespace)
		object.SetName(shootName)
		return r.annotate(ctx, object, v1beta1constants.GardenerOperation, v1beta1constants.GardenerOperationReconcile)
	})
}

func (r *run) annotate(ctx context.Context, object client.Object, key, value string) error {
	return r.seed.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, key, value)))
}

func (r *run) waitForSuccess(ctx context.Context, kind extensionKind, namespaces []string) error {
	return r.waitForEach(ctx, "the "+string(kind)+" to succeed", []extensionKind{kind}, namespaces, func(object extensionsv1alpha1.Object) error {
		return health.CheckExtensionObject(object)
	})
}

func (r *run) waitForEach(ctx context.Context, what string, kinds []extensionKind, namespaces []string, check func(extensionsv1alpha1.Object) error) error {
	for _, namespace := range namespaces {
		for _, kind := range kinds {
			if err := steps.WaitFor(ctx, what, func(ctx context.Context) error {
				object := kind.newObject()
				if err := r.seed.Cache.Get(ctx, client.ObjectKey{Namespace: namespace, Name: shootName}, object); err != nil {
					return err
				}
				return check(object)
			}); err != nil {
				return fmt.Errorf("%s: %w", namespace, err)
			}
		}
	}
	return nil
}
