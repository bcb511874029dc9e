package gardenlet

import (
	"context"
	"net"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/imagevector"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/gardener/gardener/pkg/component/extensions/operatingsystemconfig"
	"github.com/gardener/gardener/pkg/component/extensions/worker"
	"github.com/gardener/gardener/pkg/component/nodemanagement/machinecontrollermanager"
	imagevectorutils "github.com/gardener/gardener/pkg/utils/imagevector"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	netutils "k8s.io/utils/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/pods"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// clusterDNSOffset is where in the service range Gardener puts CoreDNS.
const clusterDNSOffset = 10

func (s *Shoot) reconcileOperatingSystemConfigs(ctx context.Context) error {
	if err := s.generateCA(ctx, v1beta1constants.SecretNameCAKubelet, "kubelet"); err != nil {
		return err
	}
	values, err := s.operatingSystemConfigValues()
	if err != nil {
		return err
	}
	s.operatingSystemConfigs = s.operatingSystemConfigDeployer(values)
	if err := s.operatingSystemConfigs.Deploy(ctx); err != nil {
		return err
	}
	return s.operatingSystemConfigs.Wait(ctx)
}

func (s *Shoot) operatingSystemConfigDeployer(values *operatingsystemconfig.Values) operatingsystemconfig.Interface {
	return operatingsystemconfig.New(s.seed.Logr(), s.seed.Client, s.secrets, values, steps.Interval, deployerTimeout, deployerTimeout)
}

func (s *Shoot) operatingSystemConfigValues() (*operatingsystemconfig.Values, error) {
	shoot := s.manifests.Shoot
	version, err := semver.NewVersion(shoot.Spec.Kubernetes.Version)
	if err != nil {
		return nil, err
	}
	images, err := s.nodeImages()
	if err != nil {
		return nil, err
	}
	_, services, err := net.ParseCIDR(*shoot.Spec.Networking.Services)
	if err != nil {
		return nil, err
	}
	clusterDNS, err := netutils.GetIndexedIP(services, clusterDNSOffset)
	if err != nil {
		return nil, err
	}

	values := &operatingsystemconfig.Values{
		Namespace:                 s.Namespace,
		KubernetesVersion:         version,
		Workers:                   shoot.Spec.Provider.Workers,
		CredentialsRotationStatus: rotationOf(shoot),
		InitValues:                operatingsystemconfig.InitValues{APIServerURL: "https://" + s.apiServerHost()},
		OriginalValues: operatingsystemconfig.OriginalValues{
			CABundle:               string(s.caBundle()),
			ClusterDNSAddresses:    []string{clusterDNS.String()},
			ClusterDomain:          gardencorev1beta1.DefaultDomain,
			Images:                 images,
			KubeletConfig:          shoot.Spec.Kubernetes.Kubelet,
			KubeProxyConfig:        shoot.Spec.Kubernetes.KubeProxy,
			KubeProxyEnabled:       v1beta1helper.KubeProxyEnabled(shoot.Spec.Kubernetes.KubeProxy),
			MachineTypes:           s.manifests.CloudProfile.Spec.MachineTypes,
			NodeLocalDNSEnabled:    v1beta1helper.IsNodeLocalDNSEnabled(shoot.Spec.SystemComponents),
			NodeMonitorGracePeriod: *shoot.Spec.Kubernetes.KubeControllerManager.NodeMonitorGracePeriod,
			PrimaryIPFamily:        shoot.Spec.Networking.IPFamilies[0],
			Sysctls:                v1beta1helper.GetGlobalSysctls(shoot),
		},
	}
	if key := s.sshPublicKey(); key != nil {
		values.SSHAccessEnabled, values.SSHPublicKeys = true, []string{string(key)}
	}
	return values, nil
}

func (s *Shoot) nodeImages() (map[string]*imagevectorutils.Image, error) {
	version := s.manifests.Shoot.Spec.Kubernetes.Version
	images, err := imagevectorutils.FindImages(imagevector.Containers(),
		[]string{imagevector.ContainerImageNamePauseContainer, imagevector.ContainerImageNameValitail, imagevector.ContainerImageNameOpentelemetryCollector},
		imagevectorutils.RuntimeVersion(version), imagevectorutils.TargetVersion(version))
	if err != nil {
		return nil, err
	}
	nodeAgent, err := imagevector.Containers().FindImage(imagevector.ContainerImageNameGardenerNodeAgent)
	if err != nil {
		return nil, err
	}
	nodeAgent.WithOptionalTag(s.seed.GardenerVersion)
	images[imagevector.ContainerImageNameGardenerNodeAgent] = nodeAgent
	return images, nil
}

func (s *Shoot) deployMachineControllerManager(ctx context.Context) error {
	image, err := imagevector.Containers().FindImage(imagevector.ContainerImageNameMachineControllerManager)
	if err != nil {
		return err
	}
	replicas, err := s.machineControllerManagerReplicas(ctx)
	if err != nil {
		return err
	}
	values := machinecontrollermanager.Values{Image: image.String(), Replicas: replicas}
	if err := machinecontrollermanager.New(s.seed.Client, s.Namespace, s.secrets, values).Deploy(ctx); err != nil || replicas == 0 {
		return err
	}
	return pods.WaitForDeployment(ctx, s.seed.Client, s.key(v1beta1constants.DeploymentNameMachineControllerManager))
}

// machineControllerManagerReplicas is zero for a shoot that stays hibernated, and leaves the start to the Worker in a
// restore, unless the shoot is also going into hibernation or waking up.
func (s *Shoot) machineControllerManagerReplicas(ctx context.Context) (int32, error) {
	shoot, deployments := s.manifests.Shoot, &machinev1alpha1.MachineDeploymentList{}
	err := s.seed.Client.List(ctx, deployments, client.InNamespace(s.Namespace))
	hasMachines := slices.ContainsFunc(deployments.Items, func(deployment machinev1alpha1.MachineDeployment) bool { return deployment.Status.Replicas > 0 })
	waitsForRestore := s.restoredState() != nil && v1beta1helper.HibernationIsEnabled(shoot) == shoot.Status.IsHibernated
	if shoot.DeletionTimestamp == nil && !hasMachines && (s.staysHibernated() || waitsForRestore) {
		return 0, err
	}
	return 1, err
}

func (s *Shoot) worker(values *worker.Values) extension {
	values.Namespace, values.Name = s.Namespace, s.Name
	return extension{
		kind:     extensionsv1alpha1.WorkerResource,
		object:   &extensionsv1alpha1.Worker{ObjectMeta: s.meta(s.Name)},
		client:   s.seed.Client,
		state:    s.restoredState(),
		deployer: worker.New(s.seed.Logr(), s.seed.Client, values, steps.Interval, deployerTimeout, deployerTimeout),
	}
}

func (s *Shoot) reconcileWorker(ctx context.Context) error {
	spec := s.manifests.Shoot.Spec
	version, err := semver.NewVersion(spec.Kubernetes.Version)
	if err != nil {
		return err
	}
	if err := s.worker(&worker.Values{
		Type:                         spec.Provider.Type,
		Region:                       spec.Region,
		Workers:                      spec.Provider.Workers,
		KubernetesVersion:            version,
		KubeletConfig:                spec.Kubernetes.Kubelet,
		MachineTypes:                 s.manifests.CloudProfile.Spec.MachineTypes,
		NodeLocalDNSEnabled:          v1beta1helper.IsNodeLocalDNSEnabled(spec.SystemComponents),
		SSHPublicKey:                 s.sshPublicKey(),
		InfrastructureProviderStatus: s.infrastructureStatus,

		WorkerPoolNameToOperatingSystemConfigsMap: s.operatingSystemConfigs.WorkerPoolNameToOperatingSystemConfigsMap(),
	}).reconcile(ctx); err != nil {
		return err
	}
	return s.operatingSystemConfigs.DeleteStaleResources(ctx)
}

func (s *Shoot) deleteWorker(ctx context.Context) error {
	resource := s.worker(&worker.Values{})
	if s.manifests.Shoot.Status.IsHibernated && resource.get(ctx) == nil {
		if err := s.deployMachineControllerManager(ctx); err != nil {
			return err
		}
	}
	return resource.delete(ctx)
}
