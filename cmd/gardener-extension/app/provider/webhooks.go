package provider

import (
	"context"
	"sync/atomic"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/reconciling"
)

// At each start and every five minutes, Gardener's library reconciles the webhook configurations of all shoots at once.
// Through the manager's client, every controller and webhook would queue behind that, and with thousands of shoots the
// burst can cost the lease. So this sync has a slower client of its own.
const (
	webhookSyncQPS       = 50
	webhookSyncBurst     = 10
	webhookSyncUserAgent = "webhook-sync"
)

// addWebhooks returns the configuration of the shoots' webhooks, which follows the CA.
func (p *Provider) addWebhooks(ctx context.Context, mgr manager.Manager) (*atomic.Value, error) {
	syncClient, err := client.New(webhookSyncConfig(mgr.GetConfig()), client.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), Cache: &client.CacheOptions{Reader: mgr.GetCache(), DisableFor: uncachedKinds()},
	})
	if err != nil {
		return nil, err
	}

	webhooks := p.webhooks.Completed()
	newHandlers := webhooks.Switch.WebhooksFactory
	webhooks.Switch.WebhooksFactory = func(manager.Manager) ([]*extensionswebhook.Webhook, error) { return newHandlers(mgr) }
	return webhooks.AddToManager(ctx, reconciling.WithClient(mgr, syncClient), nil)
}

// webhookSyncConfig lowers the seed's rate limit. A negative QPS means no limit to client-go.
func webhookSyncConfig(seed *rest.Config) *rest.Config {
	config := rest.AddUserAgent(rest.CopyConfig(seed), webhookSyncUserAgent)
	if config.QPS < 0 || config.QPS > webhookSyncQPS {
		config.QPS = webhookSyncQPS
	}
	config.Burst = webhookSyncBurst
	return config
}
