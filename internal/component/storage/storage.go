// Package storage decides which StorageClasses a shoot gets, and which of them is the default.
package storage

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	durosv1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/apis/duros/v1"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/component/csilvm"
	configv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/config/v1alpha1"
	metalv1alpha1 "github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/pkg/apis/metal/v1alpha1"
)

// Classes are the StorageClasses that we give a shoot.
type Classes struct {
	// Local is whether the shoot gets csi-lvm's class.
	Local bool
	// Duros is empty if the shoot gets no Duros storage at all.
	Duros []durosv1.StorageClass
	// Default names the default class, or is empty.
	Default string
}

// Choose applies a shoot's settings to the Duros classes that its partition offers it.
func Choose(config metalv1alpha1.ControlPlaneConfig, offered []configv1alpha1.DurosStorageClass) Classes {
	classes := Classes{Local: !ptr.Deref(config.FeatureGates.DisableCsiLvm, false)}
	if !ptr.Deref(config.FeatureGates.DisableDuros, false) {
		classes.Duros = DurosClasses(config, offered)
	}
	classes.Default = classes.defaultFor(config.CustomDefaultStorageClass)
	for i := range classes.Duros {
		classes.Duros[i].Default = classes.Duros[i].Name == classes.Default
	}
	return classes
}

// DurosClasses returns the offered classes that suit the shoot. None of them is the default.
func DurosClasses(config metalv1alpha1.ControlPlaneConfig, offered []configv1alpha1.DurosStorageClass) (classes []durosv1.StorageClass) {
	for _, class := range offered {
		if !class.Encryption || ptr.Deref(config.FeatureGates.DurosStorageEncryption, false) {
			classes = append(classes, durosv1.StorageClass{
				Name: class.Name, Replicas: max(class.ReplicaCount, 1), Compression: class.Compression, Encryption: class.Encryption,
			})
		}
	}
	return classes
}

// Has reports whether the shoot gets a class of that name from us.
func (c Classes) Has(name string) bool {
	return (c.Local && name == csilvm.ClassName) || slices.ContainsFunc(c.Duros, func(class durosv1.StorageClass) bool { return class.Name == name })
}

func (c Classes) defaultFor(custom *metalv1alpha1.CustomDefaultStorageClass) string {
	switch {
	case custom != nil && c.Has(custom.ClassName):
		return custom.ClassName
	case custom != nil:
		return ""
	case c.Local:
		return csilvm.ClassName
	case len(c.Duros) == 0:
		return ""
	}
	// An encrypted class is the last resort: it works only in namespaces that hold a key.
	candidates := slices.DeleteFunc(slices.Clone(c.Duros), func(class durosv1.StorageClass) bool { return class.Encryption })
	if len(candidates) == 0 {
		candidates = c.Duros
	}
	return slices.MaxFunc(candidates, func(a, b durosv1.StorageClass) int { return cmp.Compare(a.Replicas, b.Replicas) }).Name
}
