package main

import (
	"context"
	"errors"
	"net/http"
	"net/netip"

	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/firewall-controller-manager/api/v2/helper"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func newSeedManager(o *options) (ctrl.Manager, error) {
	address, err := netip.ParseAddrPort(o.webhookAddress)
	if err != nil {
		return nil, err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, err
	}
	seed, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                  helper.MustNewFirewallScheme(),
		Cache:                   cache.Options{DefaultNamespaces: map[string]cache.Config{o.namespace: {}}, SyncPeriod: &o.reconcileInterval},
		WebhookServer:           webhook.NewServer(webhook.Options{Host: address.Addr().String(), Port: int(address.Port()), CertDir: o.certDir}),
		Metrics:                 metricsserver.Options{BindAddress: o.metricsAddress},
		HealthProbeBindAddress:  o.healthAddress,
		GracefulShutdownTimeout: &o.shutdownTimeout,
	})
	if err != nil {
		return nil, err
	}

	canListFirewalls := func(request *http.Request) error {
		return seed.GetAPIReader().List(request.Context(), &firewallv2.FirewallList{}, client.InNamespace(o.namespace))
	}
	return seed, errors.Join(seed.AddHealthzCheck("firewalls", canListFirewalls), seed.AddReadyzCheck("firewalls", canListFirewalls))
}

func newShootManager(ctx context.Context, o *options, seed ctrl.Manager) (ctrl.Manager, *helper.ShootAccessHelper, error) {
	// The manager's own client cannot read before the manager runs.
	seedClient, err := client.New(seed.GetConfig(), client.Options{Scheme: seed.GetScheme()})
	if err != nil {
		return nil, nil, err
	}
	access := helper.NewShootAccessHelper(seedClient, o.shootAccess(o.internalShootURL))
	if o.tokenDir != "" {
		updater, err := helper.NewShootAccessTokenUpdater(access, o.tokenDir)
		if err != nil {
			return nil, nil, err
		}
		if err := updater.UpdateContinuously(ctrl.Log.WithName("token"), ctx); err != nil {
			return nil, nil, err
		}
	}
	config, err := access.RESTConfig(ctx)
	if err != nil {
		return nil, nil, err
	}
	shoot, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  seed.GetScheme(),
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{firewallv2.FirewallShootNamespace: {}}},
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	return shoot, access, err
}

func (o *options) shootAccess(apiServerURL string) *firewallv2.ShootAccess {
	return &firewallv2.ShootAccess{
		Namespace:                   o.namespace,
		GenericKubeconfigSecretName: o.kubeconfigSecret,
		TokenSecretName:             o.tokenSecret,
		APIServerURL:                apiServerURL,
	}
}
