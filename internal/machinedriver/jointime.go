package machinedriver

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machineutils"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	bootstraputil "k8s.io/cluster-bootstrap/token/util"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
)

const (
	// negligibleWait is the age up to which a Machine gets no extension. The extension's write would conflict with
	// machine-controller-manager's own.
	negligibleWait = 15 * time.Second
	// extensionStep is added to each extension, so that most attempts of a waiting Machine write nothing.
	extensionStep = 5 * time.Minute
)

// ensureJoinTime gives a server the whole creation timeout to become a node. machine-controller-manager counts that timeout
// from the Machine's creation, and the bootstrap token's lifetime from the first attempt. It must run before each allocation,
// because the reply to the allocation may be lost.
func (d *Driver) ensureJoinTime(ctx context.Context, machine *machinev1alpha1.Machine, userData string) error {
	// machine-controller-manager goes on asking for a failed Machine until its set has deleted it.
	if machine.Status.CurrentStatus.Phase == machinev1alpha1.MachineFailed && !machineutils.IsPreserved(machine) {
		return withCode(codes.FailedPrecondition, "allocating no server for "+machine.Name+", which has failed and is about to be replaced")
	}
	wait := durationIn(machine, machineclass.AnnotationServerWait)
	if age := time.Since(machine.CreationTimestamp.Time); age > wait+negligibleWait {
		wait = age.Round(time.Second) + extensionStep
	}
	err := d.extendCreationTimeout(ctx, machine, wait)
	if err == nil {
		err = d.extendBootstrapToken(ctx, machine, userData)
	}
	if err != nil {
		return failure("giving "+machine.Name+" time to join", err)
	}
	return nil
}

// FollowCreationTimeouts passes a raised creation timeout on to the joining Machines that have waited for their servers.
// Their annotation takes precedence over the pool's setting.
func (d *Driver) FollowCreationTimeouts(ctx context.Context, machines []machinev1alpha1.Machine) error {
	var errs []error
	for _, machine := range machines {
		if phase := machine.Status.CurrentStatus.Phase; phase == machinev1alpha1.MachinePending || phase == machinev1alpha1.MachineCrashLoopBackOff {
			errs = append(errs, client.IgnoreNotFound(d.extendCreationTimeout(ctx, &machine, durationIn(&machine, machineclass.AnnotationServerWait))))
		}
	}
	return errors.Join(errs...)
}

// extendCreationTimeout adds the wait to the Machine's creation timeout, and never shortens that.
func (d *Driver) extendCreationTimeout(ctx context.Context, machine *machinev1alpha1.Machine, wait time.Duration) error {
	current := durationIn(machine, machinev1alpha1.AnnotationKeyMachineEffectiveCreationTimeout)
	wanted := max(current, wait+d.joinTime(machine))
	if wait == 0 || (wanted == current && wait == durationIn(machine, machineclass.AnnotationServerWait)) {
		return nil
	}
	// The Machine belongs to a cache. The optimistic lock refuses the write if the Machine has failed in the meantime.
	extended := machine.DeepCopy()
	metav1.SetMetaDataAnnotation(&extended.ObjectMeta, machineclass.AnnotationServerWait, wait.String())
	metav1.SetMetaDataAnnotation(&extended.ObjectMeta, machinev1alpha1.AnnotationKeyMachineEffectiveCreationTimeout, wanted.String())
	if err := d.seed.Patch(ctx, extended, client.MergeFromWithOptions(machine, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("extending the creation timeout: %w", err)
	}
	return nil
}

// joinTime is the creation timeout that the Machine's pool asks for.
func (d *Driver) joinTime(machine *machinev1alpha1.Machine) time.Duration {
	if configuration := machine.Spec.MachineConfiguration; configuration != nil && configuration.MachineCreationTimeout != nil {
		return configuration.MachineCreationTimeout.Duration
	}
	return d.options.CreationTimeout
}

// durationIn returns zero for an annotation that is absent or damaged.
func durationIn(machine *machinev1alpha1.Machine, annotation string) time.Duration {
	duration, _ := time.ParseDuration(machine.Annotations[annotation])
	return max(duration, 0)
}

// extendBootstrapToken makes the token in the user data last for the Machine's time to join. The token keeps its value,
// because an allocation whose reply was lost may carry it too.
func (d *Driver) extendBootstrapToken(ctx context.Context, machine *machinev1alpha1.Machine, userData string) error {
	id := bootstrapTokenID(machine.Name)
	if !strings.Contains(userData, id+".") {
		return nil
	}
	secret := &corev1.Secret{}
	if err := d.shoot.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: bootstraputil.BootstrapTokenSecretName(id)}, secret); err != nil {
		return fmt.Errorf("reading the bootstrap token: %w", err)
	}
	if !strings.Contains(userData, bootstraputil.TokenFromIDAndSecret(id, string(secret.Data[bootstrapapi.BootstrapTokenSecretKey]))) {
		return errors.New("the bootstrap token has been replaced")
	}
	needed := time.Now().Add(d.joinTime(machine))
	if expiry, err := time.Parse(time.RFC3339, string(secret.Data[bootstrapapi.BootstrapTokenExpirationKey])); err == nil && needed.Sub(expiry) <= negligibleWait {
		return nil
	}

	// Gardener lets the driver create and delete secrets in the shoot, but not update them.
	if err := d.shoot.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}); err != nil {
		return fmt.Errorf("renewing the bootstrap token: %w", err)
	}
	secret.ObjectMeta = metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name}
	secret.Data[bootstrapapi.BootstrapTokenExpirationKey] = []byte(needed.Add(extensionStep).Format(time.RFC3339))
	isTransient := func(err error) bool { return !apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(retry.DefaultBackoff, isTransient, func() error { return d.shoot.Create(ctx, secret) }); err != nil {
		return fmt.Errorf("renewing the bootstrap token: %w", err)
	}
	return nil
}

// bootstrapTokenID follows machine-controller-manager, which encodes the first three of the name's last five characters.
func bootstrapTokenID(machineName string) string {
	suffix := machineName[max(len(machineName)-5, 0):]
	return hex.EncodeToString([]byte(suffix[:min(len(suffix), 3)]))
}
