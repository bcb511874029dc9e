package machines

import v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

// keepsRollingStrategy reports whether an in-place pool is still deployed as a rolling one, as metal-stack's own extension
// did. It stays so until its class changes, because Gardener labels the template of an in-place pool, and that alone would
// update every node. This can go when every in-place pool's MachineDeployment in every seed has that label.
func (p Pool) keepsRollingStrategy() bool {
	_, inPlace := p.LiveTemplate.Labels[v1beta1constants.LabelWorkerName]
	return !inPlace && p.LiveClass() == p.ClassName()
}
