package pods

import (
	"context"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Expose gives a Pod an IP, and leads the API server's proxy from one port of it to a loopback address. The proxy
// refuses a Pod whose own IP is on loopback. Nothing ever connects to the made-up one.
func (k *Kubelet) Expose(ctx context.Context, pod *corev1.Pod, containerPort int32, address string) error {
	k.mutex.Lock()
	ip := fmt.Sprint("203.0.113.", len(k.exposed)+1)
	k.exposed[net.JoinHostPort(ip, strconv.Itoa(int(containerPort)))] = address
	cluster := k.cluster
	k.mutex.Unlock()

	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.PodIP, pod.Status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
	return cluster.Client.Status().Patch(ctx, pod, patch)
}
