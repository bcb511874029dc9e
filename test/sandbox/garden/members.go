package garden

import (
	"context"
	"errors"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component/garden/system/virtual"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/manifests"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// ProjectAdmin adds a member with all of an owner's roles to the project of a namespace. It returns that user's access
// once gardener-controller-manager has bound the roles.
func (g *Garden) ProjectAdmin(ctx context.Context, namespace string) (*rest.Config, error) {
	if err := g.deployRoles(ctx); err != nil {
		return nil, err
	}
	project := &gardencorev1beta1.Project{}
	if err := g.Client.Get(ctx, client.ObjectKey{Name: manifests.ProjectName(namespace)}, project); err != nil {
		return nil, err
	}
	admin := gardencorev1beta1.ProjectMember{
		Subject: rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "admin-of-" + project.Name},
		Role:    gardencorev1beta1.ProjectMemberAdmin,
		Roles:   []string{gardencorev1beta1.ProjectMemberUserAccessManager, gardencorev1beta1.ProjectMemberServiceAccountManager},
	}
	if !slices.ContainsFunc(project.Spec.Members, func(member gardencorev1beta1.ProjectMember) bool { return member.Subject == admin.Subject }) {
		patch := client.MergeFrom(project.DeepCopy())
		project.Spec.Members = append(project.Spec.Members, admin)
		if err := g.Client.Patch(ctx, project, patch); err != nil {
			return nil, err
		}
	}

	config := rest.CopyConfig(g.Config)
	config.Impersonate.UserName = admin.Name
	user, err := client.New(config, client.Options{Scheme: g.Client.Scheme(), Mapper: g.Client.RESTMapper()})
	if err != nil {
		return nil, err
	}
	return config, g.WaitFor(ctx, "the rights of "+admin.Name, func(ctx context.Context) error {
		return errors.Join(
			user.List(ctx, &corev1.SecretList{}, client.InNamespace(namespace)),
			user.List(ctx, &gardencorev1beta1.CloudProfileList{}),
			user.Get(ctx, client.ObjectKeyFromObject(project), project),
		)
	})
}

// deployRoles creates the roles and bindings that gardener-operator gives every garden.
func (g *Garden) deployRoles(ctx context.Context) error {
	rendered := fake.NewClientBuilder().WithScheme(kubernetes.SeedScheme).Build()
	if err := virtual.New(rendered, v1beta1constants.GardenNamespace, virtual.Values{SeedAuthorizerEnabled: true}).Deploy(ctx); err != nil {
		return err
	}
	objects, err := managedresources.GetObjects(ctx, rendered, v1beta1constants.GardenNamespace, virtual.ManagedResourceName)
	if err != nil {
		return err
	}
	// A namespace has no namespace itself, so this order creates it before its content.
	slices.SortFunc(objects, func(a, b client.Object) int { return len(a.GetNamespace()) - len(b.GetNamespace()) })
	return seed.Create(ctx, g.Client, objects...)
}
