package seed

import (
	"context"
	"errors"
	"fmt"

	v1beta1helper "github.com/gardener/gardener/pkg/api/core/v1beta1/helper"
	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	installationutils "github.com/gardener/gardener/pkg/gardenlet/controller/controllerinstallation/utils"
	gardenerutils "github.com/gardener/gardener/pkg/utils/gardener"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// renderedLabel is one that gardenlet puts on the ManagedResource in the same write as the rendered chart.
const renderedLabel = installationutils.LabelKeyControllerRegistrationName

// InstallProvider installs or updates the provider through gardenlet's ControllerInstallation controller, and returns
// when just the Pods with these options run, and are ready.
func (s *Seed) InstallProvider(ctx context.Context, options ProviderOptions) error {
	var err error
	if garden := s.garden.Load(); garden != nil {
		err = s.installFromGarden(ctx, garden.client, options)
	} else {
		err = s.installFromMemory(ctx, options)
	}
	if err != nil {
		return err
	}
	s.installed = options

	if err := s.WaitFor(ctx, "the provider's chart to be applied", func(ctx context.Context) error {
		resource := s.providerResource()
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(resource), resource); err != nil {
			return err
		}
		return health.CheckManagedResourceApplied(resource)
	}); err != nil {
		return err
	}
	return s.waitForProvider(ctx)
}

// installFromGarden returns when the running controller has written the ManagedResource. No status says which values
// the controller has seen, so its earlier answers are taken away once the new values are stored. Storing
// them again then makes gardener-controller-manager ask for a new answer.
func (s *Seed) installFromGarden(ctx context.Context, garden client.Client, options ProviderOptions) error {
	if _, err := register(ctx, garden, options, s.Options.Garden != nil); err != nil {
		return err
	}
	resource := s.providerResource()
	unlabel := fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, renderedLabel)
	invalidate := fmt.Sprintf(`{"status":{"conditions":[{"type":%q,"$patch":"delete"}]}}`, gardencorev1beta1.ControllerInstallationValid)
	if err := errors.Join(
		client.IgnoreNotFound(s.Client.Patch(ctx, resource, client.RawPatch(types.MergePatchType, []byte(unlabel)))),
		client.IgnoreNotFound(garden.Status().Patch(ctx, s.installation(), client.RawPatch(types.StrategicMergePatchType, []byte(invalidate)))),
	); err != nil {
		return err
	}
	if _, err := register(ctx, garden, options, s.Options.Garden != nil); err != nil {
		return err
	}
	return s.WaitFor(ctx, "gardenlet to render the provider's chart", func(ctx context.Context) error {
		if err := errors.Join(s.checkValid(ctx, garden), s.Client.Get(ctx, client.ObjectKeyFromObject(resource), resource)); err != nil {
			return err
		}
		if !metav1.HasLabel(resource.ObjectMeta, renderedLabel) {
			return errors.New("it has not written the ManagedResource (log: sandbox.log)")
		}
		return nil
	})
}

// checkValid gives up on a chart that gardenlet cannot render.
func (s *Seed) checkValid(ctx context.Context, garden client.Reader) error {
	installation := s.installation()
	if err := garden.Get(ctx, client.ObjectKeyFromObject(installation), installation); err != nil {
		return err
	}
	valid := v1beta1helper.GetCondition(installation.Status.Conditions, gardencorev1beta1.ControllerInstallationValid)
	if valid != nil && valid.Status == gardencorev1beta1.ConditionFalse {
		return steps.Final(errors.New(valid.Message))
	}
	return nil
}

// installation returns the provider's ControllerInstallation. A real garden ends its name with random letters. Here the
// name is fixed, because the API server's audit policy must name the provider's namespace before that exists.
func (s *Seed) installation() *gardencorev1beta1.ControllerInstallation {
	return &gardencorev1beta1.ControllerInstallation{ObjectMeta: metav1.ObjectMeta{Name: metalv1alpha1.ExtensionName + "-" + s.Options.Name}}
}

func (s *Seed) providerNamespace() string {
	return gardenerutils.NamespaceNameForControllerInstallation(s.installation())
}

func (s *Seed) providerResource() *resourcesv1alpha1.ManagedResource {
	return &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{
		Namespace: v1beta1constants.GardenNamespace,
		Name:      gardenerutils.ManagedResourceNameForControllerInstallation(s.installation()),
	}}
}
