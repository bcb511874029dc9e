package gardenlet

import (
	"context"
	"fmt"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/gardener/gardener/pkg/component/gardener/access"
	"github.com/gardener/gardener/pkg/component/gardener/resourcemanager"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

func (s *Shoot) deployResourceManager(ctx context.Context) error {
	values, err := s.seed.ResourceManagerValues()
	if err != nil {
		return err
	}
	values.ResponsibilityMode = resourcemanager.ForShootOrVirtualGarden
	values.WatchedNamespace = &s.Namespace
	values.MachineNamespace = &s.Namespace
	values.TargetNamespaces = []string{metav1.NamespaceSystem, v1beta1constants.KubernetesDashboardNamespace, corev1.NamespaceNodeLease}
	values.AlwaysUpdate = new(true)
	values.MaxConcurrentTokenRequestorWorkers = new(int32(5))
	values.PriorityClassName = v1beta1constants.PriorityClassNameShootControlPlane400
	values.SecretNameServerCA = v1beta1constants.SecretNameCACluster

	deployer := resourcemanager.New(s.seed.Client, s.Namespace, s.secrets, values)
	if err := deployer.Deploy(ctx); err != nil {
		return err
	}
	if err := s.issueFirstToken(ctx, deployer.NewClusterAccessSecret()); err != nil {
		return err
	}
	if err := pods.WaitForDeployment(ctx, s.seed.Client, s.key(v1beta1constants.DeploymentNameGardenerResourceManager)); err != nil {
		return err
	}
	return s.deployGardenerAccess(ctx)
}

// issueFirstToken lets the resource manager into the shoot, after which it renews its own token. gardenlet does this
// with a temporary certificate and a restart.
func (s *Shoot) issueFirstToken(ctx context.Context, accessSecret *gardenerutils.AccessSecret) error {
	secret := accessSecret.Secret
	if err := s.seed.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret); err != nil || len(secret.Data[resourcesv1alpha1.DataKeyToken]) > 0 {
		return err
	}

	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: accessSecret.ServiceAccountName}}
	if err := seed.Create(ctx, s.Client, account, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "sandbox:resource-manager"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	}); err != nil {
		return err
	}
	request := &authenticationv1.TokenRequest{}
	if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return err
	}
	patch := client.MergeFrom(secret.DeepCopy())
	secret.Data = map[string][]byte{resourcesv1alpha1.DataKeyToken: []byte(request.Status.Token)}
	return s.seed.Client.Patch(ctx, secret, patch)
}

// deployGardenerAccess provides the kubeconfigs with which extensions reach the shoot. They read them through the
// API, where nothing can rewrite them, so these name the loopback address.
func (s *Shoot) deployGardenerAccess(ctx context.Context) error {
	values := access.Values{ServerInCluster: s.cluster.Address, ServerOutOfCluster: s.cluster.Address}
	if err := access.New(s.seed.Client, s.Namespace, s.secrets, values).Deploy(ctx); err != nil {
		return err
	}
	return steps.WaitFor(ctx, "Gardener's access to the shoot", func(ctx context.Context) error {
		secret, resource := &corev1.Secret{}, &resourcesv1alpha1.ManagedResource{}
		if err := s.seed.Client.Get(ctx, s.key(v1beta1constants.SecretNameGardenerInternal), secret); err != nil {
			return err
		}
		if !metav1.HasAnnotation(secret.ObjectMeta, resourcesv1alpha1.ServiceAccountTokenRenewTimestamp) {
			return fmt.Errorf("secret %s has no token", secret.Name)
		}
		if err := s.seed.Client.Get(ctx, s.key(access.ManagedResourceName), resource); err != nil {
			return err
		}
		return health.CheckManagedResourceApplied(resource)
	})
}
