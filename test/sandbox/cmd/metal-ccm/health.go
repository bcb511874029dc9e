package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/metal-stack/metal-go/api/client/health"
	cloudprovider "k8s.io/cloud-provider"
	"k8s.io/cloud-provider/app"
	"k8s.io/cloud-provider/app/config"
	controllermanager "k8s.io/controller-manager/app"
	"k8s.io/controller-manager/controller"
	"k8s.io/controller-manager/pkg/healthz"
	"k8s.io/utils/ptr"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

const healthControllerName = "metal-api-health"

func (c *cloud) checkHealth(ctx context.Context) error {
	reply, err := c.metal.Health.Health(health.NewHealthParams().WithContext(ctx), nil)
	if err != nil {
		return fmt.Errorf("asking metal-api for its health: %w", err)
	}
	if status := ptr.Deref(reply.Payload.Status, ""); status != string(metalsim.Healthy) {
		return fmt.Errorf("metal-api reports the health %q", status)
	}
	return nil
}

// healthController makes the leader's /healthz ask metal-api, each time anew.
func (c *cloud) healthController(app.ControllerInitContext, *config.CompletedConfig, cloudprovider.Interface) app.InitFunc {
	return func(context.Context, controllermanager.ControllerContext) (controller.Interface, bool, error) {
		return healthCheck{c}, true, nil
	}
}

type healthCheck struct{ cloud *cloud }

func (healthCheck) Name() string                                  { return healthControllerName }
func (h healthCheck) HealthChecker() healthz.UnnamedHealthChecker { return h }
func (h healthCheck) Check(request *http.Request) error {
	return h.cloud.checkHealth(request.Context())
}
