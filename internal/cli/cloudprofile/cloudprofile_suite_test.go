package cloudprofile_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/cloudprofile"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var (
	sim    *metalsim.Simulator
	access metal.Credentials

	past   = time.Date(2020, time.March, 1, 12, 0, 0, 0, time.UTC)
	future = time.Date(2120, time.March, 1, 12, 0, 0, 0, time.UTC)
)

func TestCloudProfile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "CloudProfile")
}

var _ = BeforeEach(func() { sim, access = fixture.StartMetal(), metal.Credentials{HMAC: fixture.HMAC} })

// run supplies the required flags that the arguments lack.
func run(args ...string) (cloudprofile.Result, error) {
	GinkgoHelper()
	var options cloudprofile.Options
	flags := pflag.NewFlagSet("cloudprofile", pflag.ContinueOnError)
	options.AddFlags(flags)
	Expect(flags.Parse(args)).To(Succeed())
	for name, value := range map[string]string{"endpoint": sim.URL(), "kubernetes-version": "1.34.3", "firewall-controller-version": "v2.5.0"} {
		if !flags.Changed(name) {
			Expect(flags.Set(name, value)).To(Succeed())
		}
	}
	return cloudprofile.Generate(context.Background(), options, access, time.Now())
}

type generated struct {
	cloudprofile.Result
	gardencorev1beta1.CloudProfileSpec
	metalv1alpha1.MetalControlPlane
}

func generate(args ...string) generated {
	GinkgoHelper()
	result, err := run(args...)
	Expect(err).NotTo(HaveOccurred())
	var (
		profile gardencorev1beta1.CloudProfile
		config  metalv1alpha1.CloudProfileConfig
	)
	Expect(yaml.UnmarshalStrict(result.YAML, &profile)).To(Succeed())
	Expect(json.Unmarshal(profile.Spec.ProviderConfig.Raw, &config)).To(Succeed())
	return generated{result, profile.Spec, config.MetalControlPlanes[profile.Spec.Regions[0].Name]}
}

// refusal returns the error of a run that must fail without a profile.
func refusal(args ...string) error {
	GinkgoHelper()
	result, err := run(args...)
	Expect(err).To(HaveOccurred())
	Expect(result.YAML).To(BeEmpty())
	return err
}

// machineImages returns "<name> <version> <classification>" of each version.
func (g generated) machineImages() (versions []string) {
	for _, image := range g.MachineImages {
		for _, version := range image.Versions {
			versions = append(versions, image.Name+" "+version.Version+" "+string(*version.Classification)) //nolint:staticcheck // Its successor needs a feature gate.
		}
	}
	return versions
}

func addImages(images ...metalsim.Image) {
	GinkgoHelper()
	for _, image := range images {
		Expect(sim.AddImage(image)).To(Succeed())
	}
}

func firewallImage(id, classification string, expires time.Time) metalsim.Image {
	return metalsim.Image{ID: id, Features: []string{metalsim.FeatureFirewall}, Classification: classification, Expires: expires}
}

func addMachine(partition string, size metalsim.Size) {
	GinkgoHelper()
	sim.AddSize(size)
	Expect(sim.AddMachines(partition, size.ID, 1)).To(Succeed())
}

func answer(operation metalsim.Operation, body string) {
	sim.Inject(metalsim.Fault{Operation: operation, Effect: metalsim.RawReply(200, "application/json", body)})
}

func note(fragments ...string) OmegaMatcher {
	var matchers []OmegaMatcher
	for _, fragment := range fragments {
		matchers = append(matchers, ContainSubstring(fragment))
	}
	return And(matchers...)
}
