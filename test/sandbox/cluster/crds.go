package cluster

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// InstallCRDs returns when Client can use the new kinds.
func (c *Cluster) InstallCRDs(ctx context.Context, crds []*apiextensionsv1.CustomResourceDefinition) error {
	for _, crd := range crds {
		if err := c.Client.Create(ctx, crd); err != nil {
			return err
		}
	}
	return c.WaitFor(ctx, "the CRDs to be served", func(context.Context) error {
		for _, crd := range crds {
			// Unless it is named, the mapper does not look for a further version of a group that it knows.
			if _, err := c.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, crd.Spec.Versions[0].Name); err != nil {
				return err
			}
		}
		return nil
	})
}
