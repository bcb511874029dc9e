package pods

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// nodeName is where the Pods with real processes are bound. No such Node exists.
const nodeName = "sandbox"

// runner runs one Pod's containers, and reports its status.
type runner struct {
	wantedPod
	client     client.Client
	options    Options
	dir        string
	containers []*container

	bound    bool
	reported corev1.PodStatus
	// serving is whether Services lead to this Pod.
	serving atomic.Bool
	// crashed keeps the processes down. killed ends them once.
	crashed, killed atomic.Bool

	cancel context.CancelFunc
	done   chan struct{}
}

func newRunner(k *Kubelet, pod wantedPod, cancel context.CancelFunc) *runner {
	r := &runner{
		wantedPod: pod,
		client:    k.cluster.Client,
		options:   k.options,
		dir:       filepath.Join(k.options.Dir, pod.Namespace, pod.Name),
		bound:     pod.Spec.NodeName != "",
		cancel:    cancel,
		done:      make(chan struct{}),
	}
	if k.options.IsLeftOut != nil && k.options.IsLeftOut(pod.Pod) {
		return r
	}
	if k.options.TrustStandIns && !slices.ContainsFunc(pod.Spec.Containers, func(spec corev1.Container) bool { return k.options.ProgramFor(spec.Image) != nil }) {
		return r
	}
	sources := &sources{pod: pod.Pod, reader: k.cluster.Cache, client: k.cluster.Client, tokens: map[string]token{}}
	for _, spec := range pod.Spec.Containers {
		r.containers = append(r.containers, &container{
			spec:    spec,
			program: k.options.ProgramFor(spec.Image),
			sources: sources,
			kubelet: k,
			root:    filepath.Join(r.dir, spec.Name),
			logFile: k.LogFile(pod.Namespace, spec.Name),
			ports:   map[int32]*process.Port{},
		})
	}
	return r
}

// LogFile returns the file that collects the output of a namespace's containers of that name, over all restarts.
func (k *Kubelet) LogFile(namespace, containerName string) string {
	return filepath.Join(k.options.LogDir, namespace, containerName+".log")
}

// run keeps the Pod running until ctx ends. The longer kubeletCtx serves for the last report.
func (r *runner) run(ctx, kubeletCtx context.Context) {
	defer close(r.done)
	log := r.options.Log.With("pod", client.ObjectKeyFromObject(r.Pod))
	steps.Loop(ctx, log, r.sync)
	r.serving.Store(false)

	var stopping sync.WaitGroup
	for _, c := range r.containers {
		stopping.Go(c.stop)
	}
	stopping.Wait()

	err := errors.Join(os.RemoveAll(r.dir), r.report(kubeletCtx, errors.New("stopped")))
	if err != nil && kubeletCtx.Err() == nil {
		log.Error("Could not finish", "error", err)
	}
}

func (r *runner) sync(ctx context.Context) error {
	if err := r.bind(ctx); err != nil {
		return err
	}
	if r.killed.Load() || r.crashed.Load() {
		r.serving.Store(false)
		r.killed.Store(false)
		for _, c := range r.containers {
			c.kill()
		}
		return r.report(ctx, errors.New("crashed"))
	}
	var problems []string
	for _, c := range r.containers {
		if err := c.sync(ctx); err != nil {
			problems = append(problems, fmt.Sprintf("container %s: %v", c.spec.Name, err))
		}
	}
	var problem error
	if len(problems) > 0 {
		problem = errors.New(strings.Join(problems, "; "))
	}
	r.serving.Store(problem == nil)
	return errors.Join(problem, r.report(ctx, problem))
}

// bind makes the API server keep a deleted Pod until its processes have ended.
func (r *runner) bind(ctx context.Context) error {
	if r.bound || !slices.ContainsFunc(r.containers, func(c *container) bool { return c.program != nil }) {
		return nil
	}
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: r.Name}, Target: corev1.ObjectReference{Name: nodeName}}
	if err := r.client.SubResource("binding").Create(ctx, r.DeepCopy(), binding); err != nil && !apierrors.IsConflict(err) {
		return err
	}
	r.bound = true
	return nil
}

// report writes the Pod's status if it has changed. A Pod without a problem is ready.
func (r *runner) report(ctx context.Context, problem error) error {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	if problem != nil {
		ready.Status, ready.Reason, ready.Message = corev1.ConditionFalse, "ContainersNotReady", problem.Error()
	}
	var statuses []corev1.ContainerStatus
	for _, c := range r.containers {
		statuses = append(statuses, corev1.ContainerStatus{Name: c.spec.Name, Image: c.spec.Image, Ready: c.ready, RestartCount: c.restarts})
	}
	status := corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{ready}, ContainerStatuses: statuses}
	if equality.Semantic.DeepEqual(status, r.reported) {
		return nil
	}

	base := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name}}
	pod := &corev1.Pod{ObjectMeta: base.ObjectMeta, Status: *status.DeepCopy()}
	// Backdated, so that a workload's minReadySeconds is no time spent waiting.
	pod.Status.Conditions[0].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Hour))
	if err := r.client.Status().Patch(ctx, pod, client.MergeFrom(base)); client.IgnoreNotFound(err) != nil {
		return err
	}
	r.reported = status
	return nil
}
