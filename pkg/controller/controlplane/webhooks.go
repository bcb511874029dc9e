package controlplane

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	extensionscontroller "github.com/gardener/gardener/extensions/pkg/controller"
	"github.com/gardener/gardener/extensions/pkg/controller/controlplane/genericactuator"
	"github.com/gardener/gardener/extensions/pkg/webhook"
	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// shootWebhooks deploys the configuration of the shoots' webhooks, in the form that Gardener's periodic sync writes too. The
// generic actuator would compress it anew for each shoot, which takes a third of all that a reconcile allocates.
type shootWebhooks struct {
	// current may be nil. It gets a new value when the CA changes.
	current *atomic.Value

	mutex      sync.Mutex
	serialized *webhook.Configs
	data       map[string][]byte
}

func (w *shootWebhooks) applyTo(cluster *extensionscontroller.Cluster) bool {
	return w.current != nil && !v1beta1helper.IsShootSelfHosted(cluster.Shoot.Spec.Provider.Workers)
}

func (w *shootWebhooks) deploy(ctx context.Context, seed client.Client, namespace string, cluster *extensionscontroller.Cluster) error {
	const name, prefixesSecret, class = genericactuator.ShootWebhooksResourceName, false, ""
	data, err := w.serialize()
	if err != nil {
		return err
	}
	// A hibernated shoot has no resource manager to wait for.
	if err := managedresources.Create(ctx, seed, namespace, name, nil, prefixesSecret, class, data, nil, nil, nil); err != nil || extensionscontroller.IsHibernationEnabled(cluster) {
		return err
	}
	return managedresources.WaitUntilHealthyAndNotProgressing(ctx, seed, namespace, name)
}

// serialize returns a copy, because the client decodes the API server's reply into what it has sent.
func (w *shootWebhooks) serialize() (map[string][]byte, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	configs, ok := w.current.Load().(*webhook.Configs)
	if !ok {
		return nil, fmt.Errorf("the webhook server has stored %T in place of its configuration", w.current.Load())
	}
	if configs != w.serialized {
		data, err := managedresources.NewRegistry(kubernetes.ShootScheme, kubernetes.ShootCodec, kubernetes.ShootSerializer).
			AddAllAndSerialize(configs.DeepCopy().GetWebhookConfigs()...)
		if err != nil {
			return nil, err
		}
		w.serialized, w.data = configs, data
	}
	return (&corev1.Secret{Data: w.data}).DeepCopy().Data, nil
}
