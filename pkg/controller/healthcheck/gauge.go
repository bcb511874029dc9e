package healthcheck

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

// collectTimeout keeps a cache that has not synced from failing the whole scrape.
const collectTimeout = 5 * time.Second

var (
	firewallHealthy     = newGauge("firewall_healthy", "1 while a firewall serves the shoot, otherwise 0.")
	firewallAccessLost  = newGauge("firewall_access_lost", "1 while a running firewall has lost its access to the seed.")
	heldNodes           = newGauge("held_nodes", "Nodes with local volumes that wait for consent to be wiped.")
	keptServers         = newGauge("kept_servers", "Servers of the shoot without a Machine that orphan collection has left allocated.")
	auditFailing        = newGauge("audit_failing", "1 while the health check finds that audit events do not reach an output.")
	migrating           = newGauge("migrating", "1 while one of the provider's steps of a control plane migration has not ended.")
	credentialsRejected = newGauge("credentials_rejected", "1 while an object's last error is that metal-api has rejected the credentials.", "installation")
	stuckDeletions      = newGauge("stuck_deletions", "Objects whose deletion is overdue.", "installation")
	rolls               = newGauge("rolls", "Pools or firewalls that are being rolled.", "installation", "kind")
	stuckRolls          = newGauge("stuck_rolls", "Rolls whose next step is overdue.", "installation", "kind")
	usedServers         = newGauge("servers", "Servers that the shoot's Machines and Firewalls have.", "installation", "partition", "size")
	wantedServers       = newGauge("wanted_servers", "Replicas of the shoot's pools and of its firewall.", "installation", "partition", "size")
	missingServers      = newGauge("missing_servers", "Machines and Firewalls that wait for a free server, while their shoot neither frees nor gets one.", "installation", "partition", "size")
)

// newGauge describes a gauge of each shoot. Prometheus sets the label "namespace" to that of the provider's pod.
func newGauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("provider_metal_"+name, help, append([]string{"shoot_namespace"}, labels...), nil)
}

// gauges evaluate the objects in the cache at every scrape. All that they report is stored in the seed, so a new leader reports
// the same, a fault stays visible when nothing retries any more, and no series outlives its shoot.
type gauges struct {
	cache          client.Reader
	wipeProtection configv1alpha1.WipeProtection
	clock          clock.PassiveClock
	log            logr.Logger

	mutex sync.Mutex
	// clusters are those of the last scrape, by namespace. Decoding them costs more than all else.
	clusters map[string]decodedCluster
}

func newGauges(cache client.Reader, wipeProtection configv1alpha1.WipeProtection, clock clock.PassiveClock, log logr.Logger) *gauges {
	return &gauges{cache: cache, wipeProtection: wipeProtection, clock: clock, log: log.WithName("gauges")}
}

func (g *gauges) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		firewallHealthy, firewallAccessLost, heldNodes, keptServers, auditFailing, migrating, credentialsRejected,
		stuckDeletions, rolls, stuckRolls, usedServers, wantedServers, missingServers,
	} {
		descs <- desc
	}
}

// Collect leaves out what it cannot read. An invalid metric would fail the whole scrape.
func (g *gauges) Collect(samples chan<- prometheus.Metric) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()

	resources, err := listResources(ctx, g.cache)
	if err != nil {
		g.log.Error(err, "Could not list the shoots")
		return
	}
	clusters := map[string]decodedCluster{}
	for namespace := range resources {
		s, err := g.readSnapshot(ctx, namespace, resources[namespace])
		if err != nil {
			g.log.Error(err, "Could not read the shoot's objects", "namespace", namespace)
			// All other shoots would log the same timeout.
			if ctx.Err() != nil {
				return
			}
			continue
		}
		clusters[namespace] = s.decodedCluster
		s.report(func(desc *prometheus.Desc, value int, labels ...string) {
			samples <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), append([]string{namespace}, labels...)...)
		})
	}
	g.clusters = clusters
}

// report gives a healthy shoot zeros, so that a dashboard can tell it from a missing one.
func (s *snapshot) report(set func(desc *prometheus.Desc, value int, labels ...string)) {
	if s.isServing() {
		isHealthy := s.firewallIsHealthy()
		set(firewallHealthy, oneIf(isHealthy))
		set(firewallAccessLost, oneIf(!isHealthy && s.firewallHasLostAccess()))
	}
	set(heldNodes, len(s.holds))
	set(keptServers, s.keptServers())
	set(auditFailing, oneIf(s.auditIsFailing()))
	set(migrating, oneIf(slices.ContainsFunc(s.resources, s.awaitsMigration)))
	set(credentialsRejected, oneIf(s.credentialsAreRejected()), s.installation)
	set(stuckDeletions, s.stuckDeletions(), s.installation)
	for kind, count := range map[string]rollCount{"pool": s.poolRolls(), "firewall": s.firewallRolls()} {
		set(rolls, count.underWay, s.installation, kind)
		set(stuckRolls, count.stuck, s.installation, kind)
	}
	for size, count := range s.serversBySize() {
		set(usedServers, count.used, s.installation, s.partition, size)
		set(wantedServers, count.wanted, s.installation, s.partition, size)
		set(missingServers, count.missing(), s.installation, s.partition, size)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
