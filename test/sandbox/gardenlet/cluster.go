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
	"github.com/gardener/gardener/pkg/utils"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/addons"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// loadBalancerIP makes up the public address of the shoot's API server. As in a working landscape, an isolated shoot
// is allowed to reach it. Nothing ever connects to it.
func (s *Shoot) loadBalancerIP() string {
	resolved, err := shoot.FromCluster(&extensions.Cluster{Shoot: s.manifests.Shoot, CloudProfile: s.manifests.CloudProfile})
	address := netip.MustParseAddr("192.0.2.10")
	if err != nil || resolved.Isolation() == nil { // Judging a broken configuration is the provider's job.
		return address.String()
	}
	for _, text := range resolved.Isolation().AllowedNetworks.Egress {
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
	if err := s.wakeAPIServer(ctx); err != nil {
		return err
	}
	record := s.externalDNSRecord()
	if err := record.Deploy(ctx); err != nil {
		return err
	}
	return record.Wait(ctx)
}

// wakeAPIServer starts the shoot's API server. It restarts a running one whose certificate or audit webhook has to change.
func (s *Shoot) wakeAPIServer(ctx context.Context) error {
	// The old CA signs until its rotation is being completed. prepare has generated the current one.
	signer, rotating := s.secrets.Get(v1beta1constants.SecretNameCACluster, secretsmanager.Old)
	if !rotating {
		signer, _ = s.secrets.Get(v1beta1constants.SecretNameCACluster, secretsmanager.Current)
	}
	placeholder := s.apiServerPlaceholder()
	if err := s.deployAPIServer(ctx, placeholder, 1); err != nil {
		return err
	}
	if settings := signer.Name + utils.ComputeChecksum(placeholder.Spec.Template) + s.manifests.AuditPolicy(); s.startedWith != settings {
		s.awake.Run()
		if err := s.startProcesses(ctx, signer, placeholder.Spec.Template.Spec); err != nil {
			s.awake.Run()
			return err
		}
		s.startedWith = settings
	}
	return s.bootstrapCluster(ctx)
}

func (s *Shoot) startProcesses(ctx context.Context, signer *corev1.Secret, pod corev1.PodSpec) error {
	ca, err := secretsutils.LoadCertificate(signer.Name, signer.Data[secretsutils.DataKeyPrivateKeyCA], signer.Data[secretsutils.DataKeyCertificateCA])
	if err != nil {
		return err
	}
	if s.dir == "" {
		s.dir = filepath.Join(s.seed.Options.Dir, s.Namespace)
	}
	log := s.seed.Options.Log.With("shoot", s.Namespace)
	kubelet, err := s.newKubelet(log)
	if err != nil {
		return err
	}
	flags, err := s.apiServerFlags(ctx, pod)
	if err != nil {
		return err
	}
	if err := s.startOrResume(ctx, cluster.Options{
		Name:           s.Namespace,
		Dir:            s.dir,
		LogDir:         filepath.Join(s.seed.Options.LogDir, s.Namespace),
		Programs:       s.seed.Options.Programs,
		Scheme:         s.seed.Options.Scheme,
		CA:             ca,
		CABundle:       s.caBundle(),
		DNSNames:       []string{s.apiServerHost()},
		ServiceCIDR:    *s.manifests.Shoot.Spec.Networking.Services,
		RestrictPods:   true,
		NoWatchCache:   true,
		Flags:          flags,
		ResolveService: kubelet.Resolve,
		// A shoot's API server runs in the seed, and so finds a webhook's URL among the seed's Services.
		ResolveURL: s.seed.Kubelet.Resolve,
	}); err != nil {
		return err
	}
	c := s.cluster
	if err := c.StartControllers(ctx); err != nil {
		return err
	}

	s.awake.Add(kubelet.Start(c))
	s.awake.Add(s.seed.Kubelet.AddHostService(s.key(v1beta1constants.DeploymentNameKubeAPIServer), c.Address))
	s.awake.Add(addons.Start(addons.Options{Seed: s.seed.Cluster, Shoot: c, Namespace: s.Namespace, Log: log}))
	s.awake.Add(func() {
		s.startedWith = ""
		s.connectMachines(nil)
	})
	s.Client, s.Config, s.Kubeconfig, s.Kubelet = c.Client, c.Config, c.Kubeconfig, kubelet
	s.connectMachines(c.Client)
	return nil
}

// startOrResume keeps the shoot's etcd from its first start on, which stands in for the backup of a migration too.
func (s *Shoot) startOrResume(ctx context.Context, options cluster.Options) error {
	if s.cluster != nil {
		s.awake.Add(s.cluster.Suspend)
		return s.cluster.Resume(ctx, options)
	}
	c, err := cluster.Start(ctx, options)
	if err != nil {
		return err
	}
	s.cluster = c
	s.awake.Add(c.Suspend)
	s.cleanup.Add(c.Stop)
	s.cleanup.Add(s.startMachines())
	return nil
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
	if err := s.removeAPIServer(ctx); err != nil {
		return err
	}
	s.Stop()
	s.cluster = nil
	return nil
}

func (s *Shoot) removeAPIServer(ctx context.Context) error {
	if err := kubernetesutils.DeleteObjects(ctx, s.seed.Client,
		&appsv1.Deployment{ObjectMeta: s.meta(v1beta1constants.DeploymentNameGardenerResourceManager)},
		s.apiServerPlaceholder(),
	); err != nil {
		return err
	}
	// The audit forwarder outlives the API server.
	others, err := labels.Parse(v1beta1constants.LabelApp + "!=" + audit.Name)
	if err != nil {
		return err
	}
	if err := s.waitUntilNone(ctx, "pods", &corev1.PodList{}, client.MatchingLabelsSelector{Selector: others}); err != nil {
		return err
	}
	s.awake.Run()
	return nil
}
