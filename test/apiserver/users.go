package apiserver

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"
)

// DocumentedRole returns the first block of YAML in a page of the manual.
func DocumentedRole(page string) *rbacv1.ClusterRole {
	GinkgoHelper()
	manual, err := os.ReadFile(filepath.Clean(page))
	Expect(err).NotTo(HaveOccurred())
	_, block, _ := strings.Cut(string(manual), "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	role := &rbacv1.ClusterRole{}
	Expect(yaml.UnmarshalStrict([]byte(block), role)).To(Succeed())
	return role
}

// KubeconfigWith returns the file of a new user who has only this role. The binding takes a moment to count.
func (s Server) KubeconfigWith(ctx context.Context, role *rbacv1.ClusterRole) string {
	GinkgoHelper()
	Expect(s.Create(ctx, role)).To(Succeed())
	Expect(s.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: role.Name}},
	})).To(Succeed())
	user, err := s.Environment.AddUser(envtest.User{Name: role.Name}, nil)
	Expect(err).NotTo(HaveOccurred())
	kubeconfig, err := user.KubeConfig()
	Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(os.WriteFile(path, kubeconfig, 0o600)).To(Succeed())
	return path
}
