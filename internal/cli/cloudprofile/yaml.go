package cloudprofile

import (
	"bytes"
	"errors"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	yamlv3 "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// document is a CloudProfile without the empty status that Gardener's type would print.
type document struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta                  `json:"metadata"`
	Spec            gardencorev1beta1.CloudProfileSpec `json:"spec"`
}

func render(name string, spec gardencorev1beta1.CloudProfileSpec, firewallImages []image) ([]byte, error) {
	plain, err := yaml.Marshal(&document{
		TypeMeta: metav1.TypeMeta{APIVersion: gardencorev1beta1.SchemeGroupVersion.String(), Kind: "CloudProfile"},
		Metadata: metav1.ObjectMeta{Name: name},
		Spec:     spec,
	})
	if err != nil {
		return nil, err
	}
	var root yamlv3.Node
	if err := yamlv3.Unmarshal(plain, &root); err != nil {
		return nil, err
	}
	describeFirewallImages(&root, firewallImages)

	var text bytes.Buffer
	encoder := yamlv3.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(&root), encoder.Close())
	return text.Bytes(), err
}

// describeFirewallImages gives in comments what the profile has no fields for.
func describeFirewallImages(node *yamlv3.Node, images []image) {
	for i, child := range node.Content {
		if node.Kind != yamlv3.MappingNode || child.Kind != yamlv3.SequenceNode || node.Content[i-1].Value != "firewallImages" {
			describeFirewallImages(child, images)
			continue
		}
		for j, item := range child.Content {
			if item.LineComment = string(images[j].stage); !images[j].Expires.IsZero() {
				item.LineComment += ", expires " + images[j].Expires.Format(time.DateOnly)
			}
		}
	}
}
