package driver

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"

	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/apiserver"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/cluster"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/sandbox/seed"
)

const (
	account = "machine-controller-manager"
	// probedName is what machine-controller-manager gets from both API servers, to see that they answer.
	probedName = "dummy_name"
)

// apiServer runs without controllers, and audits the driver's requests.
type apiServer struct {
	*cluster.Cluster
	driverKubeconfig string
	// audited is how much of the audit log has been read.
	audited int64
}

func (r *run) startAPIServers(ctx context.Context) error {
	r.seed, r.shoot = &apiServer{}, &apiServer{}
	if err := inParallel(ctx, 2, func(ctx context.Context, i int) error {
		return r.startAPIServer(ctx, []*apiServer{r.seed, r.shoot}[i], []string{"seed", "shoot"}[i])
	}); err != nil {
		return err
	}
	crds, err := apiserver.GardenerCRDs(ctx, "machine.sapcloud.io_*", "extensions.gardener.cloud_clusters")
	if err != nil {
		return err
	}
	return r.seed.InstallCRDs(ctx, crds)
}

func (r *run) startAPIServer(ctx context.Context, s *apiServer, name string) error {
	ca, err := (&secretsutils.CertificateSecretConfig{Name: "ca", CommonName: name, CertType: secretsutils.CACert}).GenerateCertificate()
	if err != nil {
		return err
	}
	dir := filepath.Join(r.dir, name)
	if s.Cluster, err = cluster.Start(ctx, cluster.Options{
		Name: name, Dir: dir, LogDir: dir, Programs: r.programs, Scheme: scheme.New(), CA: ca, ServiceCIDR: "100.64.0.0/16",
		AuditedUser: serviceaccount.MakeUsername(metav1.NamespaceSystem, account),
	}); err != nil {
		return err
	}
	r.cleanup.Add(s.Stop)
	s.driverKubeconfig = filepath.Join(dir, "driver-kubeconfig")
	return s.admitDriver(ctx)
}

// admitDriver writes a kubeconfig with every right.
func (s *apiServer) admitDriver(ctx context.Context) error {
	user, token := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: account}}, &authenticationv1.TokenRequest{}
	if err := seed.Create(ctx, s.Client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: user.Namespace}}, user, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: account},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: user.Namespace, Name: account}},
	}); err != nil {
		return err
	}
	if err := s.Client.SubResource("token").Create(ctx, user, token); err != nil {
		return err
	}
	admin, err := os.ReadFile(s.Kubeconfig)
	if err != nil {
		return err
	}
	return os.WriteFile(s.driverKubeconfig, bytes.ReplaceAll(admin, []byte(s.Config.BearerToken), []byte(token.Status.Token)), 0o600)
}

// countRequests adds the driver's requests since the last call.
func (s *apiServer) countRequests(counts Calls) error {
	events, end, err := s.AuditedRequestsFrom(s.audited)
	s.audited = end
	for _, event := range events {
		switch object := event.ObjectRef; {
		case object == nil:
			counts[Discovery]++
		case object.Resource == "leases":
			counts[LeaderElection]++
		case object.Name == probedName:
			counts[Probe]++
		// A watch is logged again when it ends.
		case event.Verb != "watch" || event.Stage == auditv1.StageResponseStarted:
			counts[event.Verb+" "+path.Join(object.Resource, object.Subresource)]++
		}
	}
	return err
}
