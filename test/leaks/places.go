package leaks

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// InCluster lists every kind that a cluster serves, and names the objects that hold a value as "Kind namespace/name".
// With a namespace, it reads only that.
func (v Values) InCluster(ctx context.Context, config *rest.Config, namespace string) (holders []string) {
	GinkgoHelper()
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	groups, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerPreferredResources()
	Expect(err).NotTo(HaveOccurred())
	api, searched := dynamic.NewForConfigOrDie(config), 0
	for _, group := range groups {
		version, err := schema.ParseGroupVersion(group.GroupVersion)
		Expect(err).NotTo(HaveOccurred())
		for _, resource := range group.APIResources {
			// ComponentStatuses are not stored. To list them, the API server would probe the default ports of its host.
			if !slices.Contains(resource.Verbs, "list") || (namespace != "" && !resource.Namespaced) || resource.Kind == "ComponentStatus" {
				continue
			}
			list, err := api.Resource(version.WithResource(resource.Name)).Namespace(namespace).List(ctx, metav1.ListOptions{})
			Expect(err).NotTo(HaveOccurred(), resource.Name)
			for _, object := range list.Items {
				content, err := object.MarshalJSON()
				Expect(err).NotTo(HaveOccurred())
				if searched++; v.In(content) {
					holders = append(holders, resource.Kind+" "+path.Join(object.GetNamespace(), object.GetName()))
				}
			}
		}
	}
	Expect(searched).To(BeNumerically(">", 0))
	return holders
}

// InFiles names the files that hold a value. Each pattern must match a file.
func (v Values) InFiles(patterns ...string) (holders []string) {
	GinkgoHelper()
	for _, pattern := range patterns {
		files, err := filepath.Glob(pattern)
		Expect(files, err).NotTo(BeEmpty(), pattern)
		for _, file := range files {
			content, err := os.ReadFile(filepath.Clean(file))
			Expect(err).NotTo(HaveOccurred())
			if v.In(content) {
				holders = append(holders, file)
			}
		}
	}
	return holders
}
