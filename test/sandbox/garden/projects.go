package garden

import (
	"context"
	"fmt"
	"strings"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/controllerutils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// EnsureProject creates the Project of a namespace garden-<project>, and returns when Shoots can be created in it.
func (g *Garden) EnsureProject(ctx context.Context, namespace string) error {
	project := &gardencorev1beta1.Project{
		ObjectMeta: metav1.ObjectMeta{Name: manifests.ProjectName(namespace)},
		Spec:       gardencorev1beta1.ProjectSpec{Namespace: &namespace},
	}
	// gardener-controller-manager adopts a namespace that has these labels. Apply may have created it for a Secret.
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	if _, err := controllerutils.GetAndCreateOrMergePatch(ctx, g.Client, object, func() error {
		metav1.SetMetaDataLabel(&object.ObjectMeta, v1beta1constants.GardenRole, v1beta1constants.GardenRoleProject)
		metav1.SetMetaDataLabel(&object.ObjectMeta, v1beta1constants.ProjectName, project.Name)
		return nil
	}); err != nil {
		return err
	}
	if err := seed.Create(ctx, g.Client, project); err != nil {
		return fmt.Errorf("creating the project of namespace %s: %w", namespace, err)
	}
	return g.WaitFor(ctx, "project "+project.Name, func(ctx context.Context) error {
		if err := g.Client.Get(ctx, client.ObjectKeyFromObject(project), project); err != nil {
			return err
		}
		if g.options.ControllerManager && project.Status.Phase != gardencorev1beta1.ProjectReady {
			return fmt.Errorf("its phase is %q (log: garden/%s.log)", project.Status.Phase, programs.GardenerControllerManager)
		}
		// gardener-apiserver looks projects up in a cache. Only its reason for refusing a Shoot shows whether the Project is in it.
		err := g.Client.Create(ctx, &gardencorev1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe"}}, client.DryRunAll)
		if err != nil && strings.Contains(err.Error(), "could not find referenced project") {
			return err
		}
		return nil
	})
}
