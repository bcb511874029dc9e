package pods

import (
	"net/url"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/process"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// Launch is a container about to become a process. Args and Env arrive as rendered, with the mounted paths already
// moved to this host; a Program changes the rest.
type Launch struct {
	Executable string
	Args       Args
	Env        map[string]string

	container *container
}

// Dir returns a folder of the container's own.
func (l *Launch) Dir() string {
	return l.container.root
}

// Listen returns the loopback port that replaces a port of the container. Probes and Services follow it.
func (l *Launch) Listen(containerPort int32) (*process.Port, error) {
	return l.listen(containerPort, process.ReservePort)
}

// ListenUnchanged reports whether the program can have the container's port itself.
func (l *Launch) ListenUnchanged(containerPort int32) bool {
	port, err := l.listen(containerPort, func() (*process.Port, error) { return process.ReserveFixedPort(int(containerPort)) })
	return err == nil && port.Number == int(containerPort)
}

func (l *Launch) listen(containerPort int32, reserve func() (*process.Port, error)) (*process.Port, error) {
	c := l.container
	c.portsMutex.Lock()
	defer c.portsMutex.Unlock()
	if c.ports[containerPort] == nil {
		port, err := reserve()
		if err != nil {
			return nil, err
		}
		c.ports[containerPort] = port
	}
	return c.ports[containerPort], nil
}

// HostPath returns where a path inside one of the container's mounts is on this host. Anything else stays as it is.
func (l *Launch) HostPath(path string) string {
	for _, mount := range l.container.spec.VolumeMounts {
		if mountPath := filepath.Clean(mount.MountPath); path == mountPath || strings.HasPrefix(path, mountPath+"/") {
			return filepath.Join(l.container.root, path)
		}
	}
	return path
}

func (l *Launch) hostArg(arg string) string {
	if flag, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(flag, "-") {
		return flag + "=" + l.HostPath(value)
	}
	return l.HostPath(arg)
}

// HostURL redirects a URL that names a host Service of the Pod's namespace. Any other URL stays as it is.
func (l *Launch) HostURL(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	key := serviceKey(parsed.Hostname())
	if key.Namespace == "" {
		key.Namespace = l.container.sources.pod.Namespace
	}
	address := l.container.kubelet.hostService(key).address
	if address == "" {
		return rawURL
	}
	parsed.Host = address
	return parsed.String()
}

// HostServiceIsUp reports whether a host Service of the Pod's namespace runs.
func (l *Launch) HostServiceIsUp(name string) bool {
	return l.container.kubelet.hostService(client.ObjectKey{Namespace: l.container.sources.pod.Namespace, Name: name}).up
}

// InClusterKubeconfig writes the kubeconfig that equals a pod's in-cluster configuration, and returns its path. It
// refers to the mounted token, so it is useless to a Pod that was given none.
func (l *Launch) InClusterKubeconfig() (string, error) {
	const name = "in-cluster"
	c := l.container
	mounted := filepath.Join(c.root, serviceAccountDir)
	path := filepath.Join(c.root, name+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server:               c.kubelet.cluster.Config.Host,
			CertificateAuthority: filepath.Join(mounted, corev1.ServiceAccountRootCAKey),
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: filepath.Join(mounted, corev1.ServiceAccountTokenKey)}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: c.sources.pod.Namespace}},
		CurrentContext: name,
	}, path)
}

// hostKubeconfig moves the server and the token file of a mounted kubeconfig to this host.
func (l *Launch) hostKubeconfig(content []byte) ([]byte, error) {
	config, err := clientcmd.Load(content)
	if err != nil {
		return nil, err
	}
	for _, cluster := range config.Clusters {
		cluster.Server = l.HostURL(cluster.Server)
	}
	for _, user := range config.AuthInfos {
		user.TokenFile = l.HostPath(user.TokenFile)
	}
	return clientcmd.Write(*config)
}

// serviceKey reads a Service's DNS name: name, name.namespace, or that with .svc or .svc.cluster.local.
func serviceKey(host string) client.ObjectKey {
	name, namespace, _ := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(host, ".cluster.local"), ".svc"), ".")
	return client.ObjectKey{Namespace: namespace, Name: name}
}
