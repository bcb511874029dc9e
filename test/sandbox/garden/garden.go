// Package garden runs a garden cluster: a control plane with the real gardener-apiserver and our admission, and on
// request with gardener-controller-manager and gardener-scheduler.
package garden

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

const (
	name        = "garden"
	serviceCIDR = "100.65.0.0/16"
	// withoutRenewal outlasts any sandbox. It is the validity of the tokens and Leases that nothing renews.
	withoutRenewal = 365 * 24 * time.Hour
)

// Options describes a garden.
type Options struct {
	// Dir holds the state and LogDir the logs.
	Dir, LogDir string
	Programs    programs.Paths
	Log         *slog.Logger
	// ControllerManager and Scheduler start those programs. A garden with a seed needs both.
	ControllerManager, Scheduler bool
}

// Garden is a running garden. Its Client knows Kubernetes' kinds and Gardener's.
type Garden struct {
	*cluster.Cluster
	// AdmissionLogFile is set by DeployAdmission.
	AdmissionLogFile string
	// DistantWindow is a maintenance window that does not open for at least 21 hours after the start.
	DistantWindow gardencorev1beta1.MaintenanceTimeWindow

	options Options
	// apiServer is gardener-apiserver's address.
	apiServer atomic.Pointer[string]
	// runtime runs the Pods that the garden's webhook URLs lead to.
	runtime atomic.Pointer[pods.Kubelet]
	cleanup steps.Cleanup
}

// Runtime is the cluster in which a garden's admission runs.
type Runtime struct {
	Cluster *cluster.Cluster
	Kubelet *pods.Kubelet
	// WithoutOperator installs the charts as Helm would in a garden that is its own runtime cluster.
	WithoutOperator bool
}

// Start returns when Gardener's API is served. DeployAdmission completes the garden.
func Start(ctx context.Context, options Options) (*Garden, error) {
	g := &Garden{options: options, DistantWindow: distantWindow(time.Now())}
	if err := g.start(ctx); err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

// Stop ends admission, then the control plane.
func (g *Garden) Stop() {
	g.cleanup.Run()
}

// RunOwnPods makes the garden its own runtime cluster, which saves a second control plane where there is no seed.
func (g *Garden) RunOwnPods() Runtime {
	kubelet := pods.NewKubelet(pods.Options{
		ProgramFor: images.NewCatalog(g.options.Programs).ProgramFor,
		Dir:        filepath.Join(g.options.Dir, "pods"),
		LogDir:     g.options.LogDir,
		Log:        g.options.Log,
	})
	g.cleanup.Add(kubelet.Start(g.Cluster))
	return Runtime{Cluster: g.Cluster, Kubelet: kubelet}
}

func (g *Garden) start(ctx context.Context) error {
	if err := g.startCluster(ctx); err != nil {
		return err
	}
	if err := g.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1beta1constants.GardenNamespace}}); err != nil {
		return err
	}
	if err := g.startAPIServer(); err != nil {
		return err
	}
	if err := g.StartControllers(ctx); err != nil {
		return err
	}
	if err := g.registerAPIs(ctx); err != nil {
		return err
	}
	if err := g.registerExtensions(ctx); err != nil {
		return err
	}
	return g.startGardenerControllers(ctx)
}

func (g *Garden) startCluster(ctx context.Context) error {
	ca, err := (&secretsutils.CertificateSecretConfig{Name: "ca", CommonName: name, CertType: secretsutils.CACert}).GenerateCertificate()
	if err != nil {
		return err
	}
	if g.Cluster, err = cluster.Start(ctx, cluster.Options{
		Name:           name,
		Dir:            g.options.Dir,
		LogDir:         g.options.LogDir,
		Programs:       g.options.Programs,
		Scheme:         kubernetes.GardenScheme,
		CA:             ca,
		DNSNames:       []string{apiServerHost},
		ServiceCIDR:    serviceCIDR,
		ResolveService: g.resolveService,
		ResolveURL:     g.ResolveWebhook,
		Aggregates:     true,
	}); err != nil {
		return err
	}
	g.cleanup.Add(g.Cluster.Stop)
	return nil
}

// ResolveWebhook finds the address behind the host and port of a webhook's URL.
func (g *Garden) ResolveWebhook(ctx context.Context, hostPort string) (string, error) {
	kubelet := g.runtime.Load()
	if kubelet == nil {
		return "", errors.New("the garden has no runtime cluster yet")
	}
	return kubelet.Resolve(ctx, hostPort)
}
