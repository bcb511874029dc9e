// Package rsakeys makes Gardener's secrets manager cheap in tests. Its keys of 3072 and 4096 bits take seconds for each
// shoot. Each function replaces Gardener's key generator for the whole process, so call it before any goroutine needs a key.
package rsakeys

import (
	"crypto/rand"
	"crypto/rsa"
	"io"

	secretsutils "github.com/gardener/gardener/pkg/utils/secrets"
)

// Small is the smallest size, in bits, that every program in the sandbox accepts.
const Small = 2048

// UseSmall gives each secret a small key of its own.
func UseSmall() {
	override(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, Small) })
}

// ReuseOne gives all secrets the same key. It is for tests in which nothing has to tell two keys apart.
func ReuseOne(bits int) error {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err == nil {
		override(func() (*rsa.PrivateKey, error) { return key, nil })
	}
	return err
}

func override(generate func() (*rsa.PrivateKey, error)) {
	secretsutils.GenerateKey = func(io.Reader, int) (*rsa.PrivateKey, error) { return generate() }
}
