package garden

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/steps"
)

// cacheLag is how long Gardener's programs and admission may take to learn of a new object.
const cacheLag = 6 * time.Second

// Apply creates users' objects in order, after the namespaces, projects and extension types that they need. A Shoot
// without a maintenance window gets DistantWindow. Apply prints each object and the garden's warnings, and stops at the
// first refusal.
func (g *Garden) Apply(ctx context.Context, out io.Writer, objects ...client.Object) error {
	config := rest.CopyConfig(g.Config)
	config.WarningHandler = rest.NewWarningWriter(indented{out}, rest.WarningWriterOptions{Deduplicate: true})
	user, err := client.New(config, client.Options{Scheme: g.Client.Scheme(), Mapper: g.Client.RESTMapper()})
	if err != nil {
		return err
	}
	for _, object := range objects {
		kind, err := user.GroupVersionKindFor(object)
		if err != nil {
			return err
		}
		if err := g.prepareFor(ctx, object); err != nil {
			return err
		}
		what := kind.Kind + " " + path.Join(object.GetNamespace(), object.GetName())
		if err := createWithRetries(ctx, user, object); err != nil {
			return fmt.Errorf("the garden refuses %s:\n  %w", what, err)
		}
		_, _ = fmt.Fprintln(indented{out}, what, "created")
	}
	return nil
}

// Await follows a Shoot until its operation has ended, one way or the other. The steps of a flow have their own limits.
func (g *Garden) Await(ctx context.Context, shoot *gardencorev1beta1.Shoot) error {
	return g.WaitFor(ctx, "shoot "+shoot.Name, func(ctx context.Context) error {
		latest := &gardencorev1beta1.Shoot{}
		if err := g.Client.Get(ctx, client.ObjectKeyFromObject(shoot), latest); err != nil {
			return client.IgnoreNotFound(err)
		}
		*shoot = *latest
		switch last := shoot.Status.LastOperation; {
		// gardener-scheduler's first refusals may come from a stale cache.
		case last != nil && shoot.Spec.SeedName == nil && last.LastUpdateTime.Sub(shoot.CreationTimestamp.Time) > cacheLag:
			return steps.Final(errors.New(last.Description))
		case last == nil || shoot.Status.ObservedGeneration != shoot.Generation:
			return errors.New("its operation has not begun")
		case last.State != gardencorev1beta1.LastOperationStateProcessing && len(shoot.Status.LastErrors) > 0:
			return steps.Final(errors.New(shoot.Status.LastErrors[0].Description))
		case last.State != gardencorev1beta1.LastOperationStateSucceeded || shoot.DeletionTimestamp != nil:
			return errors.New(last.Description)
		default:
			return nil
		}
	})
}

func (g *Garden) prepareFor(ctx context.Context, object client.Object) error {
	if err := g.registerExtensionsFor(ctx, object); err != nil || object.GetNamespace() == "" {
		return err
	}
	if shoot, isShoot := object.(*gardencorev1beta1.Shoot); isShoot {
		g.postponeMaintenance(shoot)
		return g.EnsureProject(ctx, object.GetNamespace())
	}
	return seed.Create(ctx, g.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetNamespace()}})
}

// createWithRetries retries a refusal for a while. A refusal does not say whether it comes from a stale cache.
func createWithRetries(ctx context.Context, c client.Client, object client.Object) error {
	attempts := wait.Backoff{Duration: steps.Interval, Steps: int(cacheLag / steps.Interval)}
	return retry.OnError(attempts, func(error) bool { return ctx.Err() == nil }, func() error { return c.Create(ctx, object) })
}

// indented is a writer that indents its text like the names of steps.
type indented struct{ io.Writer }

func (w indented) Write(line []byte) (int, error) {
	_, err := fmt.Fprintf(w.Writer, "  %s", line)
	return len(line), err
}
