package metal

import (
	"net/http"
	"regexp"
	"strings"
)

// outageMessages matches the failures of the services behind metal-api. metal-api reports them with the status and the first
// words of the step that failed. An outage can therefore begin like a refusal, and is checked first.
var outageMessages = anyOf(
	// RethinkDB. The last two report a result that could not be read to its end.
	`(in|from) database: `, `cannot fetch all entities`, `with same id exists: `,
	// IPAM, and the database behind it.
	`in ipam: (unavailable|unknown|internal|canceled|deadline_exceeded|resource_exhausted)`, `unable to (read|update parent) prefix`, `unable to persist`,
	// The issuer of tokens.
	`cannot fetch dex keys`, `fetching keys`,
	// Any connection, including the one on which the request arrived.
	`dial tcp`, `connection re(set|fused)`, `i/o timeout`, `context (canceled|deadline exceeded)`, `unexpected eof`, `^eof$`,
)

// refusalMessages distinguish permanent refusals from outages, for both of which metal-api uses 422 and 500. The first match wins.
var refusalMessages = []struct {
	status  int
	pattern *regexp.Regexp
	kind    Kind
}{
	{http.StatusBadRequest, anyOf(`ip with machine scope`), InUse},

	{http.StatusForbidden, anyOf(`not member in one of`), MissingRole},
	// The signature expired on its way, or a clock is off. Neither is the fault of the credentials.
	{http.StatusForbidden, anyOf(`too old`), Unavailable},
	{http.StatusForbidden, anyOf(`tenant  not allowed`), WrongCredentials},
	{http.StatusForbidden, anyOf(` not allowed`), MissingRole},

	{http.StatusNotFound, anyOf(`page not found`), WrongEndpoint},

	{http.StatusUnprocessableEntity, anyOf(`project quota for`), QuotaExceeded},
	{http.StatusUnprocessableEntity, anyOf(`no machine available`), NoFreeMachine},
	{http.StatusUnprocessableEntity, anyOf(`no prefix found in`, `child prefix in one of the given parent prefixes`), NoFreePrefix},
	{http.StatusUnprocessableEntity, anyOf(`has ips, deletion not possible`), InUse},
	{http.StatusUnprocessableEntity, anyOf(`machine is locked`), Locked},
	{http.StatusUnprocessableEntity, anyOf(
		// The request itself.
		`invalid public ssh key`, `creator should be specified`, `project id must be specified`,
		`at least one auto acquire network`, `without automatic ip allocation`,
		// The size's constraints on images.
		`violate image constraint`, `no patch version given`, `version of image is invalid`, `versionconstraint .* is invalid`,
		// The filesystem layout.
		`matching filesystemlayout`, `fsl match`, `does not exist on given hardware`, `is not big enough required`,
		// The machine's networks.
		`unable to gather networks`, `does not have prefixes configured`, `acquire ip not possible`,
		// The partition's super network.
		`more than one network exists`, `must be greater than prefix length`, `acquire child prefix not possible`,
	), InvalidRequest},

	{http.StatusInternalServerError, anyOf(`no ips left`), NoFreeIP},
	{http.StatusInternalServerError, anyOf(`exhausted pool`), NoFreePrefix},
	{http.StatusInternalServerError, anyOf(`no defaultchildprefixlength`), InvalidRequest},
}

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
}
