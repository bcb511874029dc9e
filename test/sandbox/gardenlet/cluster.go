package gardenlet

import (
	"context"
	"net/netip"
	"path/filepath"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component"
	"github.com/gardener/gardener/pkg/component/extensions/dnsrecord"
	"github.com/gardener/gardener/pkg/controllerutils"
	"github.com/gardener/gardener/pkg/extensions"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/addons"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// loadBalancerIP makes up the public address of the shoot's API server. As in a working landscape, an isolated shoot
// is allowed to reach it. Nothing ever connects to it.
func (s *Shoot) loadBalancerIP() string {
	isolation, _ := shoot.IsolationOf(&extensions.Cluster{Shoot: s.manifests.Shoot, CloudProfile: s.manifests.CloudProfile})
	address := netip.MustParseAddr("192.0.2.10")
	if isolation == nil { // Judging a broken configuration is the provider's job.
		return address.String()
	}
	for _, text := range isolation.AllowedNetworks.Egress {
		if allowed, err := netip.ParsePrefix(text); err == nil && allowed.Addr().Is4() {
			if !allowed.Contains(address) {
				address = allowed.Addr()
			}
			break
		}
	}
	return address.String()
}

func (s *Shoot) startCluster(ctx context.Context) error {
	if s.cluster == nil {
		if err := s.startProcesses(ctx); err != nil {
			s.Stop()
			return err
		}
	}
	if err := seed.Create(ctx, s.seed.Client, s.apiServerPlaceholder()); err != nil {
		return err
	}
	if err := s.bootstrapCluster(ctx); err != nil {
		return err
	}
	record := s.externalDNSRecord()
	if err := record.Deploy(ctx); err != nil {
		return err
	}
	return record.Wait(ctx)
}

func (s *Shoot) startProcesses(ctx context.Context) error {
	caSecret, _ := s.secrets.Get(v1beta1constants.SecretNameCACluster, secretsmanager.Current) // prepare has generated it.
	ca, err := secretsutils.LoadCertificate(caSecret.Name, caSecret.Data[secretsutils.DataKeyPrivateKeyCA], caSecret.Data[secretsutils.DataKeyCertificateCA])
	if err != nil {
		return err
	}

	options, log := s.seed.Options, s.seed.Options.Log.With("shoot", s.Namespace)
	dir := filepath.Join(options.Dir, s.Namespace)
	kubelet := pods.NewKubelet(pods.Options{Dir: filepath.Join(dir, "pods"), Log: log})
	c, err := cluster.Start(ctx, cluster.Options{
		Name:           s.Namespace,
		Dir:            dir,
		LogDir:         filepath.Join(options.LogDir, s.Namespace),
		Programs:       options.Programs,
		Scheme:         options.Scheme,
		CA:             ca,
		DNSNames:       []string{s.apiServerHost()},
		ServiceCIDR:    *s.manifests.Shoot.Spec.Networking.Services,
		RestrictPods:   true,
		ResolveService: kubelet.Resolve,
		// A shoot's API server runs in the seed, and so finds a webhook's URL among the seed's Services.
		ResolveURL: s.seed.Kubelet.Resolve,
	})
	if err != nil {
		return err
	}
	s.cleanup.Add(c.Stop)
	if err := c.StartControllers(ctx); err != nil {
		return err
	}

	s.cleanup.Add(kubelet.Start(c))
	s.cleanup.Add(s.seed.Kubelet.AddHostService(s.key(v1beta1constants.DeploymentNameKubeAPIServer), c.Address))
	s.cleanup.Add(hardware.Start(hardware.Options{
		Metal:          s.metal,
		ClusterID:      string(s.manifests.Shoot.UID),
		Shoot:          c.Client,
		KubeletVersion: s.kubeletVersion,
		Hosts:          map[string]string{s.seed.Host: s.seed.Address, s.apiServerHost(): c.Address},
		Log:            log,
	}))
	s.cleanup.Add(addons.Start(addons.Options{Seed: s.seed.Cluster, Shoot: c, Namespace: s.Namespace, Log: log}))
	s.cluster, s.Client, s.Kubeconfig = c, c.Client, c.Kubeconfig
	return nil
}

func (s *Shoot) kubeletVersion(poolName string) string {
	spec := s.Object().Spec
	for _, pool := range spec.Provider.Workers {
		if pool.Name == poolName && pool.Kubernetes != nil && pool.Kubernetes.Version != nil {
			return *pool.Kubernetes.Version
		}
	}
	return spec.Kubernetes.Version
}

// apiServerPlaceholder is the Deployment from which extensions learn whether the API server is up. It runs nothing.
func (s *Shoot) apiServerPlaceholder() *appsv1.Deployment {
	labels := map[string]string{v1beta1constants.LabelApp: v1beta1constants.LabelKubernetes, v1beta1constants.LabelRole: v1beta1constants.LabelAPIServer}
	return &appsv1.Deployment{
		ObjectMeta: s.meta(v1beta1constants.DeploymentNameKubeAPIServer),
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "kube-apiserver", Image: "sandbox.test/placeholder"}}},
			},
		},
	}
}

// bootstrapCluster adds what a provider may count on in every shoot.
func (s *Shoot) bootstrapCluster(ctx context.Context) error {
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
	if _, err := controllerutils.GetAndCreateOrMergePatch(ctx, s.Client, system, func() error {
		metav1.SetMetaDataLabel(&system.ObjectMeta, v1beta1constants.GardenerPurpose, metav1.NamespaceSystem)
		return nil
	}); err != nil {
		return err
	}
	return seed.Create(ctx, s.Client, seed.PriorityClasses(
		v1beta1constants.PriorityClassNameShootSystem600,
		v1beta1constants.PriorityClassNameShootSystem700,
		v1beta1constants.PriorityClassNameShootSystem800,
		v1beta1constants.PriorityClassNameShootSystem900,
	)...)
}

func (s *Shoot) externalDNSRecord() component.DeployWaiter {
	name := s.Name + "-" + v1beta1constants.DNSRecordExternalName
	return dnsrecord.New(s.seed.Logr(), s.seed.Client, &dnsrecord.Values{
		Namespace:  s.Namespace,
		Name:       name,
		SecretName: "dnsrecord-" + name,
		Type:       "sandbox",
		DNSName:    s.apiServerHost(),
		RecordType: extensionsv1alpha1.DNSRecordTypeA,
		Values:     []string{s.loadBalancerIP()},
		Labels: map[string]string{
			v1beta1constants.LabelRole:  v1beta1constants.LabelDNSRecordExternal,
			v1beta1constants.GardenRole: v1beta1constants.GardenRoleControlPlane,
		},
	}, steps.Interval, deployerTimeout, deployerTimeout, dnsrecord.DeploySecretCredentials(nil))
}

func (s *Shoot) stopCluster(ctx context.Context) error {
	if err := kubernetesutils.DeleteObjects(ctx, s.seed.Client,
		&appsv1.Deployment{ObjectMeta: s.meta(v1beta1constants.DeploymentNameGardenerResourceManager)},
		s.apiServerPlaceholder(),
	); err != nil {
		return err
	}
	if err := s.waitUntilNone(ctx, "pods", &corev1.PodList{}); err != nil {
		return err
	}
	s.Stop()
	s.cluster = nil
	return nil
}
