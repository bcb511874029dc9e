package incumbent

import (
	"context"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	extensionssecretsmanager "github.com/gardener/gardener/extensions/pkg/util/secret/manager"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	kubernetesutils "github.com/gardener/gardener/pkg/utils/kubernetes"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	secretsmanager "github.com/gardener/gardener/pkg/utils/secrets/manager"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (e *Extension) deployControlPlane(ctx context.Context) {
	seed := e.Sandbox.Seed
	cluster, err := extensionscontroller.GetCluster(ctx, seed, e.Namespace)
	Expect(err).NotTo(HaveOccurred())
	address := &corev1.ConfigMap{}
	Expect(seed.Get(ctx, client.ObjectKey{Namespace: "garden", Name: "seed-api-server"}, address)).To(Succeed())
	e.SeedURL, e.GenericKubeconfig = address.Data["url"], extensionscontroller.GenericTokenKubeconfigSecretNameFromCluster(cluster)

	configs := e.secretConfigs()
	manager, err := extensionssecretsmanager.SecretsManagerForCluster(ctx, logr.Discard(), clock.RealClock{}, seed, cluster, "provider-metal-controlplane", configs)
	Expect(err).NotTo(HaveOccurred())
	e.Secrets, err = extensionssecretsmanager.GenerateAllSecrets(ctx, manager, configs)
	Expect(err).NotTo(HaveOccurred())
	for _, name := range []string{"cloud-controller-manager", "duros-controller", "firewall-controller-manager"} {
		Expect(gardenerutils.NewShootAccessSecret(name, e.Namespace).Reconcile(ctx, seed)).To(Succeed())
	}

	for _, chart := range []string{"shoot", "storageclasses"} {
		Expect(managedresources.Create(ctx, seed, e.Namespace, "extension-controlplane-"+chart, nil, false, "", map[string][]byte{chart: e.Render(chart)},
			new(false), map[string]string{"shoot.gardener.cloud/no-cleanup": "true"}, new(chart == "storageclasses"))).To(Succeed())
	}
	if e.AppliesDirectly {
		create(ctx, seed, e.Objects("seed"))
	} else {
		e.DeploySeedResource(ctx)
	}
}

// DeploySeedResource writes the ManagedResource for the seed as v0.27.11 and later do, and returns when it is applied.
func (e *Extension) DeploySeedResource(ctx context.Context) {
	GinkgoHelper()
	seed, key := e.Sandbox.Seed, e.key("extension-controlplane-seed")
	Expect(managedresources.Create(ctx, seed, key.Namespace, key.Name, nil, false, "seed", map[string][]byte{"seed": e.Render("seed")}, nil, nil, nil)).To(Succeed())
	Eventually(ctx, func(ctx context.Context) error {
		managed := &resourcesv1alpha1.ManagedResource{}
		if err := seed.Get(ctx, key, managed); err != nil {
			return err
		}
		return health.CheckManagedResourceApplied(managed)
	}).Should(Succeed())
}

func (e *Extension) secretConfigs() []extensionssecretsmanager.SecretConfigWithOptions {
	const metalLBHost = "metallb-webhook-service.metallb-system.svc"
	var configs []extensionssecretsmanager.SecretConfigWithOptions
	for ca, certificates := range map[string][]*secretsutils.CertificateSecretConfig{
		"ca-provider-metal-controlplane": {
			{
				Name: "cloud-controller-manager-server", CommonName: "cloud-controller-manager", CertType: secretsutils.ServerCert,
				DNSNames: kubernetesutils.DNSNamesForService("cloud-controller-manager", e.Namespace), SkipPublishingCACertificate: true,
			},
			{
				Name: "firewall-controller-manager", CommonName: "firewall-controller-manager", CertType: secretsutils.ServerCert,
				DNSNames: kubernetesutils.DNSNamesForService("firewall-controller-manager", e.Namespace),
			},
		},
		"ca-provider-metal-metallb-webhook": {
			{Name: "metallb-webhook-cert", CommonName: metalLBHost, DNSNames: []string{metalLBHost}, Organization: []string{"metallb"}, CertType: secretsutils.ServerCert},
		},
		"ca-provider-metal-droptailer": {
			{Name: "droptailer-server", CommonName: "droptailer", DNSNames: []string{"droptailer"}, Organization: []string{"droptailer-server"}, CertType: secretsutils.ServerCert},
			{Name: "droptailer-client", CommonName: "droptailer", DNSNames: []string{"droptailer"}, Organization: []string{"droptailer-client"}, CertType: secretsutils.ClientCert},
		},
	} {
		configs = append(configs, extensionssecretsmanager.SecretConfigWithOptions{
			Config:  &secretsutils.CertificateSecretConfig{Name: ca, CommonName: ca, CertType: secretsutils.CACert},
			Options: []secretsmanager.GenerateOption{secretsmanager.Persist()},
		})
		for _, certificate := range certificates {
			configs = append(configs, extensionssecretsmanager.SecretConfigWithOptions{
				Config: certificate, Options: []secretsmanager.GenerateOption{secretsmanager.SignedByCA(ca, secretsmanager.UseCurrentCA)},
			})
		}
	}
	return configs
}

// useCRDs gives the shoot's CRDs resources, and one of them the past of a shoot that is years old.
func (e *Extension) useCRDs(ctx context.Context) {
	e.InShoot = e.Objects("resources")
	create(ctx, e.Shoot.Client, e.InShoot)
	snapshots := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "volumesnapshots.snapshot.storage.k8s.io"}}
	Expect(e.Shoot.Client.Status().Patch(ctx, snapshots,
		client.RawPatch(types.MergePatchType, []byte(`{"status": {"storedVersions": ["v1beta1", "v1"]}}`)))).To(Succeed())
}
