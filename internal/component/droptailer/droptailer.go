// Package droptailer renders droptailer, which prints the firewall's packet log in the shoot.
package droptailer

import (
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils"
	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
)

const (
	// Name is the name of the Deployment, and the host name by which the firewall calls it.
	Name = "droptailer"
	// ServerSecretName is the name of the server's certificate, in the secrets manager and in the shoot.
	ServerSecretName = Name + "-server"
	// ClientSecretName is the name under which the firewall looks for its certificate.
	ClientSecretName = Name + "-client"

	namespace       = firewallv2.FirewallShootNamespace
	certificatePath = "/certificates"
)

// Objects returns droptailer for the shoot.
func Objects(image string, secrets workload.Secrets) []client.Object {
	server, firewall := secrets[ServerSecretName].Data, secrets[ClientSecretName].Data
	selector := map[string]string{"k8s-app": Name}
	deployment := workload.ShootWorkload{
		Name:      Name,
		Namespace: namespace,
		Selector:  selector,
		// The firewall finds the pod's IP by this label.
		Labels: map[string]string{v1beta1constants.LabelApp: Name},
		Checksums: map[string]string{
			ServerSecretName: utils.ComputeSecretChecksum(server),
			ClientSecretName: utils.ComputeSecretChecksum(firewall),
		},
		Pod: corev1.PodSpec{
			PriorityClassName: v1beta1constants.PriorityClassNameShootSystem600,
			Volumes:           []corev1.Volume{workload.SecretVolume(ServerSecretName, ServerSecretName)},
			Containers: []corev1.Container{{
				Name:  Name,
				Image: image,
				Env: []corev1.EnvVar{
					{Name: "SERVER_CERTIFICATE", Value: certificatePath + "/" + secretsutils.DataKeyCertificate},
					{Name: "SERVER_KEY", Value: certificatePath + "/" + secretsutils.DataKeyPrivateKey},
					{Name: "SERVER_CA_CERTIFICATE", Value: certificatePath + "/" + secretsutils.DataKeyCertificateCA},
				},
				Ports:           []corev1.ContainerPort{{ContainerPort: 50051, Protocol: corev1.ProtocolTCP}},
				Resources:       workload.Requests("10m", "32Mi"),
				SecurityContext: workload.Confined(),
				VolumeMounts:    []corev1.VolumeMount{{Name: ServerSecretName, MountPath: certificatePath, ReadOnly: true}},
			}},
		},
	}.Deployment()

	return []client.Object{
		deployment, workload.DisruptionBudget(deployment),
		workload.Secret(ServerSecretName, namespace, server),
		workload.Secret(ClientSecretName, namespace, firewall),
		workload.EgressPolicy(Name, namespace, selector),
	}
}
