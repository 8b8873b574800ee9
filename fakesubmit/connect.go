package fakesubmit

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sparkgap/sparkgap/internal/kube"
)

// masterURL turns k8s://[scheme://]host:port into the server's URL. There is no default server.
func masterURL(master string) (string, error) {
	server, isKubernetes := strings.CutPrefix(master, "k8s://")
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}

	if !isKubernetes || !isHTTPURL(server) {
		return "", fmt.Errorf(
			"the master must be a Kubernetes API server, but is %q: pass --master k8s://https://HOST:PORT", master)
	}
	return strings.TrimSuffix(server, "/"), nil
}

func isHTTPURL(text string) bool {
	uri, err := url.Parse(text)
	if err != nil || uri.Hostname() == "" {
		return false
	}
	return uri.Scheme == "https" || uri.Scheme == "http"
}

func newClient(app *application) (*client, error) {
	// Spark lowers fabric8's limit to 3 unless the environment sets one.
	const limitVariable = "KUBERNETES_REQUEST_RETRY_BACKOFFLIMIT"
	retries, err := wholeNumber(limitVariable, cmp.Or(app.getenv(limitVariable), "3"))
	if err != nil {
		return nil, err
	}

	const timeoutKey = "spark.kubernetes.submission.requestTimeout"
	timeoutMillis, err := wholeNumber(timeoutKey, cmp.Or(app.conf[timeoutKey], "10000"))
	if err != nil {
		return nil, err
	}

	config, err := restConfig(app.conf, app.getenv)
	if err != nil {
		return nil, err
	}

	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the credentials: %w", err)
	}

	return &client{
		http:      httpClient,
		server:    config.Host,
		namespace: app.namespace,
		retries:   retries,
		backoff:   app.order.firstBackoff(),
		timeout:   time.Duration(timeoutMillis) * time.Millisecond,
	}, nil
}

func wholeNumber(name, value string) (int, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%s should be a whole number, but was %q", name, value)
	}
	return int(n), nil
}

// restConfig is the kubeconfig's context with the master as its server, under Spark's submission credentials.
func restConfig(c conf, getenv func(string) string) (*rest.Config, error) {
	server, err := masterURL(c["spark.master"])
	if err != nil {
		return nil, err
	}

	insecure, err := c.boolean("spark.kubernetes.trust.certificates", false)
	if err != nil {
		return nil, err
	}

	auth := c.under("spark.kubernetes.authenticate.submission.")
	cluster := clientcmdapi.Cluster{Server: server, InsecureSkipTLSVerify: insecure}
	if !insecure {
		cluster.CertificateAuthority = auth["caCertFile"]
	}

	files := cmp.Or(getenv("KUBECONFIG"), filepath.Join(getenv("HOME"), ".kube", "config"))
	connection, err := kube.LoadConfig(kube.ConfigSource{
		Search:  filepath.SplitList(files),
		Context: c["spark.kubernetes.context"],
		Cluster: cluster,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig %q: %w", files, err)
	}

	config := connection.Config
	config.UserAgent = "fabric8-kubernetes-client/sparkgap-fakesubmit"
	overrideCredentials(config, auth)
	return config, nil
}

// overrideCredentials puts the token or the certificate that Spark's properties give in place of the kubeconfig's.
func overrideCredentials(config *rest.Config, auth conf) {
	if auth["oauthToken"] != "" || auth["oauthTokenFile"] != "" {
		config.BearerToken, config.BearerTokenFile = auth["oauthToken"], auth["oauthTokenFile"]
	}

	if auth["clientCertFile"] != "" {
		config.CertFile, config.KeyFile = auth["clientCertFile"], auth["clientKeyFile"]
		config.CertData, config.KeyData = nil, nil
	}
}
