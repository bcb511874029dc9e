package healthcheck_test

import (
	"context"
	"fmt"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	machinev1alpha1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/kube"
)

const (
	controlPlane = gardencorev1beta1.ShootControlPlaneHealthy
	system       = gardencorev1beta1.ShootSystemComponentsHealthy
	nodes        = gardencorev1beta1.ShootEveryNodeReady

	isTrue  = gardencorev1beta1.ConditionTrue
	isFalse = gardencorev1beta1.ConditionFalse

	unavailable = `{"readyReplicas": 0, "conditions": [{"type": "Available", "status": "False", "reason": "MinimumReplicasUnavailable"}]}`
	notReady    = `{"conditions": [{"type": "Ready", "status": "False", "reason": "KubeletNotReady"}]}`
)

func theNode() *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}} }

func setMetalLBReport(ctx context.Context, key, value string) {
	GinkgoHelper()
	kube.Merge(ctx, server, &corev1.ConfigMap{ObjectMeta: metalLBMeta("health")}, `{"data": {"`+key+`": "`+value+`"}}`)
}

var _ = Describe("A shoot's health", func() {
	var s *testShoot
	BeforeEach(func(ctx SpecContext) {
		// MetalLB runs for every type but Cilium.
		s = newShoot(ctx, "kindnet")
	})
	firewallDeployment := func() *firewallv2.FirewallDeployment {
		return &firewallv2.FirewallDeployment{ObjectMeta: s.meta("shoot-firewall")}
	}

	It("holds while nothing is broken", func(ctx SpecContext) {
		for _, kind := range []gardencorev1beta1.ConditionType{controlPlane, system, nodes} {
			s.expect(ctx, kind, isTrue, "")
		}
	})

	It("does not skip the check of the load balancers if the Cluster has no Shoot", func(ctx SpecContext) {
		kube.Merge(ctx, server, s.cluster(), `{"spec": {"shoot": {"kind": "Other"}}}`)
		s.expect(ctx, system, isFalse, "Cluster")
	})

	DescribeTable("names the failure of", func(ctx SpecContext, name string) {
		deployment := &appsv1.Deployment{ObjectMeta: s.meta(name)}
		kube.SetStatus(ctx, server, deployment, `{"replicas": 0, "readyReplicas": 0}`)
		s.expect(ctx, controlPlane, isFalse, name+" has 0 of")
		kube.SetStatus(ctx, server, deployment, unavailable)
		s.expect(ctx, controlPlane, isFalse, name+" is unhealthy.*Available.*MinimumReplicasUnavailable")
		Expect(server.Delete(ctx, deployment)).To(Succeed())
		s.expect(ctx, controlPlane, isFalse, name+" does not exist")
	},
		Entry(nil, "cloud-controller-manager"),
		Entry(nil, "firewall-controller-manager"),
	)

	It("names a ManagedResource that is not healthy", func(ctx SpecContext) {
		kube.SetStatus(ctx, server, &resourcesv1alpha1.ManagedResource{ObjectMeta: s.meta("extension-controlplane-storageclasses")},
			`{"conditions": `+conditions("ResourcesHealthy", "ResourcesApplied", "ResourcesHealthy")+`}`)
		s.expect(ctx, system, isFalse, "extension-controlplane-storageclasses.*its own explanation")
	})

	It("names a firewall's failing condition", func(ctx SpecContext) {
		for _, failing := range []string{"Created", "Ready", "Connected", "SeedConnected"} {
			kube.SetStatus(ctx, server, &firewallv2.Firewall{ObjectMeta: s.meta("old")}, firewallStatus(failing))
			s.expect(ctx, system, isFalse, `0 of 1 firewalls ready; Firewall old: condition `+failing+` is False \(its own explanation\)`)
		}
	})

	It("does not pass zero of zero firewalls", func(ctx SpecContext) {
		kube.SetStatus(ctx, server, firewallDeployment(), deploymentStatus(0, 0, ""))
		s.expect(ctx, system, isFalse, "of 0 firewalls")
		Expect(server.Delete(ctx, firewallDeployment())).To(Succeed())
		s.expect(ctx, system, isFalse, "FirewallDeployment shoot-firewall does not exist")
	})

	It("does not fail during a roll while the old firewall serves", func(ctx SpecContext) {
		s.createFirewall(ctx, "new", "Connected")
		kube.SetStatus(ctx, server, firewallDeployment(), deploymentStatus(1, 0, "Progressing"))
		s.expect(ctx, system, gardencorev1beta1.ConditionProgressing, "is stuck.*Firewall new: condition Connected")
		kube.SetStatus(ctx, server, firewallDeployment(), deploymentStatus(1, 0, ""))
		s.expect(ctx, system, isTrue, "")

		By("handing over")
		replacement := &firewallv2.Firewall{ObjectMeta: s.meta("new")}
		kube.SetStatus(ctx, server, replacement, firewallStatus("Distance"))
		Expect(server.Delete(ctx, &firewallv2.Firewall{ObjectMeta: s.meta("old")})).To(Succeed())
		s.expect(ctx, system, gardencorev1beta1.ConditionProgressing, "Firewall new: condition Distance")
		kube.SetStatus(ctx, server, replacement, firewallStatus("Connected"))
		s.expect(ctx, system, isFalse, "Firewall new: condition Connected")
	})

	It("counts a missing standby as a failure only after a while", func(ctx SpecContext) {
		s.createFirewall(ctx, "standby", "Ready")
		kube.SetStatus(ctx, server, firewallDeployment(), deploymentStatus(2, 1, ""))
		s.expect(ctx, system, gardencorev1beta1.ConditionProgressing, "1 of 2 firewalls ready; Firewall standby: condition Ready")
		kube.SetStatus(ctx, server, &firewallv2.Firewall{ObjectMeta: s.meta("standby")}, firewallStatus(""))
		s.expect(ctx, system, isTrue, "")
	})

	It("says why the update strategy is not the Shoot's, and that Recreate takes the shoot offline", func(ctx SpecContext) {
		edit := func(patch string) {
			kube.Merge(ctx, server, firewallDeployment(), patch)
		}
		edit(`{"metadata": {"annotations": {"metal.provider.extensions.gardener.cloud/shoot-firewall-strategy": "Recreate"}}, "spec": {"strategy": "RollingUpdate"}}`)
		kube.SetStatus(ctx, server, firewallDeployment(), deploymentStatus(1, 0, ""))
		s.expect(ctx, system, gardencorev1beta1.ConditionProgressing, `updateStrategy Recreate waits .*\(0 of 1 are\), and RollingUpdate holds`)

		edit(`{"spec": {"strategy": "Recreate"}}`)
		Expect(server.Delete(ctx, &firewallv2.Firewall{ObjectMeta: s.meta("old")})).To(Succeed())
		s.expect(ctx, system, isFalse, "0 of 1 firewalls ready; with the strategy Recreate, the shoot is offline")
	})

	It("reads MetalLB's report", func(ctx SpecContext) {
		setMetalLBReport(ctx, "configStale", "true")
		s.expect(ctx, system, isFalse, "MetalLB.*configStale")
		setMetalLBReport(ctx, "configLoaded", "false")
		s.expect(ctx, system, isFalse, "MetalLB.*configLoaded")
		Expect(server.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metalLBMeta("health")})).To(Succeed())
		s.expect(ctx, system, isFalse, "metallb-system/health, does not exist")
	})

	It("does not trust that report once MetalLB's controller is dead", func(ctx SpecContext) {
		kube.SetStatus(ctx, server, &appsv1.Deployment{ObjectMeta: metalLBMeta("controller")}, unavailable)
		s.expect(ctx, system, isFalse, "metallb-system/controller is unhealthy")
	})

	It("reads Duros' report", func(ctx SpecContext) {
		resource := &durosv1.Duros{ObjectMeta: s.meta("shoot-default-storage")}
		report := func(age time.Duration, failure, state string) {
			at := time.Now().Add(-age).UTC().Format(time.RFC3339)
			kube.SetStatus(ctx, server, resource, fmt.Sprintf(`{"reconcileStatus": {"lastReconcile": %q, "error": %s}, "managedResourceStatuses": [
				{"name": "lb-csi-node", "group": "DaemonSet", "state": %q, "description": "2 of 3 ready", "lastUpdateTime": %q}]}`, at, failure, state, at))
		}
		create(ctx, resource, "")
		s.expect(ctx, system, isFalse, "shoot-default-storage: duros-controller has not reconciled it yet")
		report(time.Minute, "null", "Running")
		s.expect(ctx, system, isFalse, "duros-controller does not exist")
		createDeployment(ctx, s.meta("duros-controller"))
		s.expect(ctx, system, isTrue, "")
		report(time.Hour, "null", "Running")
		s.expect(ctx, system, isFalse, "has not reconciled it since")
		report(time.Minute, `"no route"`, "Running")
		s.expect(ctx, system, isFalse, "failed: no route")
		report(time.Minute, "null", "NotRunning")
		s.expect(ctx, system, isFalse, `lb-csi-node is in state NotRunning \(2 of 3 ready\)`)
	})

	It("names an unready node, unless that is still joining", func(ctx SpecContext) {
		kube.SetStatus(ctx, server, theNode(), notReady)
		s.expect(ctx, nodes, isFalse, "Node node is unhealthy.*Ready.*KubeletNotReady")
		kube.SetStatus(ctx, server, &machinev1alpha1.Machine{ObjectMeta: s.meta("node")}, `{"currentStatus": {"phase": "Pending"}}`)
		s.expect(ctx, nodes, isTrue, "")
	})

	It("does not pass zero of zero nodes", func(ctx SpecContext) {
		Expect(server.Delete(ctx, theNode())).To(Succeed())
		s.expect(ctx, nodes, isFalse, "no nodes")
	})

	It("gives a failed machine its error code", func(ctx SpecContext) {
		create(ctx, &machinev1alpha1.MachineDeployment{ObjectMeta: s.meta("pool")},
			`{"failedMachines": [{"name": "next", "lastOperation": {"description": "metal-api has no free machine (allocateMachine, HTTP 422)"}}]}`)
		Expect(s.expect(ctx, nodes, isFalse, `"next" failed`)).To(ConsistOf(gardencorev1beta1.ErrorInfraResourcesDepleted))
	})

	It("names the servers that orphan collection has left, each with its remedy", func(ctx SpecContext) {
		pool := &machinev1alpha1.MachineDeployment{ObjectMeta: s.meta("pool")}
		create(ctx, pool, `{"observedGeneration": 1, "conditions": [{"type": "Available", "status": "True"}]}`)
		s.expect(ctx, nodes, isTrue, "")
		keep := func(servers string) {
			kube.Merge(ctx, server, pool, fmt.Sprintf(`{"metadata": {"annotations": {"metal.provider.extensions.gardener.cloud/kept-servers": %q}}}`, servers))
		}
		keep(`[{"id": "1", "name": "by-hand", "verdict": "Foreign"}]`)
		s.expect(ctx, nodes, gardencorev1beta1.ConditionProgressing, `server 1 \(by-hand\) .* never freed`)
		keep(`[{"id": "1", "name": "by-hand", "verdict": "Foreign"}, {"id": "2", "name": "lost", "verdict": "HasNode"}]`)
		s.expect(ctx, nodes, isFalse, `2 server.*server 2 \(lost\) runs a Node.*metalctl machine delete 2`)
		keep("")
		s.expect(ctx, nodes, isTrue, "")
	})
})
