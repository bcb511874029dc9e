package main

import (
	"context"
	"math"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// registerGauges serves the two gauges that the original defines in its package main, for a shoot's one FirewallDeployment.
func registerGauges(ctx context.Context, seed client.Reader) {
	gauge := func(name string, count func(firewallv2.FirewallDeploymentStatus) int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name}, func() float64 {
			deployments := &firewallv2.FirewallDeploymentList{}
			if err := seed.List(ctx, deployments); err != nil || len(deployments.Items) == 0 {
				return math.NaN()
			}
			return float64(count(deployments.Items[0].Status))
		})
	}
	metrics.Registry.MustRegister(
		gauge("firewall_deployment_ready_replicas", func(status firewallv2.FirewallDeploymentStatus) int { return status.ReadyReplicas }),
		gauge("firewall_deployment_target_replicas", func(status firewallv2.FirewallDeploymentStatus) int { return status.TargetReplicas }),
	)
}
