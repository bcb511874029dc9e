package admission_test

import (
	"context"
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// user sends manifests as they are written, and records the warnings.
type user struct {
	client   client.Client
	warnings []string
}

func newUser(identity rest.ImpersonationConfig) *user {
	GinkgoHelper()
	u, config := &user{}, rest.CopyConfig(garden.Config)
	config.Impersonate, config.WarningHandler = identity, u
	var err error
	u.client, err = client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	return u
}

func (u *user) HandleWarningHeader(_ int, _, text string) {
	u.warnings = append(u.warnings, text)
}

// outcome is the garden's reply, with the object if it was accepted.
type outcome struct {
	fixture.Manifest
	warnings []string
	err      error
}

// refusedFields is empty for an accepted object.
func (o outcome) refusedFields() []string {
	GinkgoHelper()
	if o.err == nil {
		return nil
	}
	status, ok := errors.AsType[*apierrors.StatusError](o.err)
	Expect(ok && apierrors.IsInvalid(o.err)).To(BeTrue(), "refused without naming fields: %v", o.err)
	var fields []string
	for _, cause := range status.ErrStatus.Details.Causes {
		fields = append(fields, cause.Field)
	}
	return fields
}

func (o outcome) accepted() fixture.Manifest {
	GinkgoHelper()
	Expect(o.err).NotTo(HaveOccurred())
	return o.Manifest
}

func object(m fixture.Manifest) *unstructured.Unstructured {
	GinkgoHelper()
	decoded := &unstructured.Unstructured{}
	Expect(decoded.UnmarshalJSON(m)).To(Succeed())
	return decoded
}

func (u *user) send(m fixture.Manifest, request func(*unstructured.Unstructured) error) outcome {
	u.warnings = nil
	sent := object(m)
	err := request(sent)
	return outcome{Manifest: fixture.Raw(sent).Raw, warnings: u.warnings, err: err}
}

// try creates an object in a dry run.
func (u *user) try(ctx context.Context, m fixture.Manifest) outcome {
	return u.send(m, func(o *unstructured.Unstructured) error {
		return u.client.Create(ctx, o, client.DryRunAll, client.FieldValidation("Strict"))
	})
}

// eventuallyCreate allows for the servers' caches, which learn a moment late of what the object refers to.
func (u *user) eventuallyCreate(ctx context.Context, m fixture.Manifest) (created outcome) {
	GinkgoHelper()
	Eventually(func() error {
		created = u.send(withMaintenanceWindow(m), func(o *unstructured.Unstructured) error { return u.client.Create(ctx, o) })
		return created.err
	}).Should(Succeed())
	return created
}

func (u *user) get(ctx context.Context, m fixture.Manifest) outcome {
	return u.send(m, func(o *unstructured.Unstructured) error { return u.client.Get(ctx, client.ObjectKeyFromObject(o), o) })
}

// edit changes the stored object, as kubectl edit does.
func (u *user) edit(ctx context.Context, m fixture.Manifest, edits ...string) outcome {
	return u.update(ctx, m, func(stored fixture.Manifest) fixture.Manifest { return stored.With(edits...) })
}

// replace sends a manifest's spec in place of the stored one, as kubectl replace does.
func (u *user) replace(ctx context.Context, m fixture.Manifest) outcome {
	return u.update(ctx, m, func(stored fixture.Manifest) fixture.Manifest { return stored.With("/spec = " + m.At("/spec")) })
}

// tryEdit changes the stored object in a dry run, and also returns what it has read.
func (u *user) tryEdit(ctx context.Context, m fixture.Manifest, edits ...string) (stored fixture.Manifest, reply outcome) {
	reply = u.update(ctx, m, func(read fixture.Manifest) fixture.Manifest {
		stored = read
		return stored.With(edits...)
	}, client.DryRunAll)
	return stored, reply
}

// update reads again after a conflict, because gardener-controller-manager writes to the objects at any time.
func (u *user) update(ctx context.Context, m fixture.Manifest, change func(fixture.Manifest) fixture.Manifest, options ...client.UpdateOption) (updated outcome) {
	GinkgoHelper()
	Eventually(func() bool {
		updated = u.send(withMaintenanceWindow(change(u.get(ctx, m).accepted())), func(o *unstructured.Unstructured) error { return u.client.Update(ctx, o, options...) })
		return apierrors.IsConflict(updated.err)
	}).Should(BeFalse(), "every update met a conflict")
	return updated
}

// maintain asks gardener-controller-manager for a Shoot's first maintenance, and returns the Shoot once that has
// succeeded or failed.
func (u *user) maintain(ctx context.Context, shoot fixture.Manifest) (maintained fixture.Manifest) {
	GinkgoHelper()
	u.edit(ctx, shoot, "/metadata/annotations/gardener.cloud~1operation = maintain").accepted()
	Eventually(func(g Gomega) {
		maintained = u.get(ctx, shoot).accepted()
		g.Expect(object(maintained).GetAnnotations()).NotTo(ContainElement("maintain"))
		g.Expect(maintained.At("/status/lastMaintenance/state")).To(BeElementOf(`"Succeeded"`, `"Failed"`))
	}).Should(Succeed())
	return maintained
}

// withMaintenanceWindow keeps gardener-controller-manager away from a Shoot that names no window, until a spec asks for it.
func withMaintenanceWindow(m fixture.Manifest) fixture.Manifest {
	const window = "/spec/maintenance/timeWindow"
	if object(m).GetKind() != "Shoot" || m.At(window) != "null" {
		return m
	}
	return m.With(window + " = " + string(fixture.Raw(garden.DistantWindow).Raw))
}

// renamed gives a manifest a name that no other spec uses.
func renamed(m fixture.Manifest) fixture.Manifest {
	return m.With("/metadata/name = x" + rand.String(6))
}

func nameOf(m fixture.Manifest) string {
	return object(m).GetName()
}

// shootOn returns a new Shoot that uses a profile of either kind.
func shootOn(profile fixture.Manifest) fixture.Manifest {
	return renamed(exampleShoot).With("/spec/cloudProfile = {kind: " + profile.At("/kind") + ", name: " + nameOf(profile) + "}")
}

// boundSecret has the label that Gardener gives to the Secrets of bindings.
func boundSecret(name, data string) fixture.Manifest {
	return exampleSecret.With("/metadata/name = "+name, `/metadata/labels = {provider.shoot.gardener.cloud/metal: "true"}`, "/stringData = "+data)
}

// Field paths as errors give them.
const (
	infrastructure = "spec.provider.infrastructureConfig"
	firewall       = infrastructure + ".firewall"
	pool           = "spec.provider.workers[0]"
	tenant         = "metadata.annotations[cluster.metal-stack.io/tenant]"
	installations  = "spec.providerConfig.metalControlPlanes"
	installation   = installations + "[production]"
)

// under prefixes each of the paths, which are separated by spaces.
func under(prefix, paths string) []string {
	var full []string
	for _, path := range strings.Fields(paths) {
		full = append(full, prefix+"."+path)
	}
	return full
}
