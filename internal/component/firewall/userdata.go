package firewall

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	seedKubeconfigPath = "/etc/firewall-controller/.seed-kubeconfig"
	inlinePrefix       = "data:,"
)

// SeedAccess is how a firewall reaches the seed's API server. A firewall reads it once, from its user data.
type SeedAccess struct {
	Server string
	CA     string
	Token  string
}

// ChangesTo names the parts that differ, without their values.
func (a SeedAccess) ChangesTo(other SeedAccess) (parts []string) {
	if a.Server != other.Server {
		parts = append(parts, "address")
	}
	if a.CA != other.CA {
		parts = append(parts, "CA")
	}
	if a.Token != other.Token {
		parts = append(parts, "token")
	}
	return parts
}

// SeedAccessIn returns the access in a firewall's user data. It finds none in user data that an operator has written.
func SeedAccessIn(userData string) (access SeedAccess, found bool) {
	file, found := findSeedKubeconfig(userData)
	if !found {
		return access, false
	}
	return SeedAccess{Server: file.cluster.Server, CA: string(file.cluster.CertificateAuthorityData), Token: file.user.Token}, true
}

// WithSeedAccess returns the user data with another access to the seed. All else in it stays as it is.
func WithSeedAccess(userData string, access SeedAccess) (string, error) {
	file, found := findSeedKubeconfig(userData)
	if !found {
		// The error quotes nothing, because user data holds tokens.
		return "", errors.New("the user data has no kubeconfig for the seed in the form that firewall-controller-manager writes")
	}
	file.cluster.Server, file.cluster.CertificateAuthorityData, file.user.Token = access.Server, []byte(access.CA), access.Token
	kubeconfig, err := clientcmd.Write(*file.config)
	if err != nil {
		return "", err
	}
	// Ignition's parser of data URLs takes neither a plus for a space nor all that PathEscape leaves unescaped.
	escaped := strings.ReplaceAll(url.QueryEscape(string(kubeconfig)), "+", "%20")
	return strings.Replace(userData, string(file.source), `"`+inlinePrefix+escaped+`"`, 1), nil
}

// seedKubeconfig is a file of an Ignition configuration.
type seedKubeconfig struct {
	// source is the file's data URL, as the JSON text in the user data.
	source json.RawMessage
	config *clientcmdapi.Config
	// cluster and user point into config.
	cluster *clientcmdapi.Cluster
	user    *clientcmdapi.AuthInfo
}

func findSeedKubeconfig(userData string) (seedKubeconfig, bool) {
	var ignition struct {
		Storage struct {
			Files []struct {
				Path     string `json:"path"`
				Contents struct {
					Source json.RawMessage `json:"source"`
				} `json:"contents"`
			} `json:"files"`
		} `json:"storage"`
	}
	if json.Unmarshal([]byte(userData), &ignition) == nil {
		for _, file := range ignition.Storage.Files {
			if file.Path == seedKubeconfigPath {
				return decodeSeedKubeconfig(file.Contents.Source)
			}
		}
	}
	return seedKubeconfig{}, false
}

func decodeSeedKubeconfig(source json.RawMessage) (file seedKubeconfig, found bool) {
	var dataURL string
	if json.Unmarshal(source, &dataURL) != nil || !strings.HasPrefix(dataURL, inlinePrefix) {
		return file, false
	}
	content, err := url.PathUnescape(strings.TrimPrefix(dataURL, inlinePrefix))
	if err != nil {
		return file, false
	}
	config, err := clientcmd.Load([]byte(content))
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return file, false
	}
	current := config.Contexts[config.CurrentContext]
	file = seedKubeconfig{source: source, config: config, cluster: config.Clusters[current.Cluster], user: config.AuthInfos[current.AuthInfo]}
	return file, file.cluster != nil && file.user != nil && file.user.Token != ""
}
