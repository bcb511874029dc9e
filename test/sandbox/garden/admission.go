package garden

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	admissionName = "gardener-extension-admission-metal"
	removeTimeout = 5 * time.Second
)

// DeployAdmission runs our admission as gardener-operator would, with further values for its charts as YAML, and
// returns when both API servers call it.
func (g *Garden) DeployAdmission(ctx context.Context, runtime Runtime, values string) error {
	g.runtime.Store(runtime.Kubelet)
	g.AdmissionLogFile = runtime.Kubelet.LogFile(runtimeNamespace, admissionName)

	objects, err := g.admissionObjects(ctx, runtime, values)
	if err != nil {
		return err
	}
	if runtime.Cluster != g.Cluster { // It may outlive the garden.
		g.cleanup.Add(func() { g.remove(runtime.Cluster.Client, objects) })
	}
	if err := seed.Create(ctx, runtime.Cluster.Client, objects...); err != nil {
		return err
	}
	if err := pods.WaitForDeployment(ctx, runtime.Cluster.Client, client.ObjectKey{Namespace: runtimeNamespace, Name: admissionName}); err != nil {
		return err
	}

	return g.WaitFor(ctx, "admission to register its webhooks", func(ctx context.Context) error {
		if err := g.checkWebhooks(ctx); err != nil {
			return fmt.Errorf("%w (log: %s)", err, g.AdmissionLogFile)
		}
		return nil
	})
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

// checkWebhooks sends requests that admission must act on. Each API server learns of the webhooks from its own cache.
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
