package pods

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type hostService struct {
	address string
	up      bool
}

// AddHostService tells the cluster's containers that a Service's name stands for a process outside any Pod, such as a
// shoot's API server. The returned function marks it as down.
//
// The address stays known. A program that starts during an outage would otherwise keep the name, and ask DNS for it.
func (k *Kubelet) AddHostService(service client.ObjectKey, address string) (markDown func()) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.hostServices[service] = hostService{address: address, up: true}
	return func() {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		k.hostServices[service] = hostService{address: address}
	}
}

func (k *Kubelet) hostService(service client.ObjectKey) hostService {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.hostServices[service]
}

// Resolve returns the loopback address behind a Service's port, given with the Service's cluster IP or DNS name. It
// follows the selector and the target port to a ready Pod, as kube-proxy would. It also knows the addresses from Expose.
func (k *Kubelet) Resolve(ctx context.Context, hostPort string) (string, error) {
	k.mutex.Lock()
	cluster, exposed := k.cluster, k.exposed[hostPort]
	k.mutex.Unlock()
	if exposed != "" {
		return exposed, nil
	}
	if cluster == nil {
		return "", errors.New("no pods run yet")
	}

	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return "", err
	}
	services := &corev1.ServiceList{}
	if err := cluster.Cache.List(ctx, services); err != nil {
		return "", err
	}
	i := slices.IndexFunc(services.Items, func(service corev1.Service) bool {
		return service.Spec.ClusterIP == host || client.ObjectKeyFromObject(&service) == serviceKey(host)
	})
	if i < 0 {
		return "", fmt.Errorf("%s is no Service in the sandbox", host)
	}
	service := &services.Items[i]

	j := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return strconv.Itoa(int(p.Port)) == port })
	if j >= 0 && len(service.Spec.Selector) > 0 {
		if address, ok := k.endpoint(service, service.Spec.Ports[j].TargetPort); ok {
			return address, nil
		}
	}
	return "", fmt.Errorf("no ready process serves port %s of Service %s", port, client.ObjectKeyFromObject(service))
}

func (k *Kubelet) endpoint(service *corev1.Service, targetPort intstr.IntOrString) (string, bool) {
	selector := labels.SelectorFromSet(service.Spec.Selector)

	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, r := range k.runners {
		if !r.serving.Load() || r.Namespace != service.Namespace || !selector.Matches(labels.Set(r.Labels)) {
			continue
		}
		for _, c := range r.containers {
			if address, ok := c.address(targetPort); ok {
				return address, true
			}
		}
	}
	return "", false
}
