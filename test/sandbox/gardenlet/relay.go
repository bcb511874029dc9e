package gardenlet

import (
	"context"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/firewallmetrics"
)

// SetFirewallExporters restarts the relay of the firewalls' metrics, which then reaches their exporters through the HTTP
// proxy on loopback that has this URL. Without a URL, as at first, the relay has nothing to read and does not run.
func (s *Shoot) SetFirewallExporters(ctx context.Context, proxyURL string) error {
	s.mutex.Lock()
	s.exporters = proxyURL
	s.mutex.Unlock()
	return s.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(firewallv2.FirewallShootNamespace),
		client.MatchingLabels{v1beta1constants.LabelApp: firewallmetrics.CommandName})
}

func (s *Shoot) firewallExporters() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.exporters
}

func (s *Shoot) isIdleRelay(pod *corev1.Pod) bool {
	return pod.Labels[v1beta1constants.LabelApp] == firewallmetrics.CommandName && s.firewallExporters() == ""
}
