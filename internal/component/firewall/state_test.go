package firewall_test

import (
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/firewall"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/fixture"
)

// establishedEntry is in the form that existing shoots have: no kind, and with user data, finalizer and UID.
const establishedEntry = `metadata:
  name: shoot--dev--web-firewall-1a2b3
  namespace: shoot--dev--web
  uid: 5d0c1c1e-0000-4000-8000-000000000000
  creationTimestamp: "2026-03-01T10:00:00Z"
  finalizers: [firewall.metal-stack.io/firewall-controller-manager]
spec:
  image: firewall-ubuntu-3.0.20260915
  userdata: old-seed-token
  interval: 30s
  dnsPort: 5353
  controllerVersion: v2.3.0
  controllerURL: https://downloads.example.com/v2.3.0
distance: 0
status: {}
`

func readState(raw string) (firewall.State, error) {
	return firewall.ReadState(&extensionsv1alpha1.Infrastructure{Status: extensionsv1alpha1.InfrastructureStatus{
		DefaultStatus: extensionsv1alpha1.DefaultStatus{State: &runtime.RawExtension{Raw: []byte(raw)}},
	}})
}

func establishedState() firewall.State {
	GinkgoHelper()
	state, err := readState(fmt.Sprintf(`{"firewalls": [%q]}`, establishedEntry))
	Expect(err).NotTo(HaveOccurred())
	return state
}

func throughStorage(state firewall.State) firewall.State {
	GinkgoHelper()
	raw, err := state.Raw()
	Expect(err).NotTo(HaveOccurred())
	stored, err := readState(string(raw.Raw))
	Expect(err).NotTo(HaveOccurred())
	return stored
}

var _ = Describe("The state", func() {
	DescribeTable("is empty", func(raw string) { Expect(readState(raw)).To(BeEmpty()) },
		Entry(nil, ``), Entry(nil, `null`), Entry(nil, `{}`), Entry(nil, `{"firewalls": null}`), Entry(nil, `{"firewalls": [], "retired": 1}`))

	DescribeTable("names an entry that it cannot read, quotes nothing of it, and keeps the others", func(entry string) {
		state, err := readState(fmt.Sprintf(`{"firewalls": [%q, %q]}`, entry, establishedEntry))
		Expect(err).To(MatchError(And(ContainSubstring("status.state.firewalls[0]"), Not(ContainSubstring("token")))))
		Expect(state).To(Equal(establishedState()))
	}, Entry(nil, ``), Entry(nil, `token`), Entry(nil, `spec: {userdata: token}`), Entry(nil, "metadata: {name: a}\ndistance: token"))

	It("keeps existing entries whole, and adds each live Firewall once, without user data and owner", func() {
		live := firewallv2.Firewall{
			ObjectMeta: metav1.ObjectMeta{Name: "new", ResourceVersion: "7", OwnerReferences: []metav1.OwnerReference{{Name: "set"}}},
			Spec:       firewallv2.FirewallSpec{Size: "big", Userdata: "token"},
		}
		state := throughStorage(establishedState().With([]firewallv2.Firewall{live}, nil).With([]firewallv2.Firewall{live}, nil).With(nil, nil))

		Expect(state).To(HaveExactElements(establishedState()[0], And(
			HaveField("ObjectMeta", metav1.ObjectMeta{Name: "new"}), HaveField("Spec", firewallv2.FirewallSpec{Size: "big"}))))
	})
})

var _ = Describe("The first FirewallDeployment in a new seed", func() {
	const updated = "firewall-ubuntu-3.0.20260915"
	var values firewall.Values
	BeforeEach(func() { values = firewall.Values{Shoot: fixture.Shoot("baseline"), NodeNetworkID: "nodes"} })
	render := func(state firewall.State, running ...metal.Machine) *firewallv2.FirewallDeployment {
		GinkgoHelper()
		deployment, err := firewall.Deployment(values, firewall.Predecessor(values.Shoot, state, running))
		Expect(err).NotTo(HaveOccurred())
		return deployment
	}

	It("keeps what the old one would have kept, but for the user data", func() {
		values.Shoot.Firewall.AutoUpdateMachineImage, values.Shoot.Firewall.ControllerVersion = true, "v2.3.0"
		state := establishedState()

		Expect(render(state, metal.Machine{Name: state[0].Name}).Spec.Template.Spec).To(And(
			HaveField("Image", updated), HaveField("Interval", "30s"), HaveField("DNSPort", HaveValue(BeEquivalentTo(5353))),
			HaveField("ControllerVersion", "v2.3.0"), HaveField("Userdata", ""), HaveField("Networks", ConsistOf("internet", "nodes"))))
	})

	It("takes the image of the machine that runs when the state is stale or missing", func() {
		values.Shoot.Firewall.AutoUpdateMachineImage = true
		running := metal.Machine{Name: "other", Image: "firewall-ubuntu-3.0.20261001"}

		Expect(render(establishedState(), running).Spec.Template.Spec.Image).To(Equal(running.Image))
		Expect(render(nil, running).Spec.Template.Spec.Image).To(Equal(running.Image))
	})

	It("keeps an update after automatic updates were turned off, until the Shoot's image is edited", func() {
		old := render(nil)
		state := throughStorage(firewall.State{}.With([]firewallv2.Firewall{{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: firewallv2.FirewallSpec{Image: updated}}}, old))
		Expect(render(state).Spec.Template.Spec.Image).To(Equal(updated))

		values.Shoot.Firewall.Image = "firewall-ubuntu-3.0.20260601"
		Expect(render(state).Spec.Template.Spec.Image).To(Equal(values.Shoot.Firewall.Image))
	})

	It("selects an adopted Firewall, and agrees with it in every immutable field", func() {
		deployment := render(establishedState())
		adopted := firewall.Adopted(metal.Machine{Name: "running"}, deployment)

		Expect(labels.SelectorFromSet(deployment.Spec.Selector).Matches(labels.Set(adopted.Labels))).To(BeTrue())
		Expect(adopted.Labels).To(HaveKeyWithValue("gardener-shoot-namespace", fixture.Namespace))
		Expect(adopted.Spec).To(Equal(deployment.Spec.Template.Spec))
		Expect(firewall.IsAdopted(*adopted)).To(BeTrue())
	})
})
