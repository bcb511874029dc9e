package audit_test

import (
	"context"
	"strings"
	"time"

	"github.com/gardener/gardener/extensions/pkg/controller/extension"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	reconcilerutils "github.com/gardener/gardener/pkg/controllerutils/reconciler"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/gardener/gardener/pkg/utils/retry"
	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	component "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/images"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/controller/audit"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/seedshoot"
)

const (
	token         = "token-of-the-receiver"
	forwarderName = "metal-audit-forwarder"
	config        = `{apiVersion: metal.provider.extensions.gardener.cloud/v1alpha1, kind: AuditConfig,
  outputs: [{type: splunk, url: "https://splunk.example.com", tokenResourceName: splunk, caResourceName: ca}, {type: stdout}]}`
)

var _ = Describe("The audit actuator", func() {
	var (
		s         *seedshoot.Shoot
		actuator  extension.Actuator
		object    *extensionsv1alpha1.Extension
		apiServer *appsv1.Deployment
		ca        []byte
	)
	resource := func() *resourcesv1alpha1.ManagedResource {
		return &resourcesv1alpha1.ManagedResource{ObjectMeta: s.Meta(forwarderName)}
	}
	deployed := func(ctx context.Context) []client.Object {
		GinkgoHelper()
		objects, err := managedresources.GetObjects(ctx, s, s.Namespace, forwarderName)
		Expect(err).NotTo(HaveOccurred())
		return objects
	}
	forwarder := func(ctx context.Context) *appsv1.Deployment {
		return fixture.Named[*appsv1.Deployment](deployed(ctx), forwarderName)
	}
	// applyResource does the resource manager's work, with one ready pod.
	applyResource := func(ctx context.Context) {
		if mr := resource(); s.Has(ctx, mr) && mr.Status.ObservedGeneration != mr.Generation {
			files := fixture.Named[*corev1.Secret](deployed(ctx), forwarderName)
			Expect(client.IgnoreNotFound(s.Delete(ctx, files))).To(Succeed())
			Expect(s.Create(ctx, files)).To(Succeed())
			deployment := forwarder(ctx)
			Expect(client.IgnoreAlreadyExists(s.Create(ctx, deployment))).To(Succeed())
			s.SetStatus(ctx, deployment, `{"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "conditions": [{"type": "Available", "status": "True"}]}`)
			s.ReportHealthy(ctx, mr)
		}
	}
	// run applies the ManagedResource while the operation waits for that.
	run := func(ctx context.Context, operation func(context.Context, logr.Logger, *extensionsv1alpha1.Extension) error) error {
		result := make(chan error, 1)
		go func() { result <- operation(ctx, GinkgoLogr, object) }()
		for {
			select {
			case err := <-result:
				return err
			case <-time.After(10 * time.Millisecond):
				applyResource(ctx)
			}
		}
	}
	setToken := func(ctx context.Context, text string) {
		Expect(s.Update(ctx, &corev1.Secret{ObjectMeta: s.Meta("ref-splunk-token"), Data: map[string][]byte{"token": []byte(text)}})).To(Succeed())
	}
	setConfig := func(ctx context.Context, edit string) {
		object.Spec.ProviderConfig.Raw = fixture.FromYAML(config).With(edit)
		Expect(s.Update(ctx, object)).To(Succeed())
	}
	// connect does the webhook's work.
	connect := func(ctx context.Context) {
		component.APIServer{Deployment: apiServer}.Connect(forwarder(ctx), false)
		Expect(s.Update(ctx, apiServer)).To(Succeed())
	}
	expectNothingLeft := func(ctx context.Context) {
		GinkgoHelper()
		Expect(s.Has(ctx, resource())).To(BeFalse())
		// The resource manager would delete the forwarder's own Secret.
		Expect(s.SecretNames(ctx)).To(ConsistOf("gardener", "ref-splunk-token", forwarderName))
	}

	BeforeEach(func(ctx SpecContext) {
		s, ca = seedshoot.New(ctx, server, "extensions/shoot.yaml"), fixture.CA(fixture.NewReceiver().Server)
		s.Edit(ctx, "/spec/resources/- = {name: ca, resourceRef: {apiVersion: v1, kind: ConfigMap, name: ca}}")
		object = &extensionsv1alpha1.Extension{ObjectMeta: s.Meta("metal-audit")}
		object.Spec.ProviderConfig = &runtime.RawExtension{Raw: fixture.FromYAML(config)}
		labels := map[string]string{"role": "apiserver"}
		apiServer = &appsv1.Deployment{ObjectMeta: s.Meta("kube-apiserver"), Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "kube-apiserver", Image: "i"}}}},
		}}
		s.Add(ctx, object, apiServer, &corev1.ConfigMap{ObjectMeta: s.Meta("ref-ca"), Data: map[string]string{"ca.crt": string(ca)}},
			&corev1.Secret{ObjectMeta: s.Meta("ref-splunk-token"), Data: map[string][]byte{"token": []byte("\ufeff" + token + "\r\n")}})
		s.SetStatus(ctx, apiServer, `{"observedGeneration": 1}`)

		vector, err := images.Load("registry.example.com/extension:v1", "")
		Expect(err).NotTo(HaveOccurred())
		options := audit.Options{Images: vector}
		options.Config.AllowedEgressCIDRs = []string{"10.9.0.0/24"}
		actuator = audit.NewActuator(s, s.Recorder, options)
		Expect(run(ctx, actuator.Reconcile)).To(Succeed())
		Expect(s.Events()).To(ConsistOf(HaveSuffix(`AuditForwarderDeployed Deployed the audit forwarder with the outputs ["splunk" "stdout"]`)))
	})

	It("deploys the forwarder with trimmed credentials and the operator's networks, and reports its pods", func(ctx SpecContext) {
		Expect(fixture.Named[*corev1.Secret](deployed(ctx), forwarderName).Data).To(And(
			HaveKeyWithValue("splunk.token", []byte(token)), HaveKeyWithValue("splunk.ca", []byte(strings.TrimSpace(string(ca))))))
		Expect(fixture.All[*networkingv1.NetworkPolicy](deployed(ctx))).To(ConsistOf(HaveField("Spec.Egress", ConsistOf(HaveField("To", ConsistOf(HaveField("IPBlock.CIDR", "10.9.0.0/24")))))))
		status := kube.Read[extensionsv1alpha1.Extension](ctx, s, s.Namespace, object.Name).Status.ProviderStatus
		Expect(string(status.Raw)).To(And(ContainSubstring(`"readyReplicas":1`), ContainSubstring(`"version":`)))
	})

	It("changes nothing in a second reconcile, and keeps no copy of a replaced token", func(ctx SpecContext) {
		before, secrets := forwarder(ctx), s.SecretNames(ctx)
		Expect(run(ctx, actuator.Reconcile)).To(Succeed())
		Expect(s.SecretNames(ctx)).To(Equal(secrets))
		Expect(s.Events()).To(BeEmpty())

		setToken(ctx, "another")
		Expect(run(ctx, actuator.Reconcile)).To(Succeed())
		Expect(forwarder(ctx).Spec.Template).NotTo(Equal(before.Spec.Template))
		Expect(s.SecretNames(ctx)).To(HaveLen(len(secrets)))
	})

	It("does not succeed before the forwarder is ready", func(ctx SpecContext) {
		setToken(ctx, "another")
		impatient, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		Expect(actuator.Reconcile(impatient, GinkgoLogr, object)).NotTo(Succeed())
	})

	// lookOnce ends each wait after its first look, as if its time had run out.
	lookOnce := func() {
		until := retry.Until
		DeferCleanup(func() { retry.Until = until })
		retry.Until = func(ctx context.Context, _ time.Duration, poll retry.Func) error {
			_, err := poll(ctx)
			return err
		}
	}

	Describe("in the mode batch, when the time for a rollout is up,", func() {
		BeforeEach(lookOnce)

		It("goes on without a ready forwarder, and says so", func(ctx SpecContext) {
			s.SetStatus(ctx, forwarder(ctx), `{"readyReplicas": 0, "conditions": [{"type": "Available", "status": "False"}]}`)
			Expect(actuator.Reconcile(ctx, GinkgoLogr, object)).To(Succeed())
			Expect(s.Events()).To(ConsistOf(And(HavePrefix("Warning AuditDegraded"), ContainSubstring("Available"))))
		})

		It("fails if the objects are not applied, as the API server would get another mode", func(ctx SpecContext) {
			setToken(ctx, "another")
			Expect(actuator.Reconcile(ctx, GinkgoLogr, object)).To(MatchError(ContainSubstring("observed generation")))
		})
	})

	Describe("in a blocking mode, at its first look at a rollout,", func() {
		BeforeEach(func(ctx SpecContext) {
			setConfig(ctx, "/webhookMode = blocking")
			Expect(run(ctx, actuator.Reconcile)).To(Succeed())
			lookOnce()
		})

		It("succeeds if the pods are ready, although the resource manager has missed that", func(ctx SpecContext) {
			mr := kube.Read[resourcesv1alpha1.ManagedResource](ctx, s, s.Namespace, forwarderName)
			Expect(s.Status().Patch(ctx, mr, client.RawPatch(types.JSONPatchType, []byte(`[
				{"op": "test", "path": "/status/conditions/2/type", "value": "ResourcesProgressing"},
				{"op": "replace", "path": "/status/conditions/2/status", "value": "True"}]`)))).To(Succeed())
			Expect(actuator.Reconcile(ctx, GinkgoLogr, object)).To(Succeed())
		})

		DescribeTable("waits, whatever the resource manager reports, while", func(ctx SpecContext, status, message string) {
			s.SetStatus(ctx, forwarder(ctx), status)
			Expect(actuator.Reconcile(ctx, GinkgoLogr, object)).To(MatchError(ContainSubstring(message)))
		},
			Entry("the change has not been observed", `{"observedGeneration": 0}`, "observed generation outdated"),
			Entry("too few pods are ready", `{"conditions": [{"type": "Available", "status": "False"}]}`, "Available"),
			Entry("an old pod still serves", `{"replicas": 2}`, "old pods"),
		)
	})

	DescribeTableSubtree("with", func(prepare func(context.Context), message string) {
		files := func(ctx context.Context) map[string][]byte {
			return fixture.Named[*corev1.Secret](deployed(ctx), forwarderName).Data
		}
		status := func(ctx context.Context) string {
			return string(kube.Read[extensionsv1alpha1.Extension](ctx, s, s.Namespace, object.Name).Status.ProviderStatus.Raw)
		}
		expectReported := func(ctx context.Context, effect string) {
			GinkgoHelper()
			Expect(s.Events()).To(ContainElement(And(HavePrefix("Warning AuditDegraded Output splunk "+effect), ContainSubstring(message), Not(ContainSubstring(token)))))
			Expect(status(ctx)).To(And(ContainSubstring(`"message":"`+effect), Not(ContainSubstring(token))))
		}
		BeforeEach(func(ctx SpecContext) {
			prepare(ctx)
			// A missing resource is not waited for.
			until := retry.Until
			DeferCleanup(func() { retry.Until = until })
			retry.Until = func(ctx context.Context, interval time.Duration, poll retry.Func) error {
				if done, err := poll(ctx); done || err == nil {
					return err
				}
				return until(ctx, interval, poll)
			}
		})

		It("wakes up in the mode batch, with the output's former credentials", func(ctx SpecContext) {
			before := files(ctx)
			s.Edit(ctx, seedshoot.WantsHibernation)
			Expect(run(ctx, actuator.Reconcile)).To(Succeed())
			s.Edit(ctx, "/spec/hibernation")

			Expect(run(ctx, actuator.Reconcile)).To(Succeed())

			Expect(forwarder(ctx).Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
			Expect(files(ctx)).To(Equal(before))
			expectReported(ctx, "keeps its former token and CA")
		})

		It("turns the output off in the mode batch if its receiver is new, until it is mended", func(ctx SpecContext) {
			setConfig(ctx, "/outputs/0/url = https://new.example.com")
			for range 2 {
				Expect(run(ctx, actuator.Reconcile)).To(Succeed())
				Expect(files(ctx)).To(And(Not(HaveKey("splunk.token")), HaveKeyWithValue("config.json", HaveSuffix(`"off":true},{"name":"stdout","type":"stdout"}]}`))))
			}
			expectReported(ctx, "is off")

			setToken(ctx, "mended")
			setConfig(ctx, "/outputs/0/caResourceName")
			Expect(run(ctx, actuator.Reconcile)).To(Succeed())
			Expect(files(ctx)).To(And(HaveKey("splunk.token"), HaveKeyWithValue("config.json", Not(ContainSubstring("off")))))
			Expect(status(ctx)).NotTo(ContainSubstring("brokenOutputs"))
		})

		It("refuses and changes nothing in a blocking mode", func(ctx SpecContext) {
			before := deployed(ctx)
			for _, mode := range []string{"blocking", "blocking-strict"} {
				setConfig(ctx, "/webhookMode = "+mode)
				Expect(run(ctx, actuator.Reconcile)).To(MatchError(And(ContainSubstring(message), Not(ContainSubstring(token)))))
			}
			Expect(deployed(ctx)).To(Equal(before))
		})
	},
		Entry("a token with a second line", func(ctx context.Context) { setToken(ctx, token+"\nInjected: header") }, "more than one line"),
		Entry("an empty token", func(ctx context.Context) { setToken(ctx, "\n") }, `needs the key "token"`),
		Entry("a token that is too long", func(ctx context.Context) { setToken(ctx, strings.Repeat(token, 1000)) }, "with 1 to 8192 bytes"),
		Entry("a CA that is no certificate", func(ctx context.Context) {
			s.Merge(ctx, &corev1.ConfigMap{ObjectMeta: s.Meta("ref-ca")}, `{"data": {"ca.crt": "no certificate"}}`)
		}, `the key "ca.crt" of the resource "ca"`),
		Entry("a token under another key", func(ctx context.Context) {
			s.Merge(ctx, &corev1.Secret{ObjectMeta: s.Meta("ref-splunk-token")}, `{"data": {"token": null}, "stringData": {"hec": "`+token+`"}}`)
		}, `needs the key "token"`),
		Entry("a missing resource", func(ctx context.Context) { kube.Remove(ctx, s, &corev1.ConfigMap{ObjectMeta: s.Meta("ref-ca")}) }, `"ref-ca" not found`),
	)

	It("asks for a reconcile when a late copy mends an output, and not before", func(ctx SpecContext) {
		setToken(ctx, "")
		setConfig(ctx, "/outputs/0/url = https://new.example.com")
		Expect(run(ctx, actuator.Reconcile)).To(Succeed())
		s.Merge(ctx, object, `{"spec": {"type": "metal-audit"}}`)
		s.Succeed(ctx, object)
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
		DeferCleanup(queue.ShutDown)
		Expect(audit.MendedOutputs(actuator, 20*time.Millisecond).Start(ctx, queue)).To(Succeed())
		Consistently(queue.Len, 300*time.Millisecond).Should(BeZero())

		setToken(ctx, "late")

		Eventually(queue.Len, time.Minute).Should(Equal(1))
		request, _ := queue.Get()
		Expect(request.NamespacedName).To(Equal(client.ObjectKeyFromObject(object)))
		Expect(run(ctx, actuator.Reconcile)).To(Succeed())
		Expect(fixture.Named[*corev1.Secret](deployed(ctx), forwarderName).Data).To(HaveKeyWithValue("splunk.token", []byte("late")))
		Expect(string(kube.Read[extensionsv1alpha1.Extension](ctx, s, s.Namespace, object.Name).Status.ProviderStatus.Raw)).NotTo(ContainSubstring("brokenOutputs"))
	})

	It("waits for gardenlet's copy of a resource", func(ctx SpecContext) {
		kube.Remove(ctx, s, &corev1.ConfigMap{ObjectMeta: s.Meta("ref-ca")})
		until := retry.Until
		DeferCleanup(func() { retry.Until = until })
		retry.Until = func(ctx context.Context, interval time.Duration, poll retry.Func) error {
			retry.Until = until
			Expect(poll(ctx)).To(BeFalse())
			s.Add(ctx, &corev1.ConfigMap{ObjectMeta: s.Meta("ref-ca"), Data: map[string]string{"ca.crt": string(ca)}})
			return until(ctx, interval, poll)
		}
		Expect(actuator.Reconcile(ctx, GinkgoLogr, object)).To(Succeed())
		Expect(s.Events()).To(BeEmpty())
	})

	DescribeTable("refuses, changes nothing and shows no token, for", func(ctx SpecContext, prepare func(context.Context), message string) {
		before := deployed(ctx)
		prepare(ctx)

		Expect(run(ctx, actuator.Reconcile)).To(And(fixture.BeAConfigurationProblem(message), Not(MatchError(ContainSubstring(token)))))

		Expect(s.Events()).To(ConsistOf(And(HavePrefix("Warning AuditRefused"), ContainSubstring(message), Not(ContainSubstring(token)))))
		Expect(deployed(ctx)).To(Equal(before))
	},
		Entry("an empty token in a blocking mode", func(ctx context.Context) {
			setConfig(ctx, "/webhookMode = blocking")
			setToken(ctx, "")
		}, `needs the key "token"`),
		Entry("an invalid configuration", func(ctx context.Context) {
			setConfig(ctx, "/webhookMode = eventually")
		}, "webhookMode"),
		Entry("the extension audit in the Shoot", func(ctx context.Context) { s.Edit(ctx, "/spec/extensions/- = {type: audit}") }, `also has the extension "audit"`),
		Entry("the extension audit from the operator", func(ctx context.Context) {
			s.Merge(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}, `{"metadata": {"labels": {"extensions.gardener.cloud/audit": "true"}}}`)
		}, `also has the extension "audit"`),
		Entry("another audit webhook", func(ctx context.Context) {
			apiServer.Spec.Template.Spec.Containers[0].Args = []string{"--audit-webhook-config-file=/other"}
			Expect(s.Update(ctx, apiServer)).To(Succeed())
		}, "another audit webhook"),
	)

	It("stops the forwarder for a hibernation only after the API server", func(ctx SpecContext) {
		connect(ctx)
		s.Edit(ctx, seedshoot.WantsHibernation)
		Expect(run(ctx, actuator.Reconcile)).To(Succeed())
		Expect(forwarder(ctx).Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))

		s.Merge(ctx, apiServer, `{"spec": {"replicas": 0}}`)
		Expect(run(ctx, actuator.Reconcile)).To(Succeed())
		Expect(forwarder(ctx).Spec.Replicas).To(HaveValue(BeZero()))
		Expect(s.Events()).To(ConsistOf(ContainSubstring("AuditForwarderStopped")))
	})

	It("removes the forwarder and its secrets only once no pod of the API server sends to it", func(ctx SpecContext) {
		connect(ctx)
		wait := And(BeAssignableToTypeOf(&reconcilerutils.RequeueAfterError{}), MatchError(ContainSubstring("to stop sending")))
		Expect(actuator.Delete(ctx, GinkgoLogr, object)).To(wait)

		component.APIServer{Deployment: apiServer}.Disconnect()
		Expect(s.Update(ctx, apiServer)).To(Succeed())
		s.SetStatus(ctx, apiServer, `{"observedGeneration": 3, "replicas": 2, "updatedReplicas": 1}`)
		Expect(actuator.Delete(ctx, GinkgoLogr, object)).To(wait)
		Expect(s.Has(ctx, resource())).To(BeTrue())

		s.SetStatus(ctx, apiServer, `{"replicas": 1}`)
		Expect(actuator.Delete(ctx, GinkgoLogr, object)).To(Succeed())
		expectNothingLeft(ctx)
		Expect(s.Events()).To(ConsistOf(ContainSubstring("AuditForwarderRemoved")))
	})

	It("leaves the forwarder to the namespace's deletion if a migrating Shoot no longer lists it", func(ctx SpecContext) {
		connect(ctx)
		s.Edit(ctx, seedshoot.Migrating, "/spec/extensions")
		Expect(actuator.Delete(ctx, GinkgoLogr, object)).To(Succeed())
		Expect(s.Has(ctx, resource())).To(BeTrue())
	})

	It("leaves nothing in the old seed of a migration, and starts anew in the next", func(ctx SpecContext) {
		Expect(actuator.Migrate(ctx, GinkgoLogr, object)).To(Succeed())
		expectNothingLeft(ctx)
		Expect(run(ctx, actuator.Restore)).To(Succeed())
		Expect(s.Has(ctx, resource())).To(BeTrue())
	})

	It("does not wait for the API server in a forced deletion", func(ctx SpecContext) {
		connect(ctx)
		Expect(actuator.ForceDelete(ctx, GinkgoLogr, object)).To(Succeed())
		expectNothingLeft(ctx)
	})
})
