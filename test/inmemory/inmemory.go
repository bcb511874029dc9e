// Package inmemory lets unit tests run code that expects an API server, without starting one.
package inmemory

import (
	"context"
	"errors"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
)

// Client returns controller-runtime's fake client with our scheme and the objects. Like an API server, it gives each
// object that it creates a UID, and has a status subresource for Machines. It does no defaulting or validation.
func Client(objects ...client.Object) client.Client {
	return builder(scheme.New()).WithObjects(objects...).WithStatusSubresource(&machinev1alpha1.Machine{}).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, next client.WithWatch, object client.Object, options ...client.CreateOption) error {
			object.SetUID(uuid.NewUUID())
			return next.Create(ctx, object, options...)
		},
	}).Build()
}

// Garden returns a fake client with the garden's kinds and the objects. It gives no object a UID.
func Garden(objects ...client.Object) client.Client {
	return builder(scheme.NewForGarden()).WithObjects(objects...).Build()
}

// Unreachable returns a client whose reads fail.
func Unreachable() client.Client {
	err := errors.New("the API server does not answer")
	return builder(scheme.New()).WithInterceptorFuncs(interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return err
		},
		List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error { return err },
	}).Build()
}

// builder uses the plain tracker. The default one tracks managed fields, which makes every write slow.
func builder(types *runtime.Scheme) *fake.ClientBuilder {
	return fake.NewClientBuilder().WithScheme(types).WithObjectTracker(testing.NewObjectTracker(types, serializer.NewCodecFactory(types).UniversalDecoder()))
}

// Manager provides what the constructors of our webhooks and actuators take from a manager. Its other methods panic.
type Manager struct {
	manager.Manager

	Client client.Client
	// Events may be left empty, which drops the events.
	Events events.FakeRecorder
}

// GetClient implements manager.Manager.
func (m *Manager) GetClient() client.Client { return m.Client }

// GetAPIReader implements manager.Manager.
func (m *Manager) GetAPIReader() client.Reader { return m.Client }

// GetScheme implements manager.Manager.
func (m *Manager) GetScheme() *runtime.Scheme { return m.Client.Scheme() }

// GetLogger implements manager.Manager.
func (*Manager) GetLogger() logr.Logger { return logr.Discard() }

// GetEventRecorder implements manager.Manager.
func (m *Manager) GetEventRecorder(string) recorder.EventRecorder { return &m.Events }
