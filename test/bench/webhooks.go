package bench

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
)

// Latency is that of calls in a row over one connection, as the caller sees it.
type Latency struct {
	P50, P99     time.Duration
	RequestBytes int
}

// measureSeedWebhook sends what gardenlet does: a whole OperatingSystemConfig that lacks our change.
func (r *run) measureSeedWebhook(ctx context.Context) error {
	configs, webhooks := &extensionsv1alpha1.OperatingSystemConfigList{}, &admissionregistrationv1.MutatingWebhookConfiguration{}
	if err := errors.Join(r.seed.Client.List(ctx, configs), r.seed.Client.Get(ctx, client.ObjectKey{Name: "gardener-extension-provider-metal"}, webhooks)); err != nil {
		return err
	}
	i := slices.IndexFunc(configs.Items, func(config extensionsv1alpha1.OperatingSystemConfig) bool {
		return config.Spec.Purpose == extensionsv1alpha1.OperatingSystemConfigPurposeReconcile
	})
	j := slices.IndexFunc(webhooks.Webhooks, func(webhook admissionregistrationv1.MutatingWebhook) bool {
		return strings.HasPrefix(webhook.Name, "controlplane.")
	})
	if i < 0 || j < 0 {
		return errors.New("the OperatingSystemConfig or its webhook is missing")
	}
	direct := func(_ context.Context, hostPort string) (string, error) { return hostPort, nil }
	if _, err := r.measure(ctx, "webhook", func(map[string]int) (err error) {
		r.result.OperatingSystemConfig, err = r.callWebhook(ctx, webhooks.Webhooks[j].ClientConfig, direct, r.seed.Client.Scheme(), &configs.Items[i], &configs.Items[i],
			func(reply *admissionv1.AdmissionResponse) bool {
				return bytes.Contains(reply.Patch, []byte("--cloud-provider=external"))
			})
		return err
	}); err != nil {
		return err
	}

	var err error
	if r.result.Memory, err = r.provider.memory(); err != nil || !r.Profile {
		return err
	}
	return r.provider.saveProfile(ctx, "heap", "heap?gc=1")
}

// measureAdmission sends an edit that takes admission the longest way, to a warning.
func (r *run) measureAdmission(ctx context.Context) error {
	r.seed.Stop()
	garden, err := sandbox.StartGarden(ctx, sandbox.GardenOptions{Dir: filepath.Join(r.Dir, "garden")})
	if err != nil {
		return err
	}
	defer garden.Stop()
	files, err := sandbox.ReadFiles(fixture.Examples())
	if err != nil {
		return err
	}
	stored, key := &gardencorev1beta1.Shoot{}, client.ObjectKey{Name: "gardener-extension-admission-metal"}
	mutating, validating := &admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionregistrationv1.ValidatingWebhookConfiguration{}
	if err := errors.Join(
		garden.Apply(ctx, files.Objects()...), garden.Client.Get(ctx, client.ObjectKeyFromObject(files.Shoot), stored),
		garden.Client.Get(ctx, key, mutating), garden.Client.Get(ctx, key, validating),
	); err != nil {
		return err
	}
	forShoots := slices.IndexFunc(validating.Webhooks, func(webhook admissionregistrationv1.ValidatingWebhook) bool {
		return slices.ContainsFunc(webhook.Rules, func(rule admissionregistrationv1.RuleWithOperations) bool {
			return slices.Contains(rule.Resources, "shoots")
		})
	})
	edited := stored.DeepCopy()
	edited.Spec.Kubernetes.Version = "1.35.4"

	if r.result.Defaulting, err = r.callWebhook(ctx, mutating.Webhooks[0].ClientConfig, garden.ResolveWebhook, garden.Client.Scheme(), stored, edited,
		func(*admissionv1.AdmissionResponse) bool { return true }); err != nil {
		return err
	}
	r.result.Validation, err = r.callWebhook(ctx, validating.Webhooks[forShoots].ClientConfig, garden.ResolveWebhook, garden.Client.Scheme(), stored, edited,
		func(reply *admissionv1.AdmissionResponse) bool { return len(reply.Warnings) > 0 })
	return err
}

func (r *run) callWebhook(
	ctx context.Context, webhook admissionregistrationv1.WebhookClientConfig, resolve cluster.Resolver,
	scheme *runtime.Scheme, old, current client.Object, didItsWork func(*admissionv1.AdmissionResponse) bool,
) (Latency, error) {
	body, err := reviewOfUpdate(scheme, old, current)
	if err != nil {
		return Latency{}, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(webhook.CABundle)
	caller := &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
		DialContext: func(ctx context.Context, network, hostPort string) (net.Conn, error) {
			address, err := resolve(ctx, hostPort)
			if err != nil {
				return nil, err
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}}
	defer caller.CloseIdleConnections()

	durations := make([]time.Duration, r.WebhookCalls)
	for i := range durations {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, *webhook.URL, bytes.NewReader(body))
		if err != nil {
			return Latency{}, err
		}
		request.Header.Set("Content-Type", runtime.ContentTypeJSON)
		started := time.Now()
		reply, err := send(caller, request)
		durations[i] = time.Since(started)

		var review admissionv1.AdmissionReview
		if err := cmp.Or(err, json.Unmarshal(reply, &review)); err != nil {
			return Latency{}, err
		}
		if review.Response == nil || !review.Response.Allowed || !didItsWork(review.Response) {
			return Latency{}, fmt.Errorf("%s answers %s", *webhook.URL, reply)
		}
	}
	slices.Sort(durations)
	return Latency{P50: durations[len(durations)/2], P99: durations[len(durations)*99/100], RequestBytes: len(body)}, nil
}

func reviewOfUpdate(scheme *runtime.Scheme, old, current client.Object) ([]byte, error) {
	kind, err := apiutil.GVKForObject(current, scheme)
	if err != nil {
		return nil, err
	}
	old.GetObjectKind().SetGroupVersionKind(kind)
	current.GetObjectKind().SetGroupVersionKind(kind)
	return json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "bench", Kind: metav1.GroupVersionKind(kind), Namespace: current.GetNamespace(), Name: current.GetName(), Operation: admissionv1.Update,
			Object: runtime.RawExtension{Object: current}, OldObject: runtime.RawExtension{Object: old},
		},
	})
}
