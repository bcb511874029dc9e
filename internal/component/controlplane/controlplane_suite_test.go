package controlplane_test

import (
	"encoding/base64"
	"math/rand/v2"
	"net/netip"
	"testing"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func TestControlPlane(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Control plane components")
}

// fullValues has every component that the shoot can get, the real images, and a pull secret.
func fullValues(s *shoot.Shoot) controlplane.Values {
	vector, err := images.Load("", "")
	Expect(err).NotTo(HaveOccurred())
	lookups := controlplane.Lookups{NodeCIDR: netip.MustParsePrefix("10.0.0.0/22"), APIServerHosts: []string{"198.51.100.1"}}
	lookups.Images, err = vector.For("1.35.0")
	Expect(err).NotTo(HaveOccurred())

	config := offeringDuros()
	config.ImagePullPolicy, config.ImagePullSecret = "Always", &configv1alpha1.ImagePullSecret{EncodedDockerConfigJSON: "e30="}
	values, err := controlplane.NewValues(s, config, lookups)
	Expect(err).NotTo(HaveOccurred())
	return values
}

// render returns the objects of the three ManagedResources. The certificates are random text of a real one's size.
func render(values controlplane.Values) (inSeed, inShoot, storage []client.Object) {
	random, secrets := rand.NewChaCha8([32]byte{}), workload.Secrets{}
	for _, config := range controlplane.SecretConfigs(fixture.Namespace) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: config.Config.GetName()}, Data: map[string][]byte{}}
		for _, key := range []string{"bundle.crt", "tls.crt", "tls.key"} {
			content := make([]byte, 1200)
			_, _ = random.Read(content)
			secret.Data[key] = base64.StdEncoding.AppendEncode(nil, content)
		}
		secrets[secret.Name] = secret
	}
	inSeed, err := values.SeedObjects(&extensionscontroller.Cluster{Shoot: &gardencorev1beta1.Shoot{}}, secrets, nil, false)
	Expect(err).NotTo(HaveOccurred())
	return inSeed, values.ShootObjects(secrets), values.StorageObjects()
}
