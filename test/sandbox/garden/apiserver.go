package garden

import (
	"context"
	"net"

	gardencorev1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	operationsv1alpha1 "github.com/gardener/gardener/pkg/apis/operations/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	seedmanagementv1alpha1 "github.com/gardener/gardener/pkg/apis/seedmanagement/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/programs"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	apiServerName = string(programs.GardenerAPIServer)
	apiServerHost = apiServerName + "." + metav1.NamespaceSystem + ".svc"
)

// servedKinds has one kind of each group and version that gardener-apiserver serves.
func servedKinds() []schema.GroupVersionKind {
	return []schema.GroupVersionKind{
		gardencorev1beta1.SchemeGroupVersion.WithKind("Shoot"),
		gardencorev1.SchemeGroupVersion.WithKind("ControllerDeployment"),
		securityv1alpha1.SchemeGroupVersion.WithKind("CredentialsBinding"),
		seedmanagementv1alpha1.SchemeGroupVersion.WithKind("ManagedSeed"),
		operationsv1alpha1.SchemeGroupVersion.WithKind("Bastion"),
	}
}

func (g *Garden) startAPIServer() error {
	address, err := g.StartAggregatedServer(programs.GardenerAPIServer, "--cluster-identity="+seed.GardenIdentity, "--feature-gates=InPlaceNodeUpdates=true")
	g.apiServer.Store(&address)
	return err
}

func (g *Garden) resolveService(ctx context.Context, hostPort string) (string, error) {
	host, _, err := net.SplitHostPort(hostPort)
	if address := g.apiServer.Load(); err == nil && host == apiServerHost && address != nil {
		return *address, nil
	}
	return g.ResolveWebhook(ctx, hostPort)
}

// registerAPIs returns when kube-apiserver forwards the requests for each of Gardener's APIs to gardener-apiserver.
func (g *Garden) registerAPIs(ctx context.Context) error {
	// kube-apiserver backs off from a server that it finds unready.
	if err := g.waitForAPIServer(ctx); err != nil {
		return err
	}
	// For any other type of Service, kube-apiserver asks for endpoints, which may not be on loopback.
	objects := []client.Object{&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: apiServerName},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: apiServerHost},
	}}
	for _, kind := range servedKinds() {
		objects = append(objects, &apiregistrationv1.APIService{
			ObjectMeta: metav1.ObjectMeta{Name: kind.Version + "." + kind.Group},
			Spec: apiregistrationv1.APIServiceSpec{
				Group:                kind.Group,
				Version:              kind.Version,
				Service:              &apiregistrationv1.ServiceReference{Namespace: metav1.NamespaceSystem, Name: apiServerName},
				CABundle:             g.Config.CAData,
				GroupPriorityMinimum: 10000,
				VersionPriority:      10,
			},
		})
	}
	if err := seed.Create(ctx, g.Client, objects...); err != nil {
		return err
	}

	return g.WaitFor(ctx, "Gardener's APIs to be served", func(ctx context.Context) error {
		// A client remembers the versions of a group that it has seen once, so each attempt takes a new one.
		fresh, err := client.New(g.Config, client.Options{Scheme: g.Client.Scheme()})
		if err != nil {
			return err
		}
		for _, kind := range servedKinds() {
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err := fresh.List(ctx, list); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g *Garden) waitForAPIServer(ctx context.Context) error {
	config := rest.CopyConfig(g.Config)
	config.Host = "https://" + *g.apiServer.Load()
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	return g.WaitFor(ctx, apiServerName, func(ctx context.Context) error {
		return api.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}
