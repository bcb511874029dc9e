package seed

import (
	"context"
	"crypto/rand"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	if _, err := controllerutil.CreateOrUpdate(ctx, garden, deployment, func() error {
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
	if _, err := controllerutil.CreateOrUpdate(ctx, garden, registration, func() error {
		registration.Annotations, registration.Spec = file.Registration.Annotations, file.Registration.Spec
		return nil
	}); err != nil {
		return nil, err
	}
	return &charts.Registration{Deployment: *deployment, Registration: *registration}, nil
}

// requestInstallation stands in for gardener-controller-manager, which points each seed's ControllerInstallation at
// the latest version of a registration.
func (s *Seed) requestInstallation(ctx context.Context, garden client.Client, stored *charts.Registration) error {
	deployment, registration := stored.Deployment, stored.Registration
	installation := s.installation()
	// Unlike an update, a patch cannot conflict with gardenlet's reports.
	_, err := controllerutils.GetAndCreateOrMergePatch(ctx, garden, installation, func() error {
		if level, ok := registration.Annotations[v1beta1constants.AnnotationPodSecurityEnforce]; ok {
			metav1.SetMetaDataAnnotation(&installation.ObjectMeta, v1beta1constants.AnnotationPodSecurityEnforce, level)
		}
		installation.Spec = gardencorev1beta1.ControllerInstallationSpec{
			SeedRef:         &corev1.ObjectReference{Name: s.Options.Name},
			RegistrationRef: corev1.ObjectReference{Name: registration.Name, ResourceVersion: registration.ResourceVersion},
			DeploymentRef:   &corev1.ObjectReference{Name: deployment.Name, ResourceVersion: deployment.ResourceVersion},
		}
		return nil
	})
	return err
}
