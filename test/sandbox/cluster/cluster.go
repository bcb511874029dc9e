// Package cluster runs a Kubernetes control plane as local processes: etcd, kube-apiserver and
// kube-controller-manager.
package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// Options describes a cluster.
type Options struct {
	// Name names the kubeconfig's context.
	Name string
	// Dir holds the state and LogDir the logs.
	Dir, LogDir string
	Programs    programs.Paths
	Scheme      *runtime.Scheme
	// CA signs the API server's certificate, which is valid for loopback and for DNSNames.
	CA       *secretsutils.Certificate
	DNSNames []string
	// CABundle is what clients trust. It defaults to CA's certificate.
	CABundle []byte
	// ServiceCIDR is the range of the cluster IPs.
	ServiceCIDR string
	// ResolveService finds the webhooks that are given as a Service, and ResolveURL those given as a URL.
	ResolveService, ResolveURL Resolver
	// AuditedUser, if set, has every request logged.
	AuditedUser string
	// RestrictPods enforces the Pod Security level "restricted" in every namespace that sets no other.
	RestrictPods bool
	// Aggregates prepares the API server for StartAggregatedServer.
	Aggregates bool
	// NoWatchCache serves lists from etcd. From the cache, each one that follows a write can take 100 ms, and filling it slows the start.
	NoWatchCache bool
	// Flags are further flags of the API server.
	Flags []string
	// Env is the environment of etcd and the Kubernetes programs.
	Env []string
}

// Cluster is a running control plane.
type Cluster struct {
	// Address is the API server's host and port.
	Address string
	// Config, Client and the file Kubeconfig have every right. Client reads from the API server.
	Config     *rest.Config
	Client     client.Client
	Kubeconfig string
	// Cache reads through watches, for stand-ins that look often.
	Cache client.Reader
	// Version is the API server's version, such as v1.34.3.
	Version string

	options    Options
	etcdURL    string
	port       *process.Port
	adminToken string
	processes  []*process.Process
	// Suspend runs cleanup. Stop runs both cleanup and storage.
	cleanup, storage steps.Cleanup
}

// Start starts etcd and the API server, and returns when they are ready. StartControllers completes the cluster.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{options: options}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends every process of the cluster.
func (c *Cluster) Stop() {
	c.cleanup.Run()
	c.storage.Run()
}

// Suspend ends every process but etcd. The API server keeps its address and its keys for Resume.
func (c *Cluster) Suspend() {
	c.cleanup.Run()
	c.processes = c.processes[:1]
}

// Resume starts the API server of a suspended cluster again, with the given options. It renews Config, Client and Cache.
func (c *Cluster) Resume(ctx context.Context, options Options) error {
	c.options = options
	return c.serve(ctx)
}

func (c *Cluster) start(ctx context.Context) error {
	if err := os.MkdirAll(c.options.Dir, 0o700); err != nil {
		return err
	}
	var err error
	if c.etcdURL, err = c.startEtcd(ctx); err != nil {
		return err
	}
	if c.port, err = c.reservePort(); err != nil {
		return err
	}
	c.Address, c.adminToken = c.port.Address(), rand.Text()
	if err := c.writeKeys(); err != nil {
		return err
	}
	// etcd and the API server's port stay through a Suspend.
	c.cleanup.MoveTo(&c.storage)
	return c.serve(ctx)
}

func (c *Cluster) serve(ctx context.Context) error {
	if err := c.startAPIServer(); err != nil {
		return err
	}
	if err := c.waitForAPIServer(ctx); err != nil {
		return err
	}
	return c.connect(ctx)
}

func (c *Cluster) waitForAPIServer(ctx context.Context) error {
	api, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	if err := c.WaitFor(ctx, "kube-apiserver", func(ctx context.Context) error {
		return api.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}); err != nil {
		return err
	}
	version, err := api.ServerVersion()
	if err != nil {
		return err
	}
	c.Version = version.GitVersion
	return nil
}

func (c *Cluster) connect(ctx context.Context) error {
	var err error
	if c.Client, err = client.New(c.Config, client.Options{Scheme: c.options.Scheme}); err != nil {
		return err
	}
	watches, err := cache.New(c.Config, cache.Options{
		Scheme:           c.options.Scheme,
		Mapper:           c.Client.RESTMapper(),
		DefaultTransform: cache.TransformStripManagedFields(),
	})
	if err != nil {
		return err
	}
	c.Cache = watches
	// Start fails only when it is called twice.
	c.cleanup.Add(steps.Background(func(ctx context.Context) { _ = watches.Start(ctx) }))
	if !watches.WaitForCacheSync(ctx) {
		return context.Cause(ctx)
	}
	return nil
}

// WaitFor waits for check, and gives up as soon as one of the cluster's processes has ended.
func (c *Cluster) WaitFor(ctx context.Context, what string, check func(context.Context) error) error {
	return steps.WaitFor(ctx, what, func(ctx context.Context) error {
		for _, p := range c.processes {
			if err := p.Err(); err != nil {
				return steps.Final(err)
			}
		}
		return check(ctx)
	})
}

func (c *Cluster) run(program programs.Program, args ...string) error {
	return c.runWithEnv(program, c.options.Env, args)
}

func (c *Cluster) runWithEnv(program programs.Program, env, args []string) error {
	p, err := process.Start(process.Spec{
		Executable: c.options.Programs[program],
		Args:       args,
		Env:        append([]string{process.RareCollections}, env...),
		Dir:        c.options.Dir,
		LogFile:    filepath.Join(c.options.LogDir, fmt.Sprintf("%s.log", program)),
	})
	if err != nil {
		return err
	}
	c.processes = append(c.processes, p)
	// No grace: the API server would wait a minute for open watches, and etcd has nothing worth flushing.
	c.cleanup.Add(func() { p.Stop(0) })
	return nil
}

func (c *Cluster) reservePort() (*process.Port, error) {
	port, err := process.ReservePort()
	if err != nil {
		return nil, err
	}
	c.cleanup.Add(port.Release)
	return port, nil
}

func (c *Cluster) path(name string) string {
	return filepath.Join(c.options.Dir, name)
}
