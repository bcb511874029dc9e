// Package duros renders duros-controller, which connects a shoot to its partition's Lightbits storage.
package duros

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/metal-stack/metal-lib/pkg/tag"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
)

const (
	// Name is the name of the Deployment, and of its accounts and roles in seed and shoot.
	Name = "duros-controller"
	// ResourceName is the name of the shoot's Duros resource.
	ResourceName = "shoot-default-storage"

	adminSecret = "duros-admin"
	secretPath  = "/duros"
	metricsPort = 8080
)

// Values are what the seed objects depend on.
type Values struct {
	Shoot                   *shoot.Shoot
	Image                   string
	Replicas                int32
	System                  configv1alpha1.DurosPartitionConfiguration
	Classes                 []durosv1.StorageClass
	GenericKubeconfigSecret string
}

// IsReachable reports whether one of the firewall's networks leads to the storage of the shoot's partition.
func IsReachable(s *shoot.Shoot, lookUp func(id string) (metal.Network, error)) (bool, error) {
	for _, id := range s.Firewall.Networks {
		network, err := lookUp(id)
		if err != nil {
			return false, err
		}
		if network.PartitionID == s.Owner.PartitionID && network.HasLabel(tag.NetworkPartitionStorage) {
			return true, nil
		}
	}
	return false, nil
}

// UsesMutualTLS reports whether the API's CA, certificate and key are all given. The controller ignores them otherwise.
func UsesMutualTLS(system configv1alpha1.DurosPartitionConfiguration) bool {
	return system.APICA != "" && system.APICert != "" && system.APIKey != ""
}

func selector() map[string]string {
	return map[string]string{v1beta1constants.LabelApp: Name}
}

// SeedObjects returns what runs duros-controller in the seed.
func SeedObjects(values Values) ([]client.Object, error) {
	namespace, selector := values.Shoot.Namespace, selector()
	files := credentialFiles(values.System)
	deployment := workload.SeedDeployment{
		Name:        Name,
		Namespace:   namespace,
		Selector:    selector,
		Replicas:    values.Replicas,
		UsesSeedAPI: true,
		// The controller reads its credentials only at start.
		Checksums: map[string]string{adminSecret: utils.ComputeSecretChecksum(files)},
		Container: container(values, files),
		Volumes:   []corev1.Volume{workload.SecretVolume(adminSecret, adminSecret)},
	}.Deployment()
	if err := gardenerutils.InjectGenericKubeconfig(deployment, values.GenericKubeconfigSecret, gardenerutils.SecretNamePrefixShootAccess+Name); err != nil {
		return nil, err
	}

	account := workload.Account{Name: Name, Namespace: namespace}
	return slices.Concat(
		account.GrantIn(namespace, Name,
			workload.Rule(durosv1.GroupName, "duros", workload.Read),
			workload.Rule(durosv1.GroupName, "duros/status", "update"),
			workload.Rule("coordination.k8s.io", "leases", "get create update"),
			workload.Rule("", "events", "create patch"),
		),
		[]client.Object{
			account.ServiceAccount(), deployment, workload.DisruptionBudget(deployment), workload.Autoscaler(deployment),
			workload.Secret(adminSecret, namespace, files),
			workload.EgressPolicy("egress-from-duros-controller-to-storage", namespace, selector,
				networkingv1.NetworkPolicyEgressRule{Ports: workload.TCP(443, 25005), To: workload.Addresses("0.0.0.0/0")}),
			&durosv1.Duros{
				ObjectMeta: metav1.ObjectMeta{Name: ResourceName, Namespace: namespace},
				Spec:       durosv1.Spec{MetalProjectID: values.Shoot.Owner.ProjectID, StorageClasses: values.Classes},
			},
		},
	), nil
}

// credentialFiles are named like the flags that take their paths.
func credentialFiles(system configv1alpha1.DurosPartitionConfiguration) map[string][]byte {
	files := map[string][]byte{"admin-token": []byte(system.AdminToken), "admin-key": []byte(system.AdminKey)}
	if UsesMutualTLS(system) {
		files["api-ca"], files["api-cert"], files["api-key"] = []byte(system.APICA), []byte(system.APICert), []byte(system.APIKey)
	}
	return files
}

func container(values Values, files map[string][]byte) corev1.Container {
	args := []string{
		"-namespace=" + values.Shoot.Namespace,
		"-endpoints=" + workload.Literal(strings.Join(values.System.Endpoints, ",")),
		"-api-endpoint=" + workload.Literal(values.System.APIEndpoint),
		"-shoot-kubeconfig=" + gardenerutils.PathGenericKubeconfig,
		"-enable-leader-election",
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		args = append(args, "-"+file+"="+secretPath+"/"+file)
	}
	return corev1.Container{
		Name:  Name,
		Image: values.Image,
		Args:  args,
		Ports: []corev1.ContainerPort{{Name: "metrics", ContainerPort: metricsPort, Protocol: corev1.ProtocolTCP}},
		// It has no health endpoint.
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(metricsPort)}}},
		Resources:      workload.Requests("20m", "32Mi"),
		VolumeMounts:   []corev1.VolumeMount{{Name: adminSecret, MountPath: secretPath, ReadOnly: true}},
	}
}

// Get returns the shoot's Duros resource, or nil if it has none.
func Get(ctx context.Context, seed client.Reader, namespace string) (*durosv1.Duros, error) {
	resource := &durosv1.Duros{}
	switch err := seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ResourceName}, resource); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the Duros resource: %w", err)
	}
	return resource, nil
}
