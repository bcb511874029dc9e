package crds

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// keepV1beta1 adds the version in which metal-stack's own extension once stored snapshots. It is not served, but the API
// server refuses a CRD that drops a version of its status.storedVersions.
//
// Remove this when no shoot lists v1beta1 in the storedVersions of a snapshot CRD.
func keepV1beta1(crd *apiextensionsv1.CustomResourceDefinition) {
	version := crd.Spec.Versions[0].DeepCopy()
	version.Name, version.Served, version.Storage = "v1beta1", false, false
	crd.Spec.Versions = append(crd.Spec.Versions, *version)
}
