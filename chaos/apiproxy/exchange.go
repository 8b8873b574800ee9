package apiproxy

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httputil"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/verify/history"
)

// exchange is one request on its way through the proxy. It is recorded once, before the sender can act on the reply.
type exchange struct {
	proxy    *Proxy
	w        http.ResponseWriter
	r        *http.Request
	actor    *Actor
	instance string
	request  history.Request
	recorded bool
	// pretending marks a write that is sent as a dry run.
	pretending bool
	frozenBy   *Injection
	// signal reaches the target of the fault that takes this request.
	signal func(Signal)
	// heldBy is guarded by the proxy's mutex.
	heldBy *Injection
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	actor, instance := p.authenticate(r)
	if actor == nil {
		writeStatus(w, http.StatusUnauthorized, "the sparkgap proxy does not know this token: use the file in $KUBECONFIG")
		return
	}

	x := &exchange{proxy: p, w: w, r: r, actor: actor, instance: instance}
	p.addPending(x)
	defer p.removePending(x)

	if r.URL.Path == ownerPath {
		p.publish(w, r, actor)
		return
	}

	sent := p.opts.Recorder.Now()
	request, err := describe(r)
	if err != nil {
		writeStatus(w, http.StatusBadRequest, err.Error())
		return
	}
	request.Actor, request.Sent = actor.Name, sent
	x.request = request

	if isStream(r, request) {
		p.removePending(x)
	}

	if err := p.opts.confine(r, &x.request); err != nil {
		x.answer(http.StatusForbidden, err.Error())
		return
	}
	if err := p.opts.adapt(r, x.request); err != nil {
		x.answer(http.StatusForbidden, err.Error())
		return
	}

	in := p.faultFor(x.request)
	if in == nil {
		x.forward(nil)
		return
	}

	if in.fault.Do.signals() {
		x.signal, err = in.findTarget(x)
		if err != nil {
			in.miss(x.request, err.Error())
			x.forward(nil)
			return
		}
	}

	x.request.Fault = in.fault.Name
	actions[in.fault.Do](x, in)
}

func (x *exchange) record() {
	if !x.recorded {
		x.recorded = true
		request := x.request
		x.proxy.opts.Recorder.Record(history.Entry{Request: &request})
	}
}

// forward passes the request on. The hook, if any, runs between the API server's answer and the reply.
func (x *exchange) forward(hook func(*http.Response) error) {
	transport := x.proxy.transport
	if x.r.Header.Get("Upgrade") != "" {
		transport = x.proxy.upgrades
	}
	(&httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: quiet, Rewrite: x.rewrite,
		ModifyResponse: func(resp *http.Response) error {
			defer x.proxy.removePending(x)
			x.observe(resp)
			if hook != nil {
				return hook(resp)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errDropped) {
				x.drop()
			}
			x.record()
			writeStatus(w, http.StatusBadGateway, "the sparkgap proxy cannot reach the API server: "+err.Error())
		},
	}).ServeHTTP(x.w, x.r)
}

func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	r.SetURL(x.proxy.upstream)
	for name := range r.Out.Header {
		if name == "Authorization" || strings.HasPrefix(name, "Impersonate-") {
			r.Out.Header.Del(name)
		}
	}
	if x.actor.User != "" {
		r.Out.Header.Set("Impersonate-User", x.actor.User)
	}
	if x.pretending {
		query := r.Out.URL.Query()
		query.Set("dryRun", metav1.DryRunAll)
		r.Out.URL.RawQuery = query.Encode()
	}
}

func (x *exchange) observe(resp *http.Response) {
	if x.pretending {
		x.request.Answered = resp.StatusCode
		x.record()
		return
	}
	x.request.Code = resp.StatusCode
	if resp.StatusCode < http.StatusMultipleChoices {
		if x.request.Verb == "watch" {
			resp.Body = x.proxy.openWatch(x, resp.Body)
		}
		defer x.proxy.accepted(x.request)
	}
	x.record()
}

// pretend has the API server compose the reply in a dry run. Deletions and evictions take their options from the
// body, where the flag in the query may go unheeded, so they get a bare success.
func (x *exchange) pretend() {
	if strings.HasPrefix(x.request.Verb, "delete") || x.request.Subresource == "eviction" {
		x.answer(http.StatusOK, "")
		return
	}
	x.pretending = x.request.IsWrite()
	x.forward(nil)
}

func (x *exchange) hold(in *Injection) {
	x.proxy.markHeld(x, in)
	select {
	case <-in.released:
		x.forward(nil)
	case <-x.r.Context().Done():
		x.drop()
	}
}

func (x *exchange) answer(code int, message string) {
	x.request.Answered = code
	x.record()
	writeStatus(x.w, code, message)
}

// drop closes the connection and does not return.
func (x *exchange) drop() {
	x.record()
	panic(http.ErrAbortHandler)
}

func writeStatus(w http.ResponseWriter, code int, message string) {
	status := metav1.Status{Status: metav1.StatusSuccess, Code: int32(code)}
	if code != http.StatusOK {
		status = apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false).Status()
		status.Message, status.Details = message, nil
	}
	if code == http.StatusGone {
		status.Reason = metav1.StatusReasonExpired
	}
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
}
