package guard

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/sparkgap/sparkgap/internal/kube"
)

var errUnnamedCluster = errors.New("--apply does not use the current context: " +
	"name the cluster with --context or --kubeconfig")

// connect finds the cluster. It refuses to write to one that is merely the current context.
func connect(f flags) (kube.Connection, error) {
	named := f.kubeconfig != "" || f.context != ""
	if f.apply && !named {
		return connectToOwnCluster()
	}

	connection, err := kube.LoadConfig(kube.ConfigSource{
		File:      f.kubeconfig,
		Search:    kube.UserKubeconfigs(),
		Context:   f.context,
		InCluster: true,
	})
	if errors.Is(err, kube.ErrNoCluster) {
		return kube.Connection{}, fmt.Errorf("%w: name one with --kubeconfig and --context", err)
	}
	return connection, err
}

// connectToOwnCluster uses the pod's service account, unless $KUBECONFIG shows that the user has another in mind.
func connectToOwnCluster() (kube.Connection, error) {
	if os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" {
		return kube.Connection{}, errUnnamedCluster
	}

	connection, err := kube.LoadConfig(kube.ConfigSource{InCluster: true})
	if errors.Is(err, kube.ErrNoCluster) {
		return kube.Connection{}, errUnnamedCluster
	}
	return connection, err
}
