package healthcheck

import (
	"context"
	"time"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// collectTimeout keeps a cache that has not synced from failing the whole scrape.
const collectTimeout = 5 * time.Second

// gauges evaluate the objects in the cache at every scrape. They remember nothing, so no series outlives its shoot.
type gauges struct {
	checker

	log                    logr.Logger
	firewallDesc, heldDesc *prometheus.Desc
}

func newGauges(c checker, log logr.Logger) *gauges {
	// Prometheus sets the label "namespace" to that of the provider's pod.
	const shoot = "shoot_namespace"
	return &gauges{
		checker:      c,
		log:          log.WithName("gauges"),
		firewallDesc: prometheus.NewDesc("provider_metal_firewall_healthy", "1 while a firewall serves the shoot, otherwise 0.", []string{shoot}, nil),
		heldDesc:     prometheus.NewDesc("provider_metal_held_nodes", "Nodes with local volumes that wait for consent to be wiped.", []string{shoot}, nil),
	}
}

func (g *gauges) Describe(descs chan<- *prometheus.Desc) {
	descs <- g.firewallDesc
	descs <- g.heldDesc
}

// Collect leaves out what it cannot read. An invalid metric would fail the whole scrape.
func (g *gauges) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()

	workers := &extensionsv1alpha1.WorkerList{}
	if err := g.seed.List(ctx, workers); err != nil {
		g.log.Error(err, "Could not list the Workers")
		return
	}
	seen := map[string]bool{}
	for _, w := range workers.Items {
		if !hasFirewall(&w) || seen[w.Namespace] {
			continue
		}
		seen[w.Namespace] = true
		if holds, err := g.heldNodes(ctx, w.Namespace); err != nil {
			g.log.Error(err, "Could not count the held nodes", "namespace", w.Namespace)
		} else {
			samples <- prometheus.MustNewConstMetric(g.heldDesc, prometheus.GaugeValue, float64(len(holds)), w.Namespace)
		}
		switch verdict, err := g.evaluate(ctx, w.Namespace); {
		case err != nil:
			g.log.Error(err, "Could not evaluate the firewall", "namespace", w.Namespace)
		case verdict == nil:
		case verdict.Status == gardencorev1beta1.ConditionFalse:
			samples <- prometheus.MustNewConstMetric(g.firewallDesc, prometheus.GaugeValue, 0, w.Namespace)
		default:
			samples <- prometheus.MustNewConstMetric(g.firewallDesc, prometheus.GaugeValue, 1, w.Namespace)
		}
	}
}

// hasFirewall is true from the end of a Worker's creation to the start of its deletion.
func hasFirewall(w *extensionsv1alpha1.Worker) bool {
	last := w.Status.LastOperation
	created := last != nil && (last.Type != gardencorev1beta1.LastOperationTypeCreate || last.State == gardencorev1beta1.LastOperationStateSucceeded)
	return w.Spec.Type == metalv1alpha1.ProviderType && created && w.DeletionTimestamp == nil
}

// evaluate has no verdict on a shoot that is hibernated or waking up, since the firewall cannot reach its API server.
func (g *gauges) evaluate(ctx context.Context, namespace string) (*result, error) {
	s, err := extensionscontroller.GetShoot(ctx, g.seed, namespace)
	if err != nil || s == nil || shoot.PhaseOf(s).IsHibernatedOrWaking() {
		return nil, client.IgnoreNotFound(err)
	}
	return g.checkFirewall(ctx, namespace)
}
