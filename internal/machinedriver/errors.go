package machinedriver

import (
	"errors"
	"strings"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/metal"
)

// codeOfKind never yields NotFound, which machine-controller-manager takes for "the machine is gone".
// On ResourceExhausted, cluster-autoscaler turns to another pool.
var codeOfKind = map[metal.Kind]codes.Code{
	metal.WrongCredentials: codes.Unauthenticated,
	metal.MissingRole:      codes.PermissionDenied,
	metal.QuotaExceeded:    codes.ResourceExhausted,
	metal.NoFreeMachine:    codes.ResourceExhausted,
	metal.NoFreePrefix:     codes.ResourceExhausted,
	metal.NoFreeIP:         codes.ResourceExhausted,
	metal.InvalidRequest:   codes.InvalidArgument,
	metal.NotFound:         codes.InvalidArgument,
	metal.WrongEndpoint:    codes.InvalidArgument,
	metal.Locked:           codes.FailedPrecondition,
}

// failure wraps a failed call to metal-api. An error that is not known to be permanent gets a code that is retried soon.
func failure(doing string, err error) error {
	code := codes.Unavailable
	if failed, ok := errors.AsType[*metal.Error](err); ok {
		if known, ok := codeOfKind[failed.Kind]; ok {
			code = known
		}
	}
	return withCode(code, doing+": "+err.Error())
}

func (c *class) invalid(err error) error {
	return withCode(codes.InvalidArgument, "MachineClass "+c.name+": "+err.Error())
}

// withCode avoids square brackets: machine-controller-manager finds the code by matching them in the error's text.
func withCode(code codes.Code, message string) error {
	return status.Error(code, strings.NewReplacer("[", "(", "]", ")").Replace(message))
}
