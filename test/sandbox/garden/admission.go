package garden

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	webhookcmd "github.com/gardener/gardener/extensions/pkg/webhook/cmd"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	// tokenValidity outlasts any sandbox, since nothing renews the token.
	tokenValidity = 365 * 24 * time.Hour
	removeTimeout = 5 * time.Second
)

// AdmissionOptions configures admission.
type AdmissionOptions struct {
	// Args follow the sandbox's own flags, and so override them.
	Args []string
	Env  map[string]string
}

// DeployAdmission runs our admission as gardener-operator would, and returns when both API servers call it.
func (g *Garden) DeployAdmission(ctx context.Context, runtime Runtime, options AdmissionOptions) error {
	g.runtime.Store(runtime.Kubelet)
	g.AdmissionLogFile = runtime.Kubelet.LogFile(runtimeNamespace, admissionName)

	if err := seed.Create(ctx, g.Client, admissionGardenObjects()...); err != nil {
		return err
	}
	kubeconfig, err := g.admissionKubeconfig(ctx)
	if err != nil {
		return err
	}
	objects := admissionRuntimeObjects(options, kubeconfig)
	if runtime.Cluster != g.Cluster { // It may outlive the garden.
		g.cleanup.Add(func() { g.remove(runtime.Cluster.Client, objects) })
	}
	if err := seed.Create(ctx, runtime.Cluster.Client, objects...); err != nil {
		return err
	}
	if err := pods.WaitForDeployment(ctx, runtime.Cluster.Client, client.ObjectKey{Namespace: runtimeNamespace, Name: admissionName}); err != nil {
		return err
	}

	if _, some := pods.Args(options.Args).Get(webhookcmd.DisableFlag); some {
		return nil // There may be no webhook to wait for.
	}
	return g.WaitFor(ctx, "admission to register its webhooks", func(ctx context.Context) error {
		if err := g.checkWebhooks(ctx); err != nil {
			return fmt.Errorf("%w (log: %s)", err, g.AdmissionLogFile)
		}
		return nil
	})
}

// admissionKubeconfig has the rights of admission's ServiceAccount in the garden.
func (g *Garden) admissionKubeconfig(ctx context.Context) ([]byte, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenValidity.Seconds()))}}
	if err := g.Client.SubResource("token").Create(ctx, admissionGardenAccount(), request); err != nil {
		return nil, err
	}
	config, err := clientcmd.LoadFromFile(g.Kubeconfig)
	if err != nil {
		return nil, err
	}
	config.AuthInfos[name].Token = request.Status.Token
	return clientcmd.Write(*config)
}

func (g *Garden) remove(runtime client.Client, objects []client.Object) {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	for _, object := range objects {
		if err := runtime.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			g.options.Log.Error("Could not remove admission", "error", err)
		}
	}
}

// checkWebhooks tries them out, because each API server learns of them from a cache of its own.
func (g *Garden) checkWebhooks(ctx context.Context) error {
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{}
	if err := g.Client.Get(ctx, client.ObjectKey{Name: admissionName}, mutating); err != nil {
		return err
	}
	for _, webhook := range mutating.Webhooks {
		if len(webhook.ClientConfig.CABundle) == 0 {
			return errors.New("they have no CA bundle")
		}
	}
	for _, object := range []client.Object{profileWithoutProviderConfig(), secretWithoutCredentials()} {
		switch err := g.Client.Create(ctx, object, client.DryRunAll); {
		case err == nil:
			return fmt.Errorf("a faulty %T passes", object)
		case !strings.Contains(err.Error(), "denied the request"):
			return err
		}
	}
	return nil
}

// profileWithoutProviderConfig satisfies Gardener, but not us.
func profileWithoutProviderConfig() *gardencorev1beta1.CloudProfile {
	const probe = "probe"
	one := resource.MustParse("1")
	return &gardencorev1beta1.CloudProfile{
		ObjectMeta: metav1.ObjectMeta{Name: probe},
		Spec: gardencorev1beta1.CloudProfileSpec{
			Type:         metalv1alpha1.ProviderType,
			Kubernetes:   gardencorev1beta1.KubernetesSettings{Versions: []gardencorev1beta1.ExpirableVersion{{Version: "1.35.0"}}},
			Regions:      []gardencorev1beta1.Region{{Name: probe}},
			MachineTypes: []gardencorev1beta1.MachineType{{Name: probe, CPU: one, Memory: one}},
			MachineImages: []gardencorev1beta1.MachineImage{{Name: probe, Versions: []gardencorev1beta1.MachineImageVersion{{
				ExpirableVersion: gardencorev1beta1.ExpirableVersion{Version: "1.0.0"},
				CRI:              []gardencorev1beta1.CRI{{Name: gardencorev1beta1.CRINameContainerD}},
			}}}},
		},
	}
}

func secretWithoutCredentials() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: v1beta1constants.GardenNamespace,
		Name:      "probe",
		Labels:    map[string]string{v1beta1constants.LabelShootProviderPrefix + metalv1alpha1.ProviderType: "true"},
	}}
}
