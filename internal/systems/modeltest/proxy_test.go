//go:build !unit

package modeltest_test

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/sparkgap/sparkgap/verify/history"
)

// proxy stands between a model and the API server. It fails the test if the model leaves its namespace.
type proxy struct {
	// server is its URL.
	server string
	// holdConfigMaps leaves each write of a ConfigMap hanging until its sender dies, and held counts those writes.
	holdConfigMaps atomic.Bool
	held           atomic.Int32
	// refusePods is the number of pod creations that are still to be answered with 503.
	refusePods atomic.Int32

	mu     sync.Mutex
	owners []history.Owner
}

// startProxy writes the credentials for the proxy to the file kubeconfig.
func startProxy(t *testing.T, upstream *rest.Config, namespace, kubeconfig string) *proxy {
	g, p, token := NewWithT(t), &proxy{}, rand.String(32)
	forward := reverseProxy(g, upstream)

	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, write := r.URL.Path, r.Method != http.MethodGet
		discovery := !write && strings.Count(path, "/") <= 3 && !strings.HasPrefix(path, "/api/v1/")

		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case path == "/sparkgap/owner":
			p.recordOwner(w, r)
		case !discovery && !strings.Contains(path, "/namespaces/"+namespace+"/"):
			t.Errorf("a request left the namespace: %s %s", r.Method, r.URL)
			w.WriteHeader(http.StatusForbidden)
		case write && strings.Contains(path, "/configmaps") && p.holdConfigMaps.Load():
			_, _ = io.Copy(io.Discard, r.Body)
			p.held.Add(1)
			<-r.Context().Done()
		case write && strings.HasSuffix(path, "/pods") && p.refusePods.Add(-1) >= 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			r.Header.Del("Authorization")
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.server = server.URL

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	g.Expect(clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"c": {Server: server.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*api.AuthInfo{"c": {Token: token}},
		Contexts:       map[string]*api.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	}, kubeconfig)).To(Succeed())
	return p
}

func reverseProxy(g Gomega, upstream *rest.Config) http.Handler {
	target, err := url.Parse(upstream.Host)
	g.Expect(err).NotTo(HaveOccurred())

	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	forward.Transport, err = rest.TransportFor(upstream)
	g.Expect(err).NotTo(HaveOccurred())
	return forward
}

func (p *proxy) recordOwner(w http.ResponseWriter, r *http.Request) {
	var owner history.Owner
	if r.Method != http.MethodPost || json.NewDecoder(r.Body).Decode(&owner) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.owners = append(p.owners, owner)
	w.WriteHeader(http.StatusNoContent)
}

// published returns the states that an owner outside Kubernetes has posted.
func (p *proxy) published() []history.Owner {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.owners)
}
