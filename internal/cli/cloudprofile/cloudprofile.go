// Package cloudprofile writes a CloudProfile that offers what a metal-api has.
package cloudprofile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/validate"
	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// Result is a generated profile, with notes for the operator.
type Result struct {
	YAML []byte
	// Notes say what was left out or changed. They are returned with an error too, because they may explain it.
	Notes []string
}

// Generate checks the options, and only then asks metal-api. Images that expire before now count as expired.
func Generate(ctx context.Context, options Options, access metal.Credentials, now time.Time) (Result, error) {
	if err := options.check(); err != nil {
		return Result{}, err
	}
	kubernetes, kubernetesErr := kubernetesVersions(options.KubernetesVersions)
	controllers, controllersErr := controllerVersions(options.ControllerVersions, options.ControllerURL)
	if err := errors.Join(kubernetesErr, controllersErr); err != nil {
		return Result{}, err
	}
	client, err := metal.NewConnector(options.Timeout).ConnectWith(options.Endpoint, access)
	if err != nil {
		return Result{}, err
	}
	inventory, err := client.Inventory(ctx)
	if err != nil {
		return Result{}, err
	}

	b := &builder{Options: options, inventory: inventory, now: now}
	text, err := b.build(kubernetes, controllers)
	if err == nil {
		err = verify(text)
	}
	if err != nil {
		return Result{Notes: b.notes}, err
	}
	return Result{YAML: text, Notes: b.notes}, nil
}

// verify validates the generated profile, because metal-api may hold values that a garden would refuse.
func verify(text []byte) error {
	result := validate.Run(validate.Options{Paths: []string{"-"}, Stdin: bytes.NewReader(text)})
	problems := result.Errors
	for _, finding := range result.Findings {
		problems = append(problems, finding.Field+": "+finding.Message)
	}
	if len(problems) > 0 {
		return fmt.Errorf("the profile would not be valid: %s", strings.Join(problems, "; "))
	}
	return nil
}
