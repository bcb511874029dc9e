package provider

import (
	"context"
	"sync/atomic"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// At each start and every five minutes, Gardener's library reconciles the webhook configurations of all shoots at once.
// Through the manager's client, every controller and webhook would queue behind that, and with thousands of shoots the
// burst can cost the lease. So it has a slower client of its own.
const (
	upkeepQPS       = 50
	upkeepBurst     = 10
	upkeepUserAgent = "webhook-upkeep"
)

// addWebhooks returns the configuration of the shoots' webhooks, which follows the CA.
func (p *Provider) addWebhooks(ctx context.Context, mgr manager.Manager) (*atomic.Value, error) {
	config := rest.AddUserAgent(rest.CopyConfig(mgr.GetConfig()), upkeepUserAgent)
	config.QPS, config.Burst = min(config.QPS, upkeepQPS), upkeepBurst
	upkeep, err := client.New(config, client.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), Cache: &client.CacheOptions{Reader: mgr.GetCache(), DisableFor: uncachedKinds()},
	})
	if err != nil {
		return nil, err
	}

	webhooks := p.webhooks.Completed()
	newHandlers := webhooks.Switch.WebhooksFactory
	webhooks.Switch.WebhooksFactory = func(manager.Manager) ([]*extensionswebhook.Webhook, error) { return newHandlers(mgr) }
	return webhooks.AddToManager(ctx, managerWithClient{Manager: mgr, client: upkeep}, nil)
}

type managerWithClient struct {
	manager.Manager
	client client.Client
}

func (m managerWithClient) GetClient() client.Client { return m.client }
