package machinedriver_test

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/metal-stack/metal-go/api/client/machine"
	"github.com/metal-stack/metal-go/api/models"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/machineclass"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

var _ = Describe("A pool's labels", func() {
	type labels = map[string]string
	const (
		record     = metalv1alpha1.GroupName + "/server-labels"
		secretName = "worker.gardener.cloud/gardener-node-agent-secret-name"
	)
	var (
		id       string
		recorder *events.FakeRecorder
		// others are the server's tags that do not come from the pool's labels.
		others []string
	)

	// sync acts as a driver that has just started.
	sync := func(ctx context.Context) error { return newDriver(recorder).SyncLabels(ctx, cluster, namespace) }
	server := func() *models.V1MachineResponse { return sim.Machines()[0] }
	haveTags := func(ours ...string) OmegaMatcher { return HaveField("Tags", ConsistOf(slices.Concat(others, ours))) }
	update := func(request models.V1MachineUpdateRequest) {
		GinkgoHelper()
		request.ID = &id
		Expect(sim.Client().Machine().UpdateMachine(machine.NewUpdateMachineParams().WithBody(&request), nil)).Error().NotTo(HaveOccurred())
	}
	editMachine := func(ctx context.Context, edit func()) {
		GinkgoHelper()
		Expect(cluster.Get(ctx, client.ObjectKeyFromObject(node), node)).To(Succeed())
		edit()
		Expect(cluster.Update(ctx, node)).To(Succeed())
	}
	relabel := func(ctx context.Context, wanted labels) {
		GinkgoHelper()
		editMachine(ctx, func() { node.Spec.NodeTemplateSpec.Labels = wanted })
	}
	setCredentials := func(ctx context.Context, data map[string][]byte) {
		GinkgoHelper()
		Expect(cluster.Update(ctx, &corev1.Secret{ObjectMeta: named("cloudprovider"), Data: data})).To(Succeed())
	}

	BeforeEach(func(ctx SpecContext) {
		setUp(ctx)
		recorder, spec.Tags = events.NewFakeRecorder(100), []string{ourTag, driverTag(), secretName + "=old", "tier=gold", "team=a"}
		created, err := create(ctx)
		Expect(err).NotTo(HaveOccurred())
		id, node.Spec.ProviderID, node.Spec.Class.Name = *server().ID, created.ProviderID, "default"
		node.Spec.NodeTemplateSpec.Labels = labels{"tier": "gold", "team": "a", secretName: "old"}
		for _, object := range []client.Object{node, class(), &corev1.Secret{ObjectMeta: named("cloudprovider"), Data: fixture.Credentials()}} {
			Expect(cluster.Create(ctx, object)).To(Succeed())
		}
		update(models.V1MachineUpdateRequest{Tags: append(server().Tags, "asset=4711", "team"), Description: new("in aisle 3"), SSHPubKeys: []string{"a key"}})
		others = slices.DeleteFunc(server().Tags, func(tag string) bool { return tag == "tier=gold" || tag == "team=a" })
		sim.ResetCalls()
	})

	It("cost no call for a server that this driver has allocated, one read for another, and nothing after that", func(ctx SpecContext) {
		Expect(subject.SyncLabels(ctx, cluster, namespace)).To(Succeed())
		Expect(sim.Calls()).To(BeEmpty())

		editMachine(ctx, func() { node.Annotations[record] = "damaged" })
		Expect(sync(ctx)).To(Succeed())
		before := kube.Read[machinev1alpha1.Machine](ctx, cluster, namespace, node.Name)
		Expect(sync(ctx)).To(Succeed())
		Expect(sim.Calls()).To(ConsistOf(HaveField("Operation", metalsim.FindMachine)))
		Expect(kube.Read[machinev1alpha1.Machine](ctx, cluster, namespace, node.Name)).To(Equal(before))
	})

	It("are edited, added and removed on a running server, which keeps all else", func(ctx SpecContext) {
		Expect(sync(ctx)).To(Succeed())
		allocation := server().Allocation
		relabel(ctx, labels{"tier": "silver", "example.com/new": ""})
		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(And(haveTags("tier=silver", "example.com/new="), HaveField("Allocation", allocation)))
		Expect(recorder.Events).To(Receive(ContainSubstring("MachineTagsUpdated")))

		sim.ResetCalls()
		Expect(sync(ctx)).To(Succeed())
		Expect(sim.Calls()).To(BeEmpty())
	})

	It("change no tag that marks the owner, the hardware or what is installed", func(ctx SpecContext) {
		relabel(ctx, labels{"cluster.metal-stack.io/id": "neighbour", metal.TagKeyNamespace: "other", "machine.metal-stack.io/rack": "r", secretName: "new"})
		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(haveTags())
	})

	It("reach a server that an earlier version allocated, also if they were edited before the driver first saw it", func(ctx SpecContext) {
		edited := kube.Read[machinev1alpha1.MachineClass](ctx, cluster, namespace, "default")
		spec.Tags = []string{ourTag, driverTag(), "tier=silver"}
		edited.ProviderSpec = class().ProviderSpec
		machineclass.NoteFormerLabels(edited, node.Spec.NodeTemplateSpec.Labels, labels{"tier": "silver"})
		Expect(cluster.Update(ctx, edited)).To(Succeed())
		relabel(ctx, labels{"tier": "silver"})

		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(haveTags("tier=silver"))

		relabel(ctx, nil)
		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(haveTags())
	})

	DescribeTable("leave no tag behind if they are edited again after", func(ctx SpecContext, operation metalsim.Operation, effect metalsim.Effect, next labels, tags ...string) {
		Expect(sync(ctx)).To(Succeed())
		relabel(ctx, labels{"added": "1"})
		sim.Inject(metalsim.Fault{Operation: operation, Times: 1, Effect: effect})
		Expect(sync(ctx)).NotTo(Succeed())

		relabel(ctx, next)
		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(haveTags(tags...))
	},
		Entry("a failed read", metalsim.FindMachine, metalsim.Error(http.StatusBadGateway, "down"), labels{}),
		Entry("a failed update", metalsim.UpdateMachine, metalsim.Error(http.StatusConflict, "modified"), labels{"tier": "tin"}, "tier=tin"),
		Entry("a lost reply", metalsim.UpdateMachine, metalsim.LoseReply(), labels{"tier": "gold", "team": "a"}, "tier=gold", "team=a"),
	)

	DescribeTable("give way again to the tag of another that they have displaced", func(ctx SpecContext, value string, faults ...metalsim.Effect) {
		Expect(sync(ctx)).To(Succeed())
		for _, wanted := range []labels{{"asset": value}, {"asset": "edited"}, {}} {
			relabel(ctx, wanted)
			for _, effect := range faults {
				sim.Inject(metalsim.Fault{Operation: metalsim.UpdateMachine, Times: 1, Effect: effect})
				Expect(sync(ctx)).NotTo(Succeed())
			}
			Expect(sync(ctx)).To(Succeed())
			if value, isSet := wanted["asset"]; isSet {
				Expect(slices.DeleteFunc(server().Tags, func(tag string) bool { return !strings.HasPrefix(tag, "asset=") })).To(ConsistOf("asset=" + value))
			}
		}
		Expect(server()).To(haveTags())
	},
		Entry("with another value", "b"),
		Entry("with the same value", "4711"),
		Entry("also if updates fail", "b", metalsim.Error(http.StatusConflict, "modified")),
		Entry("also if replies are lost", "b", metalsim.LoseReply()),
	)

	It("leave a value that another has given to their key", func(ctx SpecContext) {
		Expect(sync(ctx)).To(Succeed())
		update(models.V1MachineUpdateRequest{Tags: append(slices.Clone(others), "tier=theirs", "team=a")})
		relabel(ctx, nil)
		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(haveTags("tier=theirs"))
	})

	It("leave no earlier value behind if they are removed after a failed edit", func(ctx SpecContext) {
		relabel(ctx, labels{"tier": "silver"})
		sim.Inject(metalsim.Fault{Operation: metalsim.UpdateMachine, Times: 1, Effect: metalsim.Error(http.StatusConflict, "modified")})
		Expect(sync(ctx)).NotTo(Succeed())
		relabel(ctx, nil)
		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(haveTags())
	})

	It("do not reach a server that has passed to another owner", func(ctx SpecContext) {
		Expect(sync(ctx)).To(Succeed())
		free(id)
		allocate(id, node.Name, neighbourTag)
		relabel(ctx, labels{"tier": "silver"})
		Expect(sync(ctx)).To(MatchError(ContainSubstring("no longer allocated")))
		Expect(sim.Count(metalsim.UpdateMachine)).To(BeZero())
	})

	It("wait for credentials with the admin role, say so, and ask less often meanwhile", func(ctx SpecContext) {
		sim.AddToken("editor", metalsim.RoleEdit)
		setCredentials(ctx, map[string][]byte{metalv1alpha1.SecretKeyToken: []byte("editor")})
		relabel(ctx, labels{"tier": "silver"})
		patient := machinedriver.New(metal.NewConnector(metal.DefaultTimeout), recorder, cluster, cluster, machinedriver.Options{LabelRetry: time.Hour})
		Expect(patient.SyncLabels(ctx, cluster, namespace)).NotTo(Succeed())
		Expect(recorder.Events).To(Receive(HavePrefix("Warning MachineTagsOutdated")))
		Expect(patient.SyncLabels(ctx, cluster, namespace)).To(Succeed())
		Expect(sim.Count(metalsim.UpdateMachine)).To(Equal(1))

		setCredentials(ctx, fixture.Credentials())
		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(haveTags("tier=silver"))
	})

	It("are taken off the Node again for as long as metal-ccm may put them back, and are anybody's after that", func(ctx SpecContext) {
		inShoot := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
		Expect(cluster.Create(ctx, inShoot)).To(Succeed())
		afterSync := func(copied labels) labels {
			GinkgoHelper()
			inShoot.Labels = copied
			Expect(cluster.Update(ctx, inShoot)).To(Succeed())
			Expect(sync(ctx)).To(Succeed())
			inShoot = kube.Read[corev1.Node](ctx, cluster, "", node.Name)
			return inShoot.Labels
		}
		relabel(ctx, nil)
		for range 2 {
			Expect(afterSync(labels{"team": "a", "tier": "the owner's", "asset": "4711"})).To(Equal(labels{"tier": "the owner's", "asset": "4711"}))
		}

		editMachine(ctx, func() {
			node.Annotations[record] = regexp.MustCompile(`"\d{4}-`).ReplaceAllString(node.Annotations[record], `"2001-`)
		})
		Expect(afterSync(labels{"team": "a"})).To(BeEmpty())
		Expect(afterSync(labels{"team": "a"})).To(HaveKey("team"))
		update(models.V1MachineUpdateRequest{Tags: append(server().Tags, "team=theirs")})
		relabel(ctx, labels{"tier": "tin"})
		Expect(sync(ctx)).To(Succeed())
		Expect(server()).To(haveTags("team=theirs", "tier=tin"))
	})

	DescribeTable("reach an older MachineSet", func(ctx SpecContext, strategy machinev1alpha1.MachineDeploymentStrategyType, state protection.State, wanted labels) {
		deployment, set := &machinev1alpha1.MachineDeployment{ObjectMeta: named("pool")}, &machinev1alpha1.MachineSet{ObjectMeta: named("old")}
		deployment.Spec.Strategy.Type, deployment.Spec.Template.Spec.Class.Name = strategy, "new"
		deployment.Spec.Template.Spec.NodeTemplateSpec.Labels = labels{"tier": "silver", secretName: "new", "worker.gardener.cloud/cri-name": "containerd"}
		set.Labels, set.Spec.Template.Spec = labels{"name": "pool"}, node.Spec
		Expect(cluster.Create(ctx, deployment)).To(Succeed())
		Expect(cluster.Create(ctx, set)).To(Succeed())
		editMachine(ctx, func() {
			node.Annotations = labels{protection.AnnotationState: string(state)}
			node.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, machinev1alpha1.SchemeGroupVersion.WithKind("MachineSet"))}
		})

		Expect(sync(ctx)).To(Succeed())
		Expect(kube.Read[machinev1alpha1.MachineSet](ctx, cluster, namespace, "old").Spec.Template.Spec.NodeTemplateSpec.Labels).To(Equal(wanted))
	},
		Entry("with a held node", machinev1alpha1.RollingUpdateMachineDeploymentStrategyType, protection.Protected, labels{"tier": "silver", secretName: "old"}),
		Entry("of an in-place pool", machinev1alpha1.InPlaceUpdateMachineDeploymentStrategyType, protection.Unprotected, labels{"tier": "silver", secretName: "old"}),
		Entry("unless a roll is about to replace its nodes", machinev1alpha1.RollingUpdateMachineDeploymentStrategyType, protection.Unprotected,
			labels{"tier": "gold", "team": "a", secretName: "old"}),
	)
})
