package bastion

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	"golang.org/x/crypto/ssh"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/bastion"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/cloudcontroller"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/shoot"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/errorcode"
)

// values creates the host key last, so that a refused Bastion leaves nothing in the seed.
func (o *operation) values(ctx context.Context, s *shoot.Shoot) (values bastion.Values, err error) {
	if values.AuthorizedKey, err = bastion.AuthorizedKey(o.object); err != nil {
		return values, err
	}
	if err := o.checkExternalNetwork(ctx); err != nil {
		return values, err
	}
	if values.NodeNetwork, err = s.NodeCIDR(ctx, o.seed); err != nil {
		return values, err
	}
	references, err := o.Images.For(o.cluster.Shoot.Spec.Kubernetes.Version)
	if err != nil {
		return values, err
	}
	values.Name, values.Image, values.Cilium = o.key.Name, references[images.Extension], s.UsesCilium()
	values.HostKey, err = o.hostKey(ctx)
	return values, err
}

func (o *operation) runningShoot() (*shoot.Shoot, error) {
	switch object := o.cluster.Shoot; {
	case object == nil:
	case v1beta1helper.IsWorkerless(object):
		return nil, errorcode.Configurationf("the shoot is workerless, and so has no node to reach")
	case shoot.PhaseOf(o.cluster.Shoot).IsHibernatedOrWaking():
		return nil, errorcode.Configurationf("the shoot is hibernated, and so has no node to reach; wake it up")
	}
	s, err := shoot.FromCluster(o.cluster)
	if err != nil {
		return nil, err
	}
	return s, s.CheckIsolation()
}

// checkExternalNetwork asks metal-ccm's Deployment, since that is what will allocate the IP.
func (o *operation) checkExternalNetwork(ctx context.Context) error {
	deployment := &appsv1.Deployment{}
	switch err := o.seed.Get(ctx, client.ObjectKey{Namespace: o.key.Namespace, Name: cloudcontroller.Name}, deployment); {
	case apierrors.IsNotFound(err):
		return o.waitFor("the shoot's control plane")
	case err != nil:
		return fmt.Errorf("reading metal-ccm's Deployment: %w", err)
	case cloudcontroller.DeployedExternalNetwork(deployment) == "":
		return errorcode.Configurationf("the shoot has no default external network to take an IP from; set %s.cloudControllerManager.defaultExternalNetwork",
			shoot.ControlPlaneConfigPath)
	}
	return nil
}

// hostKey generates the key once. It does not use the secrets manager, which has only RSA for SSH and would carry
// the key to the next seed.
func (o *operation) hostKey(ctx context.Context) ([]byte, error) {
	secret := &corev1.Secret{ObjectMeta: o.meta(), Immutable: new(true)}
	if err := o.seed.Get(ctx, o.key, secret); !apierrors.IsNotFound(err) {
		return secret.Data[bastion.HostKey], err
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, err
	}
	secret.Data = map[string][]byte{bastion.HostKey: pem.EncodeToMemory(block)}
	if err := controllerutil.SetOwnerReference(o.object, secret, o.seed.Scheme()); err != nil {
		return nil, err
	}
	return secret.Data[bastion.HostKey], o.seed.Create(ctx, secret)
}
