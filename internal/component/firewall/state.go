package firewall

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// State holds the Firewalls that a shoot takes to another seed. It may be out of date: only metal-api knows which of
// them are allocated.
type State []firewallv2.Firewall

// storedState is the form in the Infrastructure's status.state. Each string is one Firewall as YAML.
type storedState struct {
	Firewalls []string `json:"firewalls"`
}

// ReadState returns the Infrastructure's state. With an error it still returns the entries that can be read. The error
// quotes nothing, since entries may hold tokens.
func ReadState(infrastructure *extensionsv1alpha1.Infrastructure) (State, error) {
	raw := infrastructure.Status.State
	if raw == nil || len(raw.Raw) == 0 {
		return nil, nil
	}
	var stored storedState
	if err := json.Unmarshal(raw.Raw, &stored); err != nil {
		return nil, fmt.Errorf("status.state: %w", err)
	}
	var (
		state    State
		problems []error
	)
	for i, document := range stored.Firewalls {
		var fw firewallv2.Firewall
		if yaml.Unmarshal([]byte(document), &fw) != nil || fw.Name == "" {
			problems = append(problems, fmt.Errorf("status.state.firewalls[%d] is not a Firewall with a name", i))
			continue
		}
		state = append(state, fw)
	}
	return state, errors.Join(problems...)
}

// Raw returns the state as the Infrastructure stores it.
func (s State) Raw() (*runtime.RawExtension, error) {
	var stored storedState
	for _, fw := range s {
		document, err := yaml.Marshal(fw)
		if err != nil {
			return nil, err
		}
		stored.Firewalls = append(stored.Firewalls, string(document))
	}
	raw, err := json.Marshal(stored)
	return &runtime.RawExtension{Raw: raw}, err
}

// With adds the Firewalls that the state lacks. Their deployment may be nil.
func (s State) With(firewalls []firewallv2.Firewall, deployment *firewallv2.FirewallDeployment) State {
	state := slices.Clone(s)
	for _, live := range firewalls {
		if slices.ContainsFunc(state, func(stored firewallv2.Firewall) bool { return stored.Name == live.Name }) {
			continue
		}
		fw := firewallv2.Firewall{
			TypeMeta: metav1.TypeMeta{APIVersion: firewallv2.GroupVersion.String(), Kind: "Firewall"},
			ObjectMeta: metav1.ObjectMeta{
				Name: live.Name, Namespace: live.Namespace, CreationTimestamp: live.CreationTimestamp, Labels: live.Labels, Annotations: maps.Clone(live.Annotations),
			},
			Spec:     live.Spec,
			Distance: live.Distance,
		}
		// Its tokens are of no use in another seed.
		fw.Spec.Userdata = ""
		if deployment != nil {
			copyAnnotation(&fw.ObjectMeta, deployment.ObjectMeta, annotationShootImage)
			copyAnnotation(&fw.ObjectMeta, deployment.ObjectMeta, annotationServedUpdate)
		}
		state = append(state, fw)
	}
	return state
}

func copyAnnotation(to *metav1.ObjectMeta, from metav1.ObjectMeta, key string) {
	if value, isSet := from.Annotations[key]; isSet {
		metav1.SetMetaDataAnnotation(to, key, value)
	}
}
