package healthcheck

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	versionutils "github.com/gardener/gardener/pkg/utils/version"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
)

// bgpGracePeriod lets metal-ccm label a new node and write its configuration. It does each once a minute.
const bgpGracePeriod = 5 * time.Minute

var (
	// clusterConfigs hold the BGP configuration of recent Ciliums. Before Cilium 1.18 they are served as v2alpha1 only.
	clusterConfigs = []schema.GroupVersionKind{
		{Group: "cilium.io", Version: "v2", Kind: "CiliumBGPClusterConfig"},
		{Group: "cilium.io", Version: "v2alpha1", Kind: "CiliumBGPClusterConfig"},
	}
	// bgpKinds add the older kind that the built-in metal-ccm writes. Cilium 1.19 ignores it, and leaves its CRD and objects in place.
	bgpKinds            = slices.Concat(clusterConfigs, []schema.GroupVersionKind{{Group: "cilium.io", Version: "v2alpha1", Kind: "CiliumBGPPeeringPolicy"}})
	minorVersionInImage = regexp.MustCompile(`:v?(\d+\.\d+)\.\d+[^/]*$`)
)

// bgpConfig is what both kinds have in common. Without a selector, it applies to all nodes.
type bgpConfig struct {
	Spec struct {
		NodeSelector metav1.LabelSelector `json:"nodeSelector"`
	} `json:"spec"`
}

func ciliumMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, kind := range bgpKinds {
		mapper.Add(kind, meta.RESTScopeRoot)
	}
	return mapper
}

// checkCiliumBGP finds nodes that announce nothing. A Cilium that is missing is reported by its own extension.
func checkCiliumBGP(ctx context.Context, shootClient client.Client) (*result, error) {
	agent, config := &appsv1.DaemonSet{}, &corev1.ConfigMap{}
	for name, object := range map[string]client.Object{"cilium": agent, "cilium-config": config} {
		if err := shootClient.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}, object); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading %s in kube-system: %w", name, err)
		} else if err != nil {
			return healthy()
		}
	}
	hasTunnel := config.Data["routing-mode"] == "tunnel"
	if config.Data["enable-bgp-control-plane"] != "true" {
		if hasTunnel {
			return healthy()
		}
		return unhealthy("Cilium has neither a tunnel nor BGP, so pods on different nodes cannot reach each other; set spec.networking.providerConfig.bgpControlPlane.enabled")
	}

	kinds, remedy := bgpKinds, "see the log of cloud-controller-manager in the shoot's control plane"
	if ignoresPeeringPolicies(agent) {
		kinds, remedy = clusterConfigs, "Cilium 1.19 and later need a metal-ccm that writes CiliumBGPClusterConfigs, or else the operator must go back to the Cilium extension v1.47"
	}
	unconfigured, err := nodesWithoutBGP(ctx, shootClient, kinds)
	switch {
	case err != nil:
		return nil, err
	case len(unconfigured) == 0:
		return healthy()
	case hasTunnel:
		return unhealthy("Cilium reads no BGP configuration for node(s) %s, so they announce no load balancer; %s", excerpt.List(unconfigured, ", "), remedy)
	default:
		return unhealthy("Cilium reads no BGP configuration for node(s) %s, so their pods cannot be reached from other nodes; %s", excerpt.List(unconfigured, ", "), remedy)
	}
}

// ignoresPeeringPolicies goes by the image's tag. An image that has only a digest is taken to read them.
func ignoresPeeringPolicies(agent *appsv1.DaemonSet) bool {
	return slices.ContainsFunc(agent.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
		match := minorVersionInImage.FindStringSubmatch(container.Image)
		if container.Name != "cilium-agent" || match == nil {
			return false
		}
		isNewer, _ := versionutils.CompareVersions(match[1], ">=", "1.19") // The pattern matches only versions.
		return isNewer
	})
}

func nodesWithoutBGP(ctx context.Context, shootClient client.Reader, kinds []schema.GroupVersionKind) ([]string, error) {
	nodes := &corev1.NodeList{}
	if err := shootClient.List(ctx, nodes); err != nil {
		return nil, fmt.Errorf("listing the nodes: %w", err)
	}
	unconfigured := slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool { return !hasLongBeenReady(node) })
	for _, kind := range kinds {
		configs := &unstructured.UnstructuredList{}
		configs.SetGroupVersionKind(kind)
		if err := shootClient.List(ctx, configs); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
		}
		for _, object := range configs.Items {
			// A selector that cannot be read selects no node, for Cilium too.
			var config bgpConfig
			if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &config) != nil {
				continue
			}
			if selector, err := metav1.LabelSelectorAsSelector(&config.Spec.NodeSelector); err == nil {
				unconfigured = slices.DeleteFunc(unconfigured, func(node corev1.Node) bool { return selector.Matches(labels.Set(node.Labels)) })
			}
		}
	}
	var names []string
	for _, node := range unconfigured {
		names = append(names, node.Name)
	}
	return names, nil
}

func hasLongBeenReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue && time.Since(condition.LastTransitionTime.Time) > bgpGracePeriod
	})
}
