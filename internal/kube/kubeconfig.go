package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// ErrNoCluster is LoadConfig's error when none of the places that it was given names a cluster.
var ErrNoCluster = errors.New("no cluster is configured")

// ConfigSource says where to look for a cluster. LoadConfig looks nowhere else, so the zero value finds nothing.
type ConfigSource struct {
	// File is a kubeconfig that must exist.
	File string
	// Search is used when File is empty. The files that exist are merged, as those of $KUBECONFIG are.
	Search []string
	// Context is the context to use. The default is the current one.
	Context string
	// Cluster overrides the context's cluster with those of its fields that are set.
	Cluster clientcmdapi.Cluster
	// InCluster allows the pod's own service account, if neither File nor Context is set and Search names no cluster.
	InCluster bool
}

// Connection is a way to a cluster.
type Connection struct {
	Config *rest.Config
	// Namespace is the context's or the pod's namespace, or else "default".
	Namespace string
	// Context names the context that was used. It is empty for a pod's own service account.
	Context string
}

// UserKubeconfigs returns the files that kubectl reads: those of $KUBECONFIG, or else ~/.kube/config.
func UserKubeconfigs() []string {
	return clientcmd.NewDefaultClientConfigLoadingRules().GetLoadingPrecedence()
}

// LoadConfig finds a cluster. It never guesses a server, never prompts, and never writes to a kubeconfig.
func LoadConfig(source ConfigSource) (Connection, error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: source.File, Precedence: source.Search}
	file, err := rules.Load()
	if err != nil {
		return Connection{}, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}

	name := cmp.Or(source.Context, file.CurrentContext)
	overridesServer := source.Cluster.Server != ""
	switch {
	case name == "" && overridesServer:
		// A server alone is enough, with no credentials.
	case name == "" && source.InCluster && source.File == "":
		return loadInCluster()
	case name == "":
		return Connection{}, ErrNoCluster
	case len(file.Contexts) == 0:
		files := strings.Join(rules.GetLoadingPrecedence(), " or ")
		return Connection{}, fmt.Errorf("%w: there are no contexts in %s", ErrNoCluster, files)
	default:
		if err := checkContext(file, name, overridesServer); err != nil {
			return Connection{}, err
		}
	}

	overrides := &clientcmd.ConfigOverrides{ClusterInfo: source.Cluster}
	loader := clientcmd.NewNonInteractiveClientConfig(*file, name, overrides, nil)
	config, err := loader.ClientConfig()
	if err != nil {
		return Connection{}, fmt.Errorf("the context %q cannot be used: %w", name, err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return Connection{}, fmt.Errorf("the context %q cannot be used: %w", name, err)
	}
	return Connection{Config: config, Namespace: namespace, Context: name}, nil
}

func checkContext(file *clientcmdapi.Config, name string, overridesServer bool) error {
	if err := suggest.Check("context", name, slices.Sorted(maps.Keys(file.Contexts))); err != nil {
		return err
	}

	clusterName := file.Contexts[name].Cluster
	cluster := file.Clusters[clusterName]
	if overridesServer || cluster != nil && cluster.Server != "" {
		return nil
	}
	return fmt.Errorf("the context %q names the cluster %q, for which the kubeconfig has no server: add it",
		name, clusterName)
}

func loadInCluster() (Connection, error) {
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) || errors.Is(err, os.ErrNotExist) {
		return Connection{}, ErrNoCluster
	}
	if err != nil {
		return Connection{}, fmt.Errorf("cannot use the pod's service account: %w", err)
	}

	namespace, err := os.ReadFile(podNamespaceFile)
	if err != nil {
		return Connection{}, fmt.Errorf("cannot find the pod's own namespace: %w", err)
	}
	return Connection{Config: config, Namespace: cmp.Or(strings.TrimSpace(string(namespace)), "default")}, nil
}

// OwnContext is the name of the one context in a kubeconfig that sparkgap wrote.
const OwnContext = "sparkgap"

// Kubeconfig renders a config whose credentials are inline as a kubeconfig with the one context OwnContext.
func Kubeconfig(config *rest.Config, namespace string) ([]byte, error) {
	const name = OwnContext
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
		}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}
