package machines

import (
	"strings"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/worker"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Hash returns the suffix of a pool's class name. liveClass is the class that the pool's MachineDeployment references,
// or empty; during a roll two classes exist, and only the deployment says which is current.
//
// Gardener's hash does not cover the providerConfig. We add only a layout that is set: anything that all pools have
// would replace every machine of every shoot.
func Hash(pool extensionsv1alpha1.WorkerPool, cluster *extensionscontroller.Cluster, liveClass string) (string, error) {
	if _, pinned := cluster.Shoot.Annotations[metalv1alpha1.AnnotationKeepWorkerHash]; !pinned {
		return computeHash(pool, cluster)
	}

	annotation := metalv1alpha1.AnnotationUseWorkerHashPrefix + pool.Name
	stated, isStated := cluster.Shoot.Annotations[annotation]
	switch live := HashOf(liveClass); {
	case live != "" && isStated && stated != live:
		return "", errorcode.Configurationf("annotation %s is %q, but pool %s runs with hash %q; correct or remove the annotation", annotation, stated, pool.Name, live)
	case live != "":
		return live, nil
	case isStated && len(validation.IsDNS1123Label(stated)) > 0, isStated && strings.Contains(stated, "-"):
		return "", errorcode.Configurationf("annotation %s is %q, but a hash consists of lower-case letters and digits", annotation, stated)
	case isStated:
		return stated, nil
	default:
		return computeHash(pool, cluster)
	}
}

// computeHash leaves the layout out for an in-place pool, whose update would drain the nodes and not change their disks.
func computeHash(pool extensionsv1alpha1.WorkerPool, cluster *extensionscontroller.Cluster) (string, error) {
	var own []string
	if layout := layoutOf(pool); layout != "" {
		own = []string{"filesystemLayout=" + layout}
	}
	return worker.WorkerPoolHash(pool, cluster, own, nil)
}

// HashOf returns the hash in the name of a class.
func HashOf(className string) string {
	return className[strings.LastIndex(className, "-")+1:]
}
