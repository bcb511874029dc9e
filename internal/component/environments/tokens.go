package environments

import (
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxTokenHours is how long a token lasts that a team can ask for.
const maxTokenHours = 24

// tokenGuards keep a team from asking for service account tokens that outlast a revocation by more than a day.
func tokenGuards() []client.Object {
	return slices.Concat(guard{
		name: "tokens", namespaces: environmentNamespaces(), resource: "serviceaccounts/token", operations: operations{admissionregistrationv1.Create},
		rules: []rule{{
			// A kubelet asks for what a pod's volume says, and the pod would not start without it. Such a token ends with its pod.
			allows:  fmt.Sprintf("object.spec.expirationSeconds <= %d * 3600 || '%s' in request.userInfo.groups", maxTokenHours, user.NodesGroup),
			refusal: fmt.Sprintf("a token of this environment lasts at most %d hours, unless an admin of the cluster makes it", maxTokenHours),
		}, {
			allows:  "!request.userInfo.username.startsWith('" + serviceaccount.ServiceAccountUsernamePrefix + "' + request.namespace + ':')",
			refusal: "a service account of this environment cannot ask for tokens, since it could renew its own for ever",
		}},
	}.objects(), guard{
		name: "token-secrets", namespaces: environmentNamespaces(), resource: "secrets", operations: operations{admissionregistrationv1.Create},
		rules: []rule{{
			allows:  "object.type != '" + string(corev1.SecretTypeServiceAccountToken) + "'",
			refusal: "the token in such a Secret never expires, so in this environment only an admin of the cluster makes one",
		}},
	}.objects())
}
