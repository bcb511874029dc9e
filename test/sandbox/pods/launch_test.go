package pods

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("Args", func() {
	It("reads the last value of a flag, however it is written", func() {
		value, found := Args{"--port=1", "-port", "2", "--port-range=3"}.Get("port")
		Expect(found).To(BeTrue())
		Expect(value).To(Equal("2"))
	})

	It("changes a flag in place and appends a new one", func() {
		args := Args{"-a=1", "--b", "2"}
		args.Set("a", "x")
		args.Set("b", "y")
		args.Set("c", "z")
		Expect(args).To(Equal(Args{"-a=x", "--b", "y", "--c=z"}))
	})

	It("drops a switch without its neighbour", func() {
		args := Args{"-leader", "-leader-id=1", "--leader=true"}
		args.DropSwitch("leader")
		Expect(args).To(Equal(Args{"-leader-id=1"}))
	})
})

var _ = Describe("Launch", func() {
	var launch *Launch

	BeforeEach(func() {
		kubelet := NewKubelet(Options{})
		kubelet.AddHostService(client.ObjectKey{Namespace: "one", Name: "kube-apiserver"}, "127.0.0.1:1")
		kubelet.AddHostService(client.ObjectKey{Namespace: "two", Name: "kube-apiserver"}, "127.0.0.1:2")
		launch = &Launch{container: &container{
			kubelet: kubelet,
			root:    "/host",
			spec:    corev1.Container{VolumeMounts: []corev1.VolumeMount{{MountPath: "/certs/"}}},
			sources: &sources{pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "one"}}},
		}}
	})

	DescribeTable("moves only mounted paths",
		func(arg, expected string) { Expect(launch.hostArg(arg)).To(Equal(expected)) },
		Entry("the mount", "/certs", "/host/certs"),
		Entry("a flag's value", "-key=/certs/tls.key", "-key=/host/certs/tls.key"),
		Entry("a longer name", "-dir=/certs2", "-dir=/certs2"),
		Entry("a URL", "-url=https://example.com/certs", "-url=https://example.com/certs"),
	)

	It("keeps the address of a host Service that is down", func() {
		markDown := launch.container.kubelet.AddHostService(client.ObjectKey{Namespace: "one", Name: "other"}, "127.0.0.1:3")
		Expect(launch.HostServiceIsUp("other")).To(BeTrue())
		markDown()
		Expect(launch.HostServiceIsUp("other")).To(BeFalse())
		Expect(launch.HostURL("https://other")).To(Equal("https://127.0.0.1:3"))
	})

	DescribeTable("redirects only host Services",
		func(url, expected string) { Expect(launch.HostURL(url)).To(Equal(expected)) },
		Entry("in the Pod's namespace", "https://kube-apiserver", "https://127.0.0.1:1"),
		Entry("in another", "https://kube-apiserver.two.svc:443/x", "https://127.0.0.1:2/x"),
		Entry("a public name", "https://kube-apiserver.two.example.com", "https://kube-apiserver.two.example.com"),
	)
})
