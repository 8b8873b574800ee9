// Package apiproxy stands between actors and the API server. It knows each actor by its token, records each request,
// and on a chosen request kills the sender or tampers with the exchange. The actors need no change.
package apiproxy

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/host/pki"
	"github.com/sparkgap/sparkgap/verify/history"
)

// Options configures a proxy. The zero value records into memory and confines nobody.
type Options struct {
	// Recorder receives requests, faults and the states that owners publish.
	Recorder *history.Recorder
	// Namespace, if set, is the only namespace that actors may write in.
	Namespace string
	// ProtectCluster also refuses writes to cluster-scoped objects.
	ProtectCluster bool
	// Namespaced, if set, says which resources are namespaced. A list or watch of one across all namespaces is
	// narrowed to Namespace, so that controllers in different arms do not see each other's objects.
	Namespaced func(group, resource string) bool
	// AdaptPod, if set, changes each pod that an actor creates, as a mutating admission webhook would.
	AdaptPod func(*corev1.Pod) error
}

// Proxy is an HTTPS server on loopback.
type Proxy struct {
	opts Options

	upstream  *url.URL
	transport http.RoundTripper
	// upgrades carries the requests for a WebSocket or for SPDY, which need HTTP/1.1.
	upgrades http.RoundTripper

	server  *http.Server
	address string
	ca      []byte
	cancel  context.CancelFunc

	mu      sync.Mutex
	actors  map[string]*Actor // by token
	faults  []*Injection
	watches []*watch // oldest first
	// pending holds the requests that have arrived and are not yet recorded.
	pending map[*exchange]struct{}
	// progress is closed and replaced whenever Drain may have less to wait for.
	progress chan struct{}
}

// Start starts a proxy that reaches the API server with the given credentials.
func Start(upstream *rest.Config, opts Options) (*Proxy, error) {
	if opts.Recorder == nil {
		opts.Recorder = history.NewRecorder(io.Discard, history.Header{Namespace: opts.Namespace})
	}

	p := &Proxy{
		opts:     opts,
		actors:   map[string]*Actor{},
		pending:  map[*exchange]struct{}{},
		progress: make(chan struct{}),
	}
	if err := p.connect(upstream); err != nil {
		return nil, fmt.Errorf("the proxy cannot use the cluster's credentials: %w", err)
	}

	listener, err := p.listen()
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	p.cancel = cancel
	p.server = &http.Server{
		Handler:     http.HandlerFunc(p.serve),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    quiet,
	}
	go func() { _ = p.server.Serve(listener) }()

	return p, nil
}

// quiet drops net/http's complaints about connections that end abruptly, which here is the point.
var quiet = log.New(io.Discard, "", 0)

// connect prepares the transports to the API server.
func (p *Proxy) connect(upstream *rest.Config) error {
	config := rest.CopyConfig(upstream)
	config.DisableCompression = true

	var err error
	p.upstream, _, err = rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}

	p.transport, err = rest.TransportFor(config)
	if err != nil {
		return err
	}

	config.NextProtos = []string{"http/1.1"}
	p.upgrades, err = rest.TransportFor(config)
	return err
}

// listen opens a port on loopback, with a certificate from an authority of the proxy's own. It offers only HTTP/1.1:
// a dropped reply is then a dropped connection, which every client takes as an I/O error.
func (p *Proxy) listen() (net.Listener, error) {
	ca, err := pki.NewAuthority("sparkgap proxy")
	if err != nil {
		return nil, err
	}

	pair, err := ca.Issue("proxy")
	if err != nil {
		return nil, err
	}

	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}

	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	if err != nil {
		return nil, err
	}

	p.ca, p.address = ca.Cert, listener.Addr().String()
	return listener, nil
}

// History returns what has been recorded so far.
func (p *Proxy) History() *history.History {
	h, _ := p.opts.Recorder.Snapshot()
	return h
}

// Close ends every connection. Requests that are being held are never applied.
func (p *Proxy) Close() error {
	p.cancel()
	return p.server.Close()
}
