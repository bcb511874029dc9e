package firewallmetrics

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

const (
	// EndpointsName names the Endpoints in which firewall-controller publishes its firewall's address.
	EndpointsName = "node-exporter"
	// MaxFirewalls allows for the highest number of replicas, during a roll.
	MaxFirewalls = 2 * firewallv2.FirewallMaxReplicas

	// memory outlasts three rounds of firewall-controller, which publishes its address every three minutes.
	memory = 10 * time.Minute
)

// Firewalls knows the addresses of a shoot's firewalls. Each firewall overwrites the Endpoints with its own address
// alone, so the addresses that were there a short while ago count too.
type Firewalls struct {
	nodeNetwork netip.Prefix

	mutex   sync.Mutex
	current netip.Addr
	// replaced holds when each earlier address was overwritten.
	replaced map[netip.Addr]time.Time
}

// NewFirewalls returns Firewalls that ignore every address outside the node network.
func NewFirewalls(nodeNetwork netip.Prefix) *Firewalls {
	return &Firewalls{nodeNetwork: nodeNetwork, replaced: map[netip.Addr]time.Time{}}
}

// Observe notes the address that the Endpoints hold now.
func (f *Firewalls) Observe(ip string) {
	address, err := netip.ParseAddr(ip)
	if err != nil || !f.nodeNetwork.Contains(address) {
		return
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.current.IsValid() {
		f.replaced[f.current] = time.Now()
	}
	f.current = address
	delete(f.replaced, address)
	if len(f.replaced) >= MaxFirewalls {
		delete(f.replaced, slices.MinFunc(slices.Collect(maps.Keys(f.replaced)), func(a, b netip.Addr) int { return f.replaced[a].Compare(f.replaced[b]) }))
	}
}

// Addresses returns the firewalls' addresses, in no order.
func (f *Firewalls) Addresses() []netip.Addr {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.current.IsValid() {
		return nil
	}
	maps.DeleteFunc(f.replaced, func(_ netip.Addr, at time.Time) bool { return time.Since(at) > memory })
	return append(slices.Collect(maps.Keys(f.replaced)), f.current)
}

// watch sees every write until the context ends. Polling would miss a firewall whose address is overwritten at once.
//
//nolint:staticcheck // firewall-controller writes Endpoints.
func (f *Firewalls) watch(ctx context.Context, shoot *corev1client.CoreV1Client) {
	observe := func(object any) {
		if endpoints, ok := object.(*corev1.Endpoints); ok && len(endpoints.Subsets) > 0 && len(endpoints.Subsets[0].Addresses) > 0 {
			f.Observe(endpoints.Subsets[0].Addresses[0].IP)
		}
	}
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, EndpointsName)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(shoot.RESTClient(), "endpoints", firewallv2.FirewallShootNamespace, byName),
		ObjectType:    &corev1.Endpoints{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: observe, UpdateFunc: func(_, object any) { observe(object) }},
	})
	informer.RunWithContext(ctx)
}
