package jumphost

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/ssh"
)

// ParseAuthorizedKey returns the one key in the text, if a client could log in with it.
func ParseAuthorizedKey(text []byte) (ssh.PublicKey, error) {
	key, _, options, rest, err := ssh.ParseAuthorizedKey(text)
	if err != nil {
		return nil, errors.New("holds no public key in OpenSSH's format")
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey(rest); err == nil {
		return nil, errors.New("holds more than one key")
	}
	// To ignore an option such as from= would let in more than its author meant to.
	if len(options) > 0 {
		return nil, errors.New("holds a key with options, which the jump host cannot honour")
	}
	// An RSA key keeps its old name, and signs with SHA-2.
	if key.Type() != ssh.KeyAlgoRSA && !slices.Contains(ssh.SupportedAlgorithms().PublicKeyAuths, key.Type()) {
		return nil, fmt.Errorf("holds a key of type %s; use Ed25519, ECDSA or RSA", key.Type())
	}
	return key, nil
}
