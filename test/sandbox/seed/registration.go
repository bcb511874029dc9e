package seed

import (
	"context"
	"crypto/rand"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/charts"
)

const requestAnnotation = "sandbox.test/request"

// register applies the registration with the options' values, as an operator would, and returns it as it is stored.
func register(ctx context.Context, garden client.Client, options ProviderOptions, gardenAccess bool) (*charts.Registration, error) {
	file, err := charts.ReadRegistration(options.Registration)
	if err != nil {
		return nil, err
	}
	config, err := ConfigValues(options.Config)
	if err != nil {
		return nil, err
	}
	helm := file.Deployment.Helm
	if helm.Values.Raw, err = charts.MergeValues(string(helm.Values.Raw), config, options.Values); err != nil {
		return nil, err
	}

	deployment := &gardencorev1.ControllerDeployment{ObjectMeta: metav1.ObjectMeta{Name: file.Deployment.Name}}
	// A merge patch would drop the nulls in the values.
	if err := createOrUpdate(ctx, garden, deployment, func() error {
		// A new version makes gardenlet answer, also for the same values.
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, requestAnnotation, rand.Text())
		deployment.Helm, deployment.InjectGardenKubeconfig = helm, nil
		if gardenAccess {
			deployment.InjectGardenKubeconfig = file.Deployment.InjectGardenKubeconfig
		}
		return nil
	}); err != nil {
		return nil, err
	}
	registration := &gardencorev1beta1.ControllerRegistration{ObjectMeta: metav1.ObjectMeta{Name: file.Registration.Name}}
	if err := createOrUpdate(ctx, garden, registration, func() error {
		registration.Annotations, registration.Spec = file.Registration.Annotations, file.Registration.Spec
		return nil
	}); err != nil {
		return nil, err
	}
	return &charts.Registration{Deployment: *deployment, Registration: *registration}, nil
}

// createOrUpdate allows for gardener-controller-manager, which adds its finalizers meanwhile.
func createOrUpdate(ctx context.Context, garden client.Client, object client.Object, mutate controllerutil.MutateFn) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		_, err := controllerutil.CreateOrUpdate(ctx, garden, object, mutate)
		return err
	})
}

// createInstallation registers the provider, and creates the seed's ControllerInstallation under its fixed name. In a
// real garden, gardener-controller-manager keeps that up to date from then on.
func (s *Seed) createInstallation(ctx context.Context, garden client.Client, options ProviderOptions, gardenAccess bool) error {
	stored, err := register(ctx, garden, options, gardenAccess)
	if err != nil {
		return err
	}
	installation := s.installation()
	if level, ok := stored.Registration.Annotations[v1beta1constants.AnnotationPodSecurityEnforce]; ok {
		metav1.SetMetaDataAnnotation(&installation.ObjectMeta, v1beta1constants.AnnotationPodSecurityEnforce, level)
	}
	installation.Spec = gardencorev1beta1.ControllerInstallationSpec{
		SeedRef:         &corev1.ObjectReference{Name: s.Options.Name},
		RegistrationRef: corev1.ObjectReference{Name: stored.Registration.Name},
		DeploymentRef:   &corev1.ObjectReference{Name: stored.Deployment.Name},
	}
	return garden.Create(ctx, installation)
}
