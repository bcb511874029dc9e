package metal

import (
	"strings"

	"github.com/metal-stack/metal-lib/pkg/tag"
)

// AnyPartition is the partition of an Owner that is known only from its tags. An IP's tag does not tell the partition.
const AnyPartition = "*"

// Owner is the shoot whose resources a call is about. metal-stack's tags call it a cluster.
type Owner struct {
	// ID is the Shoot's UID.
	ID          string
	ProjectID   string
	PartitionID string
}

// Tag returns the tag that marks the owner's machines and firewalls.
func (o Owner) Tag() string {
	return tag.New(tag.ClusterID, o.ID)
}

// EgressTag returns the tag with which the owner claims an egress IP.
func (o Owner) EgressTag() string {
	return tag.New(tag.ClusterEgress, o.ID)
}

// ServiceTag returns the tag with which metal-ccm marks the IP of a Service.
func (o Owner) ServiceTag(namespace, name string) string {
	return tag.New(tag.ClusterServiceFQN, o.ID+"/"+namespace+"/"+name)
}

// Owns reports whether a tag on an IP marks a use by this owner.
func (o Owner) Owns(ipTag string) bool {
	id, ok := userOf(ipTag)
	return ok && id == o.ID
}

// FreeCommand returns the command that frees what a force deletion has left of the owner.
func (o Owner) FreeCommand() string {
	return "gardener-extension orphans --kubeconfig GARDEN --free " + o.ID
}

// userOf returns the ID of the cluster whose use of an IP the tag marks.
func userOf(ipTag string) (clusterID string, ok bool) {
	switch key, value, _ := strings.Cut(ipTag, "="); key {
	case tag.ClusterID, tag.ClusterEgress:
		return value, true
	case tag.ClusterServiceFQN:
		clusterID, _, _ = strings.Cut(value, "/")
		return clusterID, true
	default:
		return "", false
	}
}

func (o Owner) partitionFilter() string {
	if o.PartitionID == AnyPartition {
		return ""
	}
	return o.PartitionID
}

func (o Owner) validate() error {
	return requireNonEmpty("cluster ID, project or partition", o.ID, o.ProjectID, o.PartitionID)
}
