package main

import (
	"context"
	"errors"
	"sync"

	metalclient "github.com/metal-stack/metal-go/api/client"
	metallbv1beta1 "go.universe.tf/metallb/api/v1beta1"
	metallbv1beta2 "go.universe.tf/metallb/api/v1beta2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	cloudprovider "k8s.io/cloud-provider"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	providerName = "metal"
	// serviceAccount makes the provider's own requests. The framework's controllers have accounts of their own.
	serviceAccount = "cloud-controller-manager"
)

// cloud is the provider.
type cloud struct {
	settings
	metal *metalclient.MetalAPI
	// shoot is nil until this process leads.
	shoot client.Client

	// changingIPs serializes the changes of IPs in metal-api, and announcing the writes of MetalLB's objects.
	changingIPs, announcing sync.Mutex
}

// connect fails unless metal-api is healthy.
func (c *cloud) connect(ctx context.Context) (err error) {
	if c.settings, err = readSettings(); err != nil {
		return err
	}
	if c.metal, err = newMetalClient(); err != nil {
		return err
	}
	return c.checkHealth(ctx)
}

func (c *cloud) Initialize(builder cloudprovider.ControllerClientBuilder, _ <-chan struct{}) {
	logf.SetLogger(klog.Background())
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), metallbv1beta1.AddToScheme(scheme), metallbv1beta2.AddToScheme(scheme)); err != nil {
		klog.Exit(err)
	}
	config := builder.ConfigOrDie(serviceAccount)
	// The framework asks for protobuf, in which no custom resource is served.
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	var err error
	if c.shoot, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		klog.Exit(err)
	}
}

func (c *cloud) LoadBalancer() (cloudprovider.LoadBalancer, bool) { return c, true }
func (c *cloud) InstancesV2() (cloudprovider.InstancesV2, bool)   { return c, true }
func (*cloud) Instances() (cloudprovider.Instances, bool)         { return nil, false }
func (*cloud) Zones() (cloudprovider.Zones, bool)                 { return nil, false }
func (*cloud) Clusters() (cloudprovider.Clusters, bool)           { return nil, false }
func (*cloud) Routes() (cloudprovider.Routes, bool)               { return nil, false }
func (*cloud) ProviderName() string                               { return providerName }
func (*cloud) HasClusterID() bool                                 { return true }
