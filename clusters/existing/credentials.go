package existing

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/kube"
)

// requestTimeout bounds a request that has no deadline of its own.
const requestTimeout = time.Minute

// loadContext returns a context's credentials and its default namespace.
func loadContext(kubeconfig, name string) (kube.Connection, error) {
	if name == "" {
		return kube.Connection{}, errors.New("name the cluster with --context: the current context is never used")
	}

	connection, err := kube.LoadConfig(kube.ConfigSource{File: kubeconfig, Search: kube.UserKubeconfigs(), Context: name})
	if err != nil {
		return kube.Connection{}, fmt.Errorf("%w\nCheck --context and --kubeconfig", err)
	}

	config := connection.Config
	if config.AuthProvider != nil {
		return kube.Connection{}, fmt.Errorf("the context %q uses the auth-provider %q, which keeps its tokens by "+
			"rewriting the kubeconfig: use an exec plugin instead", name, config.AuthProvider.Name)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return connection, nil
}

// readVersion is the first request, so it also shows whether the server can be reached.
func (c *Cluster) readVersion(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	result := c.client.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx)
	if err := result.Error(); err != nil {
		return c.unreachable(err)
	}

	body, _ := result.Raw()
	var info version.Info
	if json.Unmarshal(body, &info) != nil || info.GitVersion == "" {
		return c.unreachable(errors.New("what answers there is not a Kubernetes API server"))
	}
	c.version = strings.TrimPrefix(info.GitVersion, "v")
	return nil
}

// unreachable adds the likely cure to the failure of a request.
func (c *Cluster) unreachable(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	// client-go has no type for a plugin's failure.
	plugin := c.config.ExecProvider
	pluginFailed := plugin != nil && strings.Contains(err.Error(), "getting credentials")

	var cure string
	switch {
	case untrusted:
		cure = "The kubeconfig does not trust this server: fetch the cluster's kubeconfig again"
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		cure = "The server does not accept these credentials: log in again"
	case pluginFailed:
		cure = fmt.Sprintf("The credential plugin %s gave no token: install it, or log in again", plugin.Command)
	default:
		cure = "Check that the cluster is up, and that this machine can reach it (VPN, proxy, tunnel)"
	}
	return fmt.Errorf("cannot use the context %q at %s: %w\n%s", c.opts.Context, c.config.Host, err, cure)
}
