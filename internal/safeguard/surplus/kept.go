package surplus

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/excerpt"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// annotationKept lists, as JSON, the servers that orphan collection has kept. It is on each MachineDeployment, because the
// driver may write those, the provider has them in its cache, and they outlast a roll.
const annotationKept = metalv1alpha1.GroupName + "/kept-servers"

// ReadKept returns the servers that orphan collection has kept.
func ReadKept(ctx context.Context, seed client.Reader, namespace string) ([]Server, error) {
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := seed.List(ctx, deployments, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing the MachineDeployments: %w", err)
	}
	return KeptOn(deployments.Items), nil
}

// KeptOn is ReadKept for a caller that has listed the shoot's MachineDeployments.
func KeptOn(deployments []machinev1alpha1.MachineDeployment) (kept []Server) {
	for _, deployment := range deployments {
		var servers []Server
		// The next collection overwrites an annotation that somebody has damaged.
		_ = json.Unmarshal([]byte(deployment.Annotations[annotationKept]), &servers)
		for _, server := range servers {
			if !slices.Contains(kept, server) {
				kept = append(kept, server)
			}
		}
	}
	return kept
}

// WriteKept stores those of the servers that are kept, if that changes anything.
func WriteKept(ctx context.Context, seed client.Client, namespace string, servers []Server) error {
	var value []byte
	if kept := slices.DeleteFunc(slices.Clone(servers), func(server Server) bool { return !server.IsKept() }); len(kept) > 0 {
		value, _ = json.Marshal(kept) // Strings always encode.
	}
	deployments := &machinev1alpha1.MachineDeploymentList{}
	if err := seed.List(ctx, deployments, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the MachineDeployments: %w", err)
	}
	for _, deployment := range deployments.Items {
		if deployment.Annotations[annotationKept] == string(value) {
			continue
		}
		patch := client.MergeFrom(deployment.DeepCopy())
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, annotationKept, string(value))
		if value == nil {
			delete(deployment.Annotations, annotationKept)
		}
		if err := seed.Patch(ctx, &deployment, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("noting the kept servers on MachineDeployment %s: %w", deployment.Name, err)
		}
	}
	return nil
}

// Describe explains why each server is still allocated, and what to do about it.
func Describe(servers []Server) string {
	var parts []string
	for _, server := range servers {
		parts = append(parts, fmt.Sprintf("server %s (%s) %s", server.ID, server.Name, server.Explanation()))
	}
	return excerpt.List(parts, "; ")
}

// Explanation is what Describe says after the server's name.
func (s Server) Explanation() string {
	free := "free it with `metalctl machine delete " + s.ID + "`, which wipes its disks"
	switch s.Verdict {
	case HasNode:
		return "runs a Node but has no Machine, so it is never updated or replaced: drain and delete the Node, and " + free
	case HadNode:
		return "has lost its Machine and its Node: if nothing on it is needed, " + free
	case TooOld:
		return "has neither a Machine nor a Node, but is old enough to have had both: if nothing on it is needed, " + free
	case Foreign:
		return "has this shoot's tag but was not allocated for it, so it is never freed: if it is no node of this shoot, remove the tag in metal-api"
	case Undecided:
		return "has no Machine, and stays until the shoot's API server can say whether it is a node: make that run, or " + free
	default:
		return "still has its Machine: if that lasts, wake the shoot up and hibernate it again"
	}
}
