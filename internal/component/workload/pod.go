package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const revisionHistoryLimit = 2

func runAs(user int64) *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		RunAsUser:      &user,
		RunAsGroup:     &user,
		FSGroup:        &user,
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// Confined returns the security context of a container that has only the given capabilities.
func Confined(capabilities ...corev1.Capability) *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: capabilities},
	}
}

// Requests returns resource requests without limits.
func Requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpu),
		corev1.ResourceMemory: resource.MustParse(memory),
	}}
}

// Probe returns a probe that asks for a path.
func Probe(scheme corev1.URIScheme, port int32, path string) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Scheme: scheme, Port: intstr.FromInt32(port), Path: path}},
		PeriodSeconds:    10,
		TimeoutSeconds:   10,
		FailureThreshold: 3,
	}
}

// SecretVolume returns a volume with the files of a secret.
func SecretVolume(name, secretName string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secretName}}}
}

// checksumAnnotations returns the pod annotations that roll a pod when one of its secrets changes.
func checksumAnnotations(checksumBySecret map[string]string) map[string]string {
	annotations := map[string]string{}
	for secret, checksum := range checksumBySecret {
		annotations["checksum/secret-"+secret] = checksum
	}
	return annotations
}
