package plan

import (
	"cmp"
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

// WriteText prints what a new shoot gets, and the verdicts on an edited one.
func (p Plan) WriteText(out io.Writer) error {
	var lines []string
	for _, s := range p.Shoots {
		switch {
		case len(s.Changes) == 0:
			lines = append(lines, s.title()+" has no workers, and nothing in metal-stack")
		case s.New:
			lines = append(append(lines, s.title()+" is new in partition "+s.Partition), s.inventory()...)
		default:
			lines = append(append(lines, s.title()), s.verdicts()...)
		}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, output.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}

func (s ShootPlan) verdicts() (lines []string) {
	for _, change := range s.Changes {
		lines = append(lines, "  "+change.Subject()+": "+change.Verdict())
		for _, cause := range change.Causes {
			lines = append(lines, "    "+cause.String())
		}
		for _, note := range change.Notes {
			lines = append(lines, "    note: "+note)
		}
	}
	return lines
}

func (s ShootPlan) inventory() []string {
	lines := []string{"  servers"}
	for _, servers := range s.Servers {
		lines = append(lines, fmt.Sprintf("    %s: %s (%s)", servers.Size, servers.Count, strings.Join(servers.For, ", ")))
	}
	lines = append(lines, "  networks")
	for _, network := range s.Networks {
		lines = append(lines, "    "+network.Role+": "+cmp.Or(network.Name, "a new private network"))
	}
	for i, component := range s.Components {
		if i == 0 || component.Cluster != s.Components[i-1].Cluster {
			lines = append(lines, "  components in the "+component.Cluster)
		}
		lines = append(lines, strings.TrimRight("    "+component.Name+" "+component.Condition, " "))
	}
	return lines
}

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
