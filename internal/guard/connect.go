package guard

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

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

const ownNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// connect returns the credentials to use and their default namespace. It refuses to write to a cluster that is merely
// the current context: without an explicit choice, --apply uses the pod's own service account or nothing.
func connect(f flags) (*rest.Config, string, error) {
	if f.apply && f.kubeconfig == "" && f.context == "" {
		config, err := rest.InClusterConfig()
		if err != nil || os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" {
			return nil, "", errors.New("--apply does not use the current context: name the cluster with --context or --kubeconfig")
		}
		namespace, err := os.ReadFile(ownNamespaceFile)
		if err != nil {
			return nil, "", fmt.Errorf("find the pod's own namespace: %w", err)
		}
		return config, cmp.Or(strings.TrimSpace(string(namespace)), "default"), nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	if f.context != "" {
		if err := suggest.Check("context", f.context, slices.Sorted(maps.Keys(raw.Contexts))); err != nil {
			return nil, "", err
		}
	}
	if f.kubeconfig != "" || f.context != "" {
		// The deferred loader would fall back from an empty file to the pod's own cluster.
		loader = clientcmd.NewNonInteractiveClientConfig(raw, f.context, &clientcmd.ConfigOverrides{}, rules)
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured: name one with --kubeconfig and --context")
	}
	if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}
