package garden

import (
	"context"
	"errors"
	"fmt"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/hack/release/bundle"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/charts"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

// The names that gardener-operator derives from an Extension's.
const (
	runtimeNamespace = v1beta1constants.GardenNamespace
	ownerNamespace   = "extension-" + metalv1alpha1.ExtensionName
	accountName      = "extension-admission-" + metalv1alpha1.ExtensionName
)

// admissionObjects installs admission's rights in the garden, and returns its objects for the runtime cluster.
func (g *Garden) admissionObjects(ctx context.Context, runtime Runtime, values string) ([]client.Object, error) {
	if runtime.WithoutOperator {
		const plain = "{vpa: {enabled: false}, gardener: {virtualCluster: {enabled: false}}}"
		rights, rightsErr := render(bundle.AdmissionApplication, runtimeNamespace, g.Version, plain, values)
		objects, err := render(bundle.AdmissionRuntime, runtimeNamespace, g.Version, plain, values)
		return append(rights, objects...), errors.Join(rightsErr, err)
	}
	account, err := g.installApplicationChart(ctx, values)
	if err != nil {
		return nil, err
	}
	return g.runtimeObjects(ctx, runtime, account, values)
}

// installApplicationChart gives admission its rights in the garden, and returns its ServiceAccount there.
func (g *Garden) installApplicationChart(ctx context.Context, values string) (*corev1.ServiceAccount, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: accountName}}
	objects, err := render(bundle.AdmissionApplication, ownerNamespace, g.Version, values,
		fmt.Sprintf("gardener: {virtualCluster: {enabled: true, serviceAccount: {name: %s, namespace: %s}}}", account.Name, account.Namespace))
	if err != nil {
		return nil, err
	}
	return account, seed.Create(ctx, g.Client, append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ownerNamespace}}, account)...)
}

// runtimeObjects renders the runtime chart, and gives its Deployment the account's access to the garden.
func (g *Garden) runtimeObjects(ctx context.Context, runtime Runtime, account *corev1.ServiceAccount, values string) ([]client.Object, error) {
	const priorityClass = v1beta1constants.PriorityClassNameGardenSystem400
	var noVPA string
	if runtime.Cluster == g.Cluster { // A garden lacks the CRD.
		noVPA = "vpa: {enabled: false}"
	}
	objects, err := render(bundle.AdmissionRuntime, runtimeNamespace, runtime.Cluster.Version, noVPA, values,
		fmt.Sprintf("gardener: {virtualCluster: {enabled: true, namespace: %s}, runtimeCluster: {priorityClassName: %s}}", ownerNamespace, priorityClass))
	if err != nil {
		return nil, err
	}
	access, err := g.accessSecret(ctx, account)
	for _, object := range objects {
		if deployment, ok := object.(*appsv1.Deployment); ok && err == nil {
			err = gardenerutils.InjectGenericGardenKubeconfig(deployment, access.Name, access.Name, gardenerutils.VolumeMountPathGenericKubeconfig)
		}
	}
	return append(append(seed.PriorityClasses(priorityClass), access), objects...), err
}

// accessSecret stands in for both the generic kubeconfig and the token that gardener-operator has renewed.
func (g *Garden) accessSecret(ctx context.Context, account *corev1.ServiceAccount) (*corev1.Secret, error) {
	token, tokenErr := g.tokenFor(ctx, account)
	config, err := clientcmd.LoadFromFile(g.Kubeconfig)
	if err := errors.Join(err, tokenErr); err != nil {
		return nil, err
	}
	config.AuthInfos[name].Token, config.AuthInfos[name].TokenFile = "", gardenerutils.PathShootToken
	kubeconfig, err := clientcmd.Write(*config)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: runtimeNamespace, Name: "shoot-access-" + account.Name},
		Data:       map[string][]byte{secretsutils.DataKeyKubeconfig: kubeconfig, resourcesv1alpha1.DataKeyToken: []byte(token)},
	}, err
}

func render(chart bundle.Chart, namespace, kubernetesVersion string, values ...string) ([]client.Object, error) {
	root, err := programs.RepositoryRoot()
	if err != nil {
		return nil, err
	}
	archive, err := bundle.Development(root).Package(chart)
	if err != nil {
		return nil, err
	}
	return charts.Installation{Archive: archive, Release: metalv1alpha1.ExtensionName, Namespace: namespace, KubernetesVersion: kubernetesVersion, Values: values}.Objects()
}
