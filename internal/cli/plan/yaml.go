package plan

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/util/scheme"
)

// WriteYAML prints the objects that the controllers would write. No Secret keeps its values.
func (p Plan) WriteYAML(out io.Writer) error {
	kinds := scheme.New()
	placeholders := strings.NewReplacer(reservedNodeCIDR, "<node CIDR>", reservedAPIServer+"/32", "<API server address>/32")
	for _, s := range p.Shoots {
		if s.objects == nil {
			continue
		}
		rendered, err := s.objects.render()
		if err != nil {
			return err
		}
		for _, place := range rendered {
			for _, object := range place.objects {
				text, err := printObject(object, kinds)
				if err != nil {
					return err
				}
				if _, err := fmt.Fprintf(out, "---\n# %s, in the %s\n%s", output.Printable(s.title()), place.cluster, placeholders.Replace(text)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func printObject(object client.Object, kinds *runtime.Scheme) (string, error) {
	kind, err := apiutil.GVKForObject(object, kinds)
	if err != nil {
		return "", err
	}
	object = object.DeepCopyObject().(client.Object)
	object.GetObjectKind().SetGroupVersionKind(kind)
	if secret, ok := object.(*corev1.Secret); ok {
		keys := slices.Concat(slices.Collect(maps.Keys(secret.Data)), slices.Collect(maps.Keys(secret.StringData)))
		secret.Data, secret.StringData = nil, map[string]string{}
		for _, key := range keys {
			secret.StringData[key] = withheld
		}
	}
	text, err := yaml.Marshal(object)
	return string(text), err
}
