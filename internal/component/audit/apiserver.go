package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	extensionswebhook "github.com/gardener/gardener/extensions/pkg/webhook"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/auditforwarder"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/workload"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

const (
	// webhookName is that of the API server's secret and its volume.
	webhookName   = "metal-audit-webhook"
	webhookPath   = "/etc/kubernetes/" + webhookName
	kubeconfigKey = "kubeconfig.yaml"

	flagPrefix    = "--audit-webhook-"
	configFlag    = flagPrefix + "config-file"
	ourConfigFlag = configFlag + "=" + webhookPath + "/" + kubeconfigKey

	// The webhook configures the API server from these annotations of the forwarder's Deployment, so the two cannot disagree.
	modeAnnotation     = metalv1alpha1.GroupName + "/audit-webhook-mode"
	checksumAnnotation = metalv1alpha1.GroupName + "/audit-webhook-checksum"

	podChecksum = "checksum/secret-" + webhookName
)

// APIServer is the Deployment of a shoot's API server.
type APIServer struct{ *appsv1.Deployment }

// ReadAPIServer returns an empty Deployment if the shoot has no API server yet.
func ReadAPIServer(ctx context.Context, seed client.Reader, namespace string) (APIServer, error) {
	deployment := &appsv1.Deployment{}
	if err := seed.Get(ctx, client.ObjectKey{Namespace: namespace, Name: v1beta1constants.DeploymentNameKubeAPIServer}, deployment); client.IgnoreNotFound(err) != nil {
		return APIServer{}, fmt.Errorf("reading the API server's Deployment: %w", err)
	}
	return APIServer{deployment}, nil
}

func (a APIServer) container() *corev1.Container {
	return extensionswebhook.ContainerWithName(a.Spec.Template.Spec.Containers, v1beta1constants.DeploymentNameKubeAPIServer)
}

func (a APIServer) commandLine() []string {
	container := ptr.Deref(a.container(), corev1.Container{})
	return slices.Concat(container.Command, container.Args)
}

// IsConnected reports whether the API server sends its events to the forwarder.
func (a APIServer) IsConnected() bool {
	return slices.Contains(a.commandLine(), ourConfigFlag)
}

// HasOtherWebhook reports whether someone else has given the API server an audit webhook.
func (a APIServer) HasOtherWebhook() bool {
	return slices.ContainsFunc(a.commandLine(), func(arg string) bool { return strings.HasPrefix(arg, configFlag) && arg != ourConfigFlag })
}

// IsScaledDown reports whether the Deployment asks for no pod.
func (a APIServer) IsScaledDown() bool {
	return ptr.Deref(a.Spec.Replicas, 0) == 0
}

// NeedsForwarder reports whether a pod may be sending events. During a rollout, an old pod may still have our flags.
func (a APIServer) NeedsForwarder() bool {
	if a.IsScaledDown() && a.Status.Replicas == 0 {
		return false
	}
	return a.IsConnected() || a.Status.ObservedGeneration < a.Generation || a.Status.UpdatedReplicas < a.Status.Replicas
}

// Connect points the API server at the forwarder, in the configured mode unless neverBlock is set.
func (a APIServer) Connect(forwarder *appsv1.Deployment, neverBlock bool) {
	a.Disconnect()
	container, pod := a.container(), &a.Spec.Template
	if container == nil {
		return
	}
	mode := metalv1alpha1.AuditWebhookMode(forwarder.Annotations[modeAnnotation])
	if neverBlock {
		mode = metalv1alpha1.AuditModeBatch
	}
	container.Args = append(container.Args, flags(mode)...)
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: webhookName, MountPath: webhookPath, ReadOnly: true})
	pod.Spec.Volumes = append(pod.Spec.Volumes, workload.SecretVolume(webhookName, webhookName))
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, podChecksum, forwarder.Annotations[checksumAnnotation])
	metav1.SetMetaDataLabel(&pod.ObjectMeta, gardenerutils.NetworkPolicyLabel(Name, auditforwarder.Port), v1beta1constants.LabelNetworkPolicyAllowed)
}

// Disconnect undoes Connect.
func (a APIServer) Disconnect() {
	container, pod := a.container(), &a.Spec.Template
	if container == nil {
		return
	}
	if a.IsConnected() {
		container.Args = extensionswebhook.EnsureNoStringWithPrefix(container.Args, flagPrefix)
	}
	container.VolumeMounts = extensionswebhook.EnsureNoVolumeMountWithName(container.VolumeMounts, webhookName)
	pod.Spec.Volumes = extensionswebhook.EnsureNoVolumeWithName(pod.Spec.Volumes, webhookName)
	delete(pod.Annotations, podChecksum)
	delete(pod.Labels, gardenerutils.NetworkPolicyLabel(Name, auditforwarder.Port))
}

func flags(mode metalv1alpha1.AuditWebhookMode) []string {
	const batchSize = auditforwarder.MaxEventSize * auditforwarder.MaxBatchEvents
	flags := []string{
		ourConfigFlag,
		flagPrefix + "mode=" + string(mode),
		flagPrefix + "truncate-enabled=true",
		fmt.Sprint(flagPrefix, "truncate-max-batch-size=", batchSize),
	}
	if mode != metalv1alpha1.AuditModeBatch {
		return append(flags,
			// Each event travels alone. One that is too large would be dropped, and its request served.
			fmt.Sprint(flagPrefix, "truncate-max-event-size=", batchSize),
			// A request waits through all five attempts, and has only a minute.
			flagPrefix+"initial-backoff=1s",
		)
	}
	return append(flags,
		// Truncation sees events before they are batched, so it is their number that bounds a request.
		fmt.Sprint(flagPrefix, "truncate-max-event-size=", auditforwarder.MaxEventSize),
		fmt.Sprint(flagPrefix, "batch-max-size=", auditforwarder.MaxBatchEvents),
		flagPrefix+"initial-backoff=10s",
		flagPrefix+"batch-max-wait=1s",
		flagPrefix+"batch-throttle-qps=1000",
		flagPrefix+"batch-throttle-burst=1000",
	)
}
