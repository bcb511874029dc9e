package pods

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// PodAddress returns the loopback address behind a named port of a Pod.
func (k *Kubelet) PodAddress(pod client.ObjectKey, port string) (string, error) {
	r, err := k.runnerOf(pod)
	if err != nil {
		return "", err
	}
	for _, c := range r.containers {
		if address, ok := c.address(intstr.FromString(port)); ok {
			return address, nil
		}
	}
	return "", fmt.Errorf("no process of pod %s serves port %s", pod, port)
}

// Crash kills a Pod's processes and keeps them down, as the loss of its node would. The Pod stays, unready.
func (k *Kubelet) Crash(pod client.ObjectKey) error {
	r, err := k.runnerOf(pod)
	if err == nil {
		r.crashed.Store(true)
	}
	return err
}

// Kill kills a Pod's processes, which then start again.
func (k *Kubelet) Kill(pod client.ObjectKey) error {
	r, err := k.runnerOf(pod)
	if err == nil {
		r.killed.Store(true)
	}
	return err
}

func (k *Kubelet) runnerOf(pod client.ObjectKey) (*runner, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, r := range k.runners {
		if client.ObjectKeyFromObject(r.Pod) == pod {
			return r, nil
		}
	}
	return nil, fmt.Errorf("pod %s does not run", pod)
}

// CheckServing says why Services do not lead to a Pod, if they do not. Unlike the Pod's status, it knows of a Kill at once.
func (k *Kubelet) CheckServing(pod client.ObjectKey) error {
	r, err := k.runnerOf(pod)
	if err == nil && (r.killed.Load() || !r.serving.Load()) {
		return fmt.Errorf("pod %s is not ready", pod)
	}
	return err
}
