// Package malformed_test feeds malformed provider configurations to every entry point that reads them from users.
// It calls the webhooks' handlers directly, where no server would catch a panic.
package malformed_test

import (
	"context"
	"encoding/json"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	gardenertest "github.com/gardener/gardener/pkg/utils/test"
	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/defaulting"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/admission/validation"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	admissionwebhook "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/admission"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/webhook/controlplane"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

func init() { logf.SetLogger(logr.Discard()) }

// The places at which users write a provider configuration.
const (
	profileConfig      = "/spec/providerConfig"
	networkConfig      = "/spec/networking/providerConfig"
	imageConfig        = fixture.Pool + "/machine/image/providerConfig"
	auditConfig        = "/spec/extensions/0/providerConfig"
	environmentsConfig = "/spec/extensions/1/providerConfig"
)

// site is one such place, with a valid configuration that uses all fields.
type site struct {
	pointer string
	valid   fixture.Manifest
}

var (
	exampleProfile = fixture.Example("cloudprofile.yaml", "CloudProfile")
	exampleShoot   = fixture.Example("forbidden/shoot.yaml", "Shoot").
			With("/spec/extensions = [{type: metal-audit, providerConfig: {outputs: [{type: stdout}]}}, {type: metal-environments}]")

	sites = []site{
		{fixture.Infrastructure, fixture.FromYAML(`{apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1, kind: InfrastructureConfig,
  partitionID: partition-a, projectID: p, firewall: {size: n1-medium-x86, image: "", networks: [internet], controllerVersion: auto, firewallHealthTimeout: 1m,
  replicas: 2, updateStrategy: Recreate, logAcceptedConnections: true, rateLimits: [{networkID: internet, rateLimit: 1}], egressRules: [{networkID: internet, ips: [192.0.2.1]}]}}`)},
		{fixture.ControlPlane, fixture.FromYAML(`{networkAccessType: forbidden, customDefaultStorageClass: {className: gold}, csiLvm: {devicePattern: /dev/sda},
  cloudControllerManager: {defaultExternalNetwork: internet, featureGates: {AllAlpha: false}}, featureGates: {disableCsiLvm: true}}`)},
		{networkConfig, fixture.FromYAML(`{backend: none, ipv4: {pool: ipip}, typha: {}, overlay: {enabled: false}}`)},
		{imageConfig, fixture.FromYAML(`{networkIsolation: {registryMirrors: [{endpoint: "https://mirror.example.com", port: 443, mirrorOf: [gcr.io]}]}}`)},
		{auditConfig, fixture.FromYAML(`{webhookMode: blocking, replicas: 1, outputs: [{name: a, type: https, url: "https://a.example.com"}]}`)},
		{environmentsConfig, fixture.FromYAML(`{defaultLimits: {default: {cpu: 1}, max: {cpu: 2}}, environments: [{app: a, name: b, adminGroups: [g], pipelineServiceAccounts: [{name: p}],
  egress: [{cidrs: [192.0.2.0/24], ports: [{port: 1, endPort: 2, protocol: UDP}]}], aliases: [{name: a, host: a.example.com}]}]}`)},
		{profileConfig, fixture.Manifest(exampleProfile.At(profileConfig))},
	}

	gardenScheme, seedScheme = scheme.NewForGarden(), scheme.New()
	options                  = admissionwebhook.Options{Defaults: must(defaulting.FromEnvironment(nil)), Policy: validation.Policy{RequireTenant: true}}
	imageVector              = must(images.Load("", ""))
)

func must[T any](value T, err error) T {
	utilruntime.Must(err)
	return value
}

// landscape is a Shoot and its profiles.
type landscape struct {
	shoot, profile, namespacedProfile fixture.Manifest
}

// landscapeWith puts a configuration, which is valid JSON, into its place as it is.
func landscapeWith(at site, config []byte) landscape {
	place := func(m fixture.Manifest, pointer string) fixture.Manifest {
		return fixture.Manifest(strings.Replace(string(m.With(pointer+" = PLACE")), `"PLACE"`, string(config), 1))
	}
	namespaced := fixture.FromYAML(`{apiVersion: core.gardener.cloud/v1beta1, kind: NamespacedCloudProfile,
  metadata: {name: own, namespace: garden-dev}, spec: {parent: {kind: CloudProfile, name: metal}}}`).
		With("/status/cloudProfileSpec = " + exampleProfile.At("/spec"))
	if at.pointer == profileConfig {
		return landscape{exampleShoot, place(exampleProfile, profileConfig), place(namespaced, profileConfig)}
	}
	return landscape{place(exampleShoot, at.pointer), exampleProfile, namespaced}
}

func managerWith(scheme *runtime.Scheme, objects ...client.Object) manager.Manager {
	// The builder's own tracker takes far longer to set up than a case takes to run.
	tracker := clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(tracker).WithObjects(objects...).Build()
	return &gardenertest.FakeManager{Client: c, APIReader: c, Scheme: scheme, Logger: logr.Discard()}
}

func decoded[T any](m fixture.Manifest) *T {
	object := new(T)
	utilruntime.Must(json.Unmarshal(m, object))
	return object
}

// send returns the reply, and the object with the reply's patch applied. stored is nil for a creation.
func send(g Gomega, webhook *extensionswebhook.Webhook, object, stored fixture.Manifest) (admission.Response, fixture.Manifest) {
	kind := decoded[metav1.TypeMeta](object).GroupVersionKind()
	response := webhook.Webhook.Handler.Handle(context.Background(), admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind(kind), Object: runtime.RawExtension{Raw: object}, OldObject: runtime.RawExtension{Raw: stored},
	}})
	if !response.Allowed {
		g.Expect(response.Result.Message).NotTo(BeEmpty())
	}
	if len(response.Patches) == 0 {
		return response, object
	}
	patched, err := must(jsonpatch.DecodePatch(must(json.Marshal(response.Patches)))).Apply(object)
	g.Expect(err).NotTo(HaveOccurred())
	return response, patched
}

// asReceived is the Shoot as gardener-apiserver hands it to a webhook.
func (l landscape) asReceived() fixture.Manifest {
	shoot := decoded[gardencorev1beta1.Shoot](l.shoot)
	utilruntime.Must(apiserver.Default(shoot, nil, &decoded[gardencorev1beta1.CloudProfile](exampleProfile).Spec))
	return must(json.Marshal(shoot))
}

// throughAdmission creates and updates every object, and reports whether the new Shoot was accepted.
func (l landscape) throughAdmission(g Gomega) (accepted bool) {
	secret, binding := fixture.PlainCredentials()
	mgr := managerWith(gardenScheme, decoded[gardencorev1beta1.CloudProfile](l.profile), decoded[corev1.Secret](secret), decoded[securityv1alpha1.CredentialsBinding](binding))
	mutator, validator := must(admissionwebhook.NewMutator(mgr, options)), must(admissionwebhook.NewValidator(mgr, options))
	defaulted := func(object, stored fixture.Manifest) fixture.Manifest {
		_, once := send(g, mutator, object, stored)
		again, _ := send(g, mutator, once, stored)
		g.Expect(again.Patches).To(BeEmpty(), "defaulting twice differs from defaulting once")
		return once
	}

	_, valid := send(g, mutator, landscape{shoot: exampleShoot}.asReceived(), nil)
	created := defaulted(l.asReceived(), nil)
	send(g, validator, defaulted(l.asReceived(), valid), valid)
	send(g, validator, defaulted(valid, created), created)
	unrelated, _ := send(g, validator, defaulted(created.With(fixture.Pool+"/maximum = 9"), created), created)
	g.Expect(unrelated.Allowed).To(BeTrue(), "a stored configuration blocks an unrelated edit: %v", unrelated.Result)

	for _, pair := range [][2]fixture.Manifest{{l.profile, nil}, {l.profile, exampleProfile}, {exampleProfile, l.profile}, {defaulted(l.namespacedProfile, nil), nil}} {
		send(g, validator, pair[0], pair[1])
	}
	response, _ := send(g, validator, created, nil)
	return response.Allowed
}

func validateText(g Gomega, text string) validate.Result {
	result := validate.Run(validate.Options{Paths: []string{"-"}, Stdin: strings.NewReader(text), Defaults: options.Defaults, Policy: options.Policy})
	var out strings.Builder
	g.Expect(result.WriteText(&out)).To(Succeed())
	g.Expect(output.Write(&out, "json", result)).To(Succeed())
	return result
}

// throughValidate reports whether the Shoot has no finding.
func (l landscape) throughValidate(g Gomega) (accepted bool) {
	accepted = true
	for _, finding := range validateText(g, fixture.Stream(l.profile, l.namespacedProfile, l.shoot)).Findings {
		g.Expect(finding.Message).NotTo(HavePrefix("Internal error"))
		accepted = accepted && finding.Kind != "Shoot"
	}
	return accepted
}

// throughSeedWebhook reports whether an OperatingSystemConfig of the shoot, with the given providerConfig, was accepted.
func (l landscape) throughSeedWebhook(g Gomega, config []byte) (accepted bool) {
	webhook := must(controlplane.New(managerWith(seedScheme, &extensionsv1alpha1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: fixture.Namespace},
		Spec:       extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: l.asReceived()}, CloudProfile: runtime.RawExtension{Raw: l.profile}},
	}), controlplane.Options{Images: imageVector}))
	osc := must(json.Marshal(extensionsv1alpha1.OperatingSystemConfig{
		TypeMeta:   metav1.TypeMeta{APIVersion: extensionsv1alpha1.SchemeGroupVersion.String(), Kind: extensionsv1alpha1.OperatingSystemConfigResource},
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "default", Labels: map[string]string{"worker.gardener.cloud/pool": "default"}},
		Spec: extensionsv1alpha1.OperatingSystemConfigSpec{
			DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: "debian", ProviderConfig: &runtime.RawExtension{Raw: config}},
			Purpose:     extensionsv1alpha1.OperatingSystemConfigPurposeProvision,
		},
	}))
	response, once := send(g, webhook, osc, nil)
	again, _ := send(g, webhook, once, osc)
	g.Expect(again.Patches).To(BeEmpty())
	return response.Allowed
}
