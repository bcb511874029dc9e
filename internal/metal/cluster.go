package metal

import (
	"strings"

	"github.com/metal-stack/metal-lib/pkg/tag"
)

// Cluster says whose resources a call is about.
type Cluster struct {
	// ID is the Shoot's UID.
	ID          string
	ProjectID   string
	PartitionID string
}

// Tag returns the tag that marks the cluster's machines and firewalls.
func (c Cluster) Tag() string {
	return tag.New(tag.ClusterID, c.ID)
}

// EgressTag returns the tag with which the cluster claims an egress IP.
func (c Cluster) EgressTag() string {
	return tag.New(tag.ClusterEgress, c.ID)
}

// ServiceTag returns the tag with which metal-ccm marks the IP of a Service.
func (c Cluster) ServiceTag(namespace, name string) string {
	return tag.New(tag.ClusterServiceFQN, c.ID+"/"+namespace+"/"+name)
}

// Owns reports whether a tag on an IP marks a use by this cluster.
func (c Cluster) Owns(ipTag string) bool {
	id, ok := userOf(ipTag)
	return ok && id == c.ID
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

func (c Cluster) validate() error {
	return needs("cluster ID, project or partition", c.ID, c.ProjectID, c.PartitionID)
}
