package existing

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// requestTimeout bounds a request that has no deadline of its own.
const requestTimeout = time.Minute

// loadContext returns a context's credentials and its default namespace.
func loadContext(kubeconfig, name string) (*rest.Config, string, error) {
	if name == "" {
		return nil, "", errors.New("name the cluster with --context: the current context is never used")
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	raw, err := rules.Load()
	if err != nil {
		return nil, "", fmt.Errorf("cannot read the kubeconfig: %w. Name another with --kubeconfig", err)
	}
	if len(raw.Contexts) == 0 {
		return nil, "", fmt.Errorf("there are no contexts in %s: name the file that has %q with --kubeconfig",
			strings.Join(rules.GetLoadingPrecedence(), " or "), name)
	}
	if err := suggest.Check("context", name, slices.Sorted(maps.Keys(raw.Contexts))); err != nil {
		return nil, "", err
	}
	entry := raw.Contexts[name]
	if cluster := raw.Clusters[entry.Cluster]; cluster == nil || cluster.Server == "" {
		return nil, "", fmt.Errorf("the context %q names the cluster %q, for which the kubeconfig has no server: add it", name, entry.Cluster)
	}
	// Without a ConfigAccess, nothing can write to the file.
	loader := clientcmd.NewNonInteractiveClientConfig(*raw, name, &clientcmd.ConfigOverrides{}, nil)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("the context %q cannot be used: %w", name, err)
	}
	if config.AuthProvider != nil {
		return nil, "", fmt.Errorf("the context %q uses the auth-provider %q, which keeps its tokens by rewriting the kubeconfig: use an exec plugin instead",
			name, config.AuthProvider.Name)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}

// reach reads the server's version.
func (c *Cluster) reach(ctx context.Context) error {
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

func (c *Cluster) unreachable(err error) error {
	cure := "Check that the cluster is up, and that this machine can reach it (VPN, proxy, tunnel)"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		cure = "The kubeconfig does not trust this server: fetch the cluster's kubeconfig again"
	} else if apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) {
		cure = "The server does not accept these credentials: log in again"
	} else if plugin := c.config.ExecProvider; plugin != nil && strings.Contains(err.Error(), "getting credentials") {
		cure = fmt.Sprintf("The credential plugin %s gave no token: install it, or log in again", plugin.Command)
	}
	return fmt.Errorf("cannot use the context %q at %s: %w\n%s", c.opts.Context, c.config.Host, err, cure)
}

// retryExpired hides the expiry of an exec plugin's token. client-go renews a token on time only if the plugin says
// when it expires. Otherwise it renews after a 401, and lets that request fail, which an actor would take for a fault.
func retryExpired(config *rest.Config) error {
	if config.ExecProvider == nil {
		return nil
	}
	// Transports for one plugin share its token. This one sees the 401, which a wrapper hides from its own.
	renewing, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Header.Get("Upgrade") != "" {
				return next.RoundTrip(r)
			}
			body, err := drain(r.Body)
			if err != nil {
				return nil, err
			}
			response, err := next.RoundTrip(withBody(r, body))
			// The first repeat may still carry the old token, and has it renewed. A 401 means that nothing was applied.
			for repeats := 0; repeats < 2 && err == nil && response.StatusCode == http.StatusUnauthorized; repeats++ {
				_ = response.Body.Close()
				again := withBody(r, body)
				again.Header.Del("Authorization")
				response, err = renewing.RoundTrip(again)
			}
			return response, err
		})
	})
	return nil
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func drain(body io.ReadCloser) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	defer body.Close()
	return io.ReadAll(body)
}

func withBody(r *http.Request, body []byte) *http.Request {
	r = r.Clone(r.Context())
	r.Body = http.NoBody
	if len(body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return r
}
