package nodedeletion_test

import (
	"context"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/drain"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/machinedriver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/safeguard/protection"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/hardware"
)

func csiVolume(driver, handle string) corev1.PersistentVolumeSpec {
	return corev1.PersistentVolumeSpec{PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle}}}
}

func lightbits(nguid string) corev1.PersistentVolumeSpec {
	return csiVolume("csi.lightbitslabs.com", "mgmt:192.0.2.1:443,192.0.2.2:443|nguid:"+nguid+"|proj:7b1f0c52-3a9e-4d17-8c40-e25d6f91ab03|scheme:grpcs")
}

func trident(handle string) corev1.PersistentVolumeSpec {
	return csiVolume("csi.trident.netapp.io", handle)
}

func attached(volumes ...corev1.PersistentVolumeSpec) (names []corev1.AttachedVolume) {
	for _, volume := range volumes {
		names = append(names, corev1.AttachedVolume{Name: corev1.UniqueVolumeName("kubernetes.io/csi/" + volume.CSI.Driver + "^" + volume.CSI.VolumeHandle)})
	}
	return names
}

// drainedNode has one pod with a volume. It plays the attach-detach controller between the drain's requests, so that no
// outcome depends on a clock.
type drainedNode struct {
	next        http.RoundTripper
	node        *corev1.Node
	volume      string
	attachments *drain.VolumeAttachmentHandler
	// remaining is what stays attached after the pod's volume has gone, which it does after readsUntilDetached reads of the Node.
	remaining          []corev1.AttachedVolume
	readsUntilDetached int
	// reads counts the drain's reads of the Node.
	reads int
}

func (n *drainedNode) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, path.Join("nodes", n.node.Name)) {
		if n.reads++; n.reads > n.readsUntilDetached {
			n.node.Status.VolumesAttached = n.remaining
			if err := cluster.Status().Update(request.Context(), n.node); err != nil {
				return nil, err
			}
			n.attachments.AddVolumeAttachment(&storagev1.VolumeAttachment{
				Spec:   storagev1.VolumeAttachmentSpec{NodeName: "another", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &n.volume}},
				Status: storagev1.VolumeAttachmentStatus{Attached: true},
			})
		}
	}
	return n.next.RoundTrip(request)
}

func newDrainedNode(ctx context.Context, source corev1.PersistentVolumeSpec, before, after []corev1.AttachedVolume) *drainedNode {
	GinkgoHelper()
	name := "drained-" + rand.String(6)
	claim, volume := hardware.LocalVolume(name, name)
	claim.Namespace, volume.Spec.ClaimRef = namespace, nil
	volume.Spec.PersistentVolumeSource, volume.Spec.NodeAffinity = source.PersistentVolumeSource, source.NodeAffinity
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{VolumesAttached: before}}
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{
		NodeName: name, Containers: []corev1.Container{{Name: "database", Image: "database"}},
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}},
	}}
	for _, object := range []client.Object{claim, volume, node, pod} {
		Expect(cluster.Create(ctx, object)).To(Succeed())
	}
	DeferCleanup(func(ctx SpecContext) error { return cluster.Delete(ctx, node) })
	return &drainedNode{node: node, volume: volume.Name, remaining: after, attachments: drain.NewVolumeAttachmentHandler()}
}

// drainAll runs machine-controller-manager's drain on the nodes side by side, since each further read costs five seconds.
func drainAll(ctx context.Context, nodes ...*drainedNode) {
	GinkgoHelper()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cached, err := cache.New(cluster.Environment.Config, cache.Options{DefaultTransform: protection.Trim})
	Expect(err).NotTo(HaveOccurred())
	go func() { _ = cached.Start(ctx) }()
	Expect(cached.WaitForCacheSync(ctx)).To(BeTrue())
	subject := machinedriver.New(metal.NewConnector(metal.DefaultTimeout), &events.FakeRecorder{}, cluster, cluster, machinedriver.Options{Nodes: cached})

	factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(cluster.Environment.Config), 0)
	core := factory.Core().V1()
	claims, volumes, pods := core.PersistentVolumeClaims().Lister(), core.PersistentVolumes().Lister(), core.Pods().Lister()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	// A cache may start from a list that is a moment old.
	for _, n := range nodes {
		Eventually(ctx, func(g Gomega) {
			g.Expect(cached.Get(ctx, client.ObjectKeyFromObject(n.node), &corev1.Node{})).To(Succeed())
			g.Expect(claims.PersistentVolumeClaims(namespace).Get(n.node.Name)).Error().NotTo(HaveOccurred())
			g.Expect(volumes.Get(n.volume)).Error().NotTo(HaveOccurred())
			g.Expect(pods.Pods(namespace).Get(n.node.Name)).Error().NotTo(HaveOccurred())
		}).WithTimeout(time.Minute).Should(Succeed())
	}

	const timeout = 2 * time.Minute
	var drains sync.WaitGroup
	errs := make([]error, len(nodes))
	for i, n := range nodes {
		config := rest.CopyConfig(cluster.Environment.Config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { n.next = next; return n })
		options := drain.NewDrainOptions(kubernetes.NewForConfigOrDie(config), semver.MustParse("1.34.0"), timeout, 1, timeout, timeout, n.node.Name, -1,
			false, true, true, true, GinkgoWriter, GinkgoWriter, subject, claims, volumes, nil, nil, pods, n.attachments, core.Pods().Informer().HasSynced)
		drains.Go(func() { errs[i] = options.RunDrain(ctx) })
	}
	drains.Wait()
	Expect(errs).To(HaveEach(Succeed()))
}

var _ = Describe("A drain", func() {
	It("waits until a pod's own volume has left the node, and not for a neighbour", func(ctx SpecContext) {
		const claim = "pvc-5d0c7e1a-92b4-4f63-a8d7-31c6e04b9f25"
		nodes := map[string]*drainedNode{}
		for name, pair := range map[string][2]corev1.PersistentVolumeSpec{
			"Lightbits":                 {lightbits("0e6a41d3-7c58-4b92-b1f0-96d2a83c57e4"), lightbits("c49b27f8-15de-4a06-9e73-58b0f1d46a2c")},
			"Trident":                   {trident(claim), trident("pvc-a83f60b9-4e21-47cd-b59a-0d7e12c8f364")},
			"the start of another":      {trident("data-1"), trident("data-10")},
			"the end of another":        {trident("logs"), trident("old-logs")},
			"a dot":                     {trident("svm.vol"), trident("svm-vol")},
			"a plus":                    {trident("gold+1"), trident("gold1")},
			"no valid expression":       {trident("lun(7"), trident("lun7")},
			"another driver's namesake": {csiVolume("rbd.csi.ceph.com", "shared"), trident("shared")},
		} {
			nodes[name] = newDrainedNode(ctx, pair[0], attached(pair[1], pair[0]), attached(pair[1]))
			nodes[name].readsUntilDetached = 1
		}
		drainAll(ctx, slices.Collect(maps.Values(nodes))...)

		reads := map[string]int{}
		for name, node := range nodes {
			reads[name] = node.reads
		}
		// The first read finds the volume, and the second only its neighbour.
		Expect(reads).To(HaveEach(2))
	})

	lvm := csiVolume("lvm.csi.metal-stack.io", "pvc-1f7d93c0-6b2e-4858-a4c1-d09e57b3f682")
	lvm.NodeAffinity = hardware.PinnedTo("topology.lvm.csi/node", "drained")
	_, local := hardware.LocalVolume("data", "drained")

	DescribeTable("waits neither for the detachment nor the reattachment of", func(ctx SpecContext, volume corev1.PersistentVolumeSpec, own []corev1.AttachedVolume) {
		neighbour := attached(lightbits("c49b27f8-15de-4a06-9e73-58b0f1d46a2c"))
		node := newDrainedNode(ctx, volume, slices.Concat(neighbour, own), neighbour)
		drainAll(ctx, node)

		// The drain reads the Node for each volume that it tracks.
		Expect(node.reads).To(BeZero())
		evicted := &corev1.Pod{}
		Expect(cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: node.node.Name}, evicted)).To(Succeed())
		Expect(evicted.DeletionTimestamp).NotTo(BeNil())
	},
		Entry("a volume of csi-driver-lvm", lvm, nil),
		Entry("a local volume whose driver attaches it", lvm, attached(lvm)),
		Entry("a volume of csi-lvm", local.Spec, nil),
		Entry("a volume of the NFS driver", csiVolume("nfs.csi.k8s.io", "nfs.example.com#export#pvc-1##"), nil),
		Entry("the detached volume of a finished pod", lightbits("0e6a41d3-7c58-4b92-b1f0-96d2a83c57e4"), nil),
		Entry("an in-tree volume, which has no VolumeAttachment", corev1.PersistentVolumeSpec{PersistentVolumeSource: corev1.PersistentVolumeSource{
			ISCSI: &corev1.ISCSIPersistentVolumeSource{TargetPortal: "192.0.2.9:3260", IQN: "iqn.2026-01.com.example:data"},
		}}, []corev1.AttachedVolume{{Name: "kubernetes.io/iscsi/192.0.2.9:3260:iqn.2026-01.com.example:data:0"}}),
	)
})
