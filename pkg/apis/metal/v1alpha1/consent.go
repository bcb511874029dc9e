package v1alpha1

// AllowsWipe reports whether the annotations of an object consent to the loss of local volumes.
func AllowsWipe(annotations map[string]string) bool {
	return annotations[AnnotationAllowWipe] == "true"
}
