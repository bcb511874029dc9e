package hardware

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	"github.com/metal-stack/firewall-controller-manager/api/v2/helper"
	"github.com/metal-stack/metal-go/api/models"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/firewallcalls"
)

const (
	seedKubeconfigPath = "/etc/firewall-controller/.seed-kubeconfig"
	// reportInterval must not divide ten seconds. firewall-controller-manager writes a new monitor again after that time,
	// and waits for two minutes if its write meets a conflict.
	reportInterval = 4 * time.Second
	retryInterval  = 300 * time.Millisecond
	rightsInterval = 20 * time.Second
	// exporterIP stands for the firewall's own address.
	exporterIP = "192.0.2.1"
)

// firewallController takes firewall-controller's way to its monitor: the seed's address and token come from the user
// data, the shoot's from the Firewall's status. Wrong URLs, certificates or rights keep it from reporting.
type firewallController struct {
	machine *models.V1MachineResponse
	resolve func(host string) string

	seed      client.Client
	namespace string
	// The shoot's address and CA are read only at start. Only the token is read again.
	shootCluster *clientcmdv1.Cluster
	shootToken   string
	shoot        client.WithWatch

	// forwards holds from the first report until the seed no longer knows the firewall, which then drops its rules.
	forwards   bool
	next       time.Time
	usedRights time.Time
	lastErr    error
}

func (f *firewallController) sync(ctx context.Context) error {
	if time.Now().After(f.next) {
		f.lastErr, f.next = f.report(ctx), time.Now().Add(retryInterval)
		if f.lastErr == nil {
			f.next = time.Now().Add(reportInterval)
		}
	}
	return f.lastErr
}

func (f *firewallController) report(ctx context.Context) error {
	if f.seed == nil {
		if err := f.connectToSeed(); err != nil {
			return fmt.Errorf("connecting to the seed: %w", err)
		}
	}
	firewall := &firewallv2.Firewall{}
	if err := f.seed.Get(ctx, client.ObjectKey{Namespace: f.namespace, Name: *f.machine.Allocation.Hostname}, firewall); err != nil {
		f.forwards = f.forwards && !apierrors.IsNotFound(err)
		return err
	}
	if err := f.connectToShoot(ctx, firewall.Status.ShootAccess); err != nil {
		return fmt.Errorf("connecting to the shoot: %w", err)
	}

	if err := f.useRights(ctx); err != nil {
		return err
	}

	monitor := &firewallv2.FirewallMonitor{}
	if err := f.shoot.Get(ctx, client.ObjectKey{Namespace: firewallv2.FirewallShootNamespace, Name: firewall.Name}, monitor); err != nil {
		return err
	}
	now := metav1.Now()
	monitor.ControllerStatus = &firewallv2.ControllerStatus{
		Message:           "reported by the sandbox",
		ControllerVersion: firewall.Spec.ControllerVersion,
		Updated:           now,
		SeedUpdated:       now,
	}
	if err := f.shoot.Update(ctx, monitor); err != nil {
		return err
	}
	f.forwards = true
	return f.restartOnRequest(ctx, monitor)
}

// useRights makes firewall-controller's other calls, when it starts and then now and again.
func (f *firewallController) useRights(ctx context.Context) error {
	if time.Since(f.usedRights) < rightsInterval {
		return nil
	}
	// A dry run passes authorization and admission. No exporter runs here.
	if err := errors.Join(firewallcalls.FillCaches(ctx, f.shoot), firewallcalls.ExposeExporters(ctx, client.NewDryRunClient(f.shoot), exporterIP)); err != nil {
		return err
	}
	f.usedRights = time.Now()
	return nil
}

func (f *firewallController) restartOnRequest(ctx context.Context, monitor *firewallv2.FirewallMonitor) error {
	services, requested := monitor.Annotations[firewallv2.FirewallRestartSystemdServicesAnnotation]
	if !requested {
		return nil
	}
	patch := client.MergeFrom(monitor.DeepCopy())
	delete(monitor.Annotations, firewallv2.FirewallRestartSystemdServicesAnnotation)
	if err := f.shoot.Patch(ctx, monitor, patch); err != nil {
		return err
	}
	if slices.Contains(strings.Split(services, ","), "firewall-controller") {
		f.shootCluster, f.shoot = nil, nil
	}
	return nil
}

func (f *firewallController) connectToSeed() error {
	content, err := ignitionFile(f.machine.Allocation.UserData, seedKubeconfigPath)
	if err != nil {
		return err
	}
	kubeconfig, err := clientcmd.Load(content)
	if err != nil {
		return err
	}
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	if err != nil {
		return err
	}
	// firewall-controller-manager names the context after the namespace.
	f.namespace = kubeconfig.CurrentContext
	f.seed, err = f.newClient(config.Host, config.CAData, config.BearerToken)
	return err
}

func (f *firewallController) connectToShoot(ctx context.Context, access *firewallv2.ShootAccess) error {
	if access == nil {
		return errors.New("the Firewall's status has no shootAccess")
	}
	if f.shootCluster == nil {
		kubeconfig, err := helper.NewShootAccessHelper(f.seed, access).Config(ctx)
		if err != nil {
			return err
		}
		f.shootCluster = &kubeconfig.Clusters[0].Cluster
	}

	secret := &corev1.Secret{}
	if err := f.seed.Get(ctx, client.ObjectKey{Namespace: access.Namespace, Name: access.TokenSecretName}, secret); err != nil {
		return err
	}
	if token := string(secret.Data[resourcesv1alpha1.DataKeyToken]); f.shoot == nil || token != f.shootToken {
		shoot, err := f.newClient(f.shootCluster.Server, f.shootCluster.CertificateAuthorityData, token)
		if err != nil {
			return err
		}
		f.shoot, f.shootToken = shoot, token
	}
	return nil
}

// newClient connects to the loopback address behind a URL. TLS still checks the URL's name, and DNS is never asked.
func (f *firewallController) newClient(server string, ca []byte, token string) (client.WithWatch, error) {
	parsed, err := url.Parse(server)
	if err != nil {
		return nil, err
	}
	address := f.resolve(parsed.Hostname())
	if address == "" {
		return nil, fmt.Errorf("%s is not an address under which a firewall reaches an API server", server)
	}
	return client.NewWithWatch(&rest.Config{
		Host:            parsed.Scheme + "://" + address,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: ca, ServerName: parsed.Hostname()},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}, client.Options{Scheme: helper.MustNewFirewallScheme()})
}
