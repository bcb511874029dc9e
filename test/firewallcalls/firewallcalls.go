// Package firewallcalls makes the calls of firewall-controller in a shoot, as its source has them from v2.0 to v2.5. The
// program itself needs a firewall's kernel and services.
package firewallcalls

import (
	"context"
	"fmt"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	firewallv1 "github.com/metal-stack/firewall-controller/v2/api/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// FillCaches lists and watches, in all namespaces, each kind that firewall-controller caches. The program exits if one is refused.
func FillCaches(ctx context.Context, shoot client.WithWatch) error {
	for _, kind := range []schema.GroupVersionKind{
		corev1.SchemeGroupVersion.WithKind("PodList"), corev1.SchemeGroupVersion.WithKind("SecretList"),
		corev1.SchemeGroupVersion.WithKind("ServiceList"), corev1.SchemeGroupVersion.WithKind("ConfigMapList"),
		firewallv1.GroupVersion.WithKind("ClusterwideNetworkPolicyList"), firewallv2.GroupVersion.WithKind("FirewallMonitorList"),
	} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind)
		if err := shoot.List(ctx, list, client.Limit(1)); err != nil {
			return err
		}
		watcher, err := shoot.Watch(ctx, list)
		if err != nil {
			return err
		}
		watcher.Stop()
	}
	return nil
}

// ExposeExporters creates or updates a headless Service for each of the firewall's exporters, with the firewall as its endpoint.
func ExposeExporters(ctx context.Context, shoot client.Client, firewallIP string) error {
	for name, port := range map[string]int32{"node-exporter": 9100, "nftables-exporter": 9630} {
		meta := metav1.ObjectMeta{Namespace: firewallv2.FirewallShootNamespace, Name: name}
		service := &corev1.Service{ObjectMeta: meta}
		if _, err := controllerutil.CreateOrUpdate(ctx, shoot, service, func() error {
			service.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: port}}}
			return nil
		}); err != nil {
			return fmt.Errorf("exposing %s: %w", name, err)
		}
		endpoints := &corev1.Endpoints{ObjectMeta: meta} //nolint:staticcheck // firewall-controller writes these.
		if _, err := controllerutil.CreateOrUpdate(ctx, shoot, endpoints, func() error {
			endpoints.Subsets = []corev1.EndpointSubset{{ //nolint:staticcheck // As above.
				Addresses: []corev1.EndpointAddress{{IP: firewallIP}}, Ports: []corev1.EndpointPort{{Port: port}},
			}}
			return nil
		}); err != nil {
			return fmt.Errorf("exposing %s: %w", name, err)
		}
	}
	return nil
}
