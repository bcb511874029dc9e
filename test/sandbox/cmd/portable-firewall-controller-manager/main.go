// Command portable-firewall-controller-manager runs firewall-controller-manager's own controllers and webhooks, and
// takes its flags. Unlike that program it can serve the webhooks on any address, so one host can run several.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/firewall-controller-manager/api/v2/config"
	"github.com/metal-stack/firewall-controller-manager/controllers"
	"github.com/metal-stack/firewall-controller-manager/controllers/deployment"
	"github.com/metal-stack/firewall-controller-manager/controllers/firewall"
	"github.com/metal-stack/firewall-controller-manager/controllers/monitor"
	"github.com/metal-stack/firewall-controller-manager/controllers/set"
	"github.com/metal-stack/firewall-controller-manager/controllers/timeout"
	"github.com/metal-stack/firewall-controller-manager/controllers/update"
	metalgo "github.com/metal-stack/metal-go"
	"github.com/metal-stack/metal-lib/pkg/tag"
	"golang.org/x/sync/errgroup"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	if err := run(ctrl.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	o, err := parseFlags()
	if err != nil {
		return err
	}
	handler, err := controllers.NewLogger(o.logLevel)
	if err != nil {
		return err
	}
	ctrl.SetLogger(logr.FromSlogHandler(handler))

	hmac := os.Getenv("METAL_AUTH_HMAC")
	if hmac == "" || o.metalURL == "" {
		return errors.New("METAL_AUTH_HMAC and metal-api-url are required")
	}
	metal, err := metalgo.NewDriver(o.metalURL, "", hmac)
	if err != nil {
		return err
	}
	seed, err := newSeedManager(o)
	if err != nil {
		return err
	}
	shoot, access, err := newShootManager(ctx, o, seed)
	if err != nil {
		return err
	}

	settings, err := config.New(&config.NewControllerConfig{
		Metal: metal, ClusterTag: tag.ClusterID + "=" + o.clusterID,

		SeedClient: seed.GetClient(), SeedConfig: seed.GetConfig(), SeedNamespace: o.namespace, SeedAPIServerURL: o.seedURL,

		ShootClient: shoot.GetClient(), ShootConfig: shoot.GetConfig(), ShootNamespace: firewallv2.FirewallShootNamespace,
		ShootAPIServerURL: o.shootURL, ShootAccess: o.shootAccess(o.shootURL), ShootAccessHelper: access,

		SSHKeySecretName: o.sshSecret, SSHKeySecretNamespace: o.sshSecretNamespace,

		SafetyBackoff: o.safetyBackoff, ProgressDeadline: o.progressDeadline,
		FirewallHealthTimeout: o.healthTimeout, CreateTimeout: o.createTimeout,
	})
	if err != nil {
		return err
	}
	if err := register(seed, shoot, settings); err != nil {
		return err
	}

	registerGauges(ctx, seed.GetClient())

	managers, ctx := errgroup.WithContext(ctx)
	managers.Go(func() error { return seed.Start(ctx) })
	managers.Go(func() error { return shoot.Start(ctx) })
	return managers.Wait()
}

func register(seed, shoot ctrl.Manager, settings *config.ControllerConfig) error {
	log, events := ctrl.Log.WithName, seed.GetEventRecorder(firewallv2.FirewallControllerManager)
	return errors.Join(
		deployment.SetupWithManager(log("deployment"), events, seed, settings),
		set.SetupWithManager(log("set"), events, seed, settings),
		firewall.SetupWithManager(log("firewall"), events, seed, settings),
		update.SetupWithManager(log("update"), events, seed, settings),
		timeout.SetupWithManager(log("timeout"), events, seed, settings),
		monitor.SetupWithManager(log("monitor"), shoot, settings),
		deployment.SetupWebhookWithManager(log("webhook"), seed, settings),
		set.SetupWebhookWithManager(log("webhook"), seed, settings),
		firewall.SetupWebhookWithManager(log("webhook"), seed, settings),
	)
}
