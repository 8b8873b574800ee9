package apiproxy

import (
	"errors"
	"net/http"
	"net/http/httputil"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/verify/history"
)

// exchange is one request on its way through the proxy. It is recorded once, before the sender can act on the reply.
type exchange struct {
	proxy *Proxy
	w     http.ResponseWriter
	r     *http.Request

	actor    *Actor
	instance string
	request  history.Request
	recorded bool

	// signal reaches the target of the fault that takes this request, if that fault sends one.
	signal func(Signal)
	// heldBy is guarded by the proxy's mutex.
	heldBy *Injection
}

// serve takes a request from its arrival to its reply.
func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	actor, instance := p.authenticate(r)
	if actor == nil {
		const message = "the sparkgap proxy does not know this token: use the file in $KUBECONFIG"
		writeStatus(w, ownStatus(http.StatusUnauthorized, message))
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
		writeStatus(w, ownStatus(http.StatusBadRequest, err.Error()))
		return
	}
	request.Actor, request.Sent = actor.Name, sent
	if actor.Loading != nil {
		request.Loading = actor.Loading(instance)
	}
	x.request = request

	if isStream(r, request) {
		p.removePending(x)
	}

	if err := x.admit(); err != nil {
		x.refuse(ownStatus(http.StatusForbidden, err.Error()))
		return
	}

	x.dispatch()
}

// admit keeps the request inside the actor's namespace, and fits a pod to the cluster.
func (x *exchange) admit() error {
	if err := x.proxy.opts.confine(x.r, &x.request); err != nil {
		return err
	}
	return x.proxy.opts.adapt(x.r, x.request)
}

// dispatch hands the request to the fault whose turn it is, or else passes it on.
func (x *exchange) dispatch() {
	expected := x.request
	if x.proxy.needsPrediction(x.request) {
		expected = x.predict()
	}

	in := x.proxy.faultFor(expected)
	if in == nil {
		x.forward()
		return
	}
	x.request.Change = expected.Change

	if in.fault.Do.signals() {
		signal, err := x.findTarget(in.fault.target())
		if err != nil {
			in.miss(x.request, err.Error())
			x.forward()
			return
		}
		x.signal = signal
	}

	requestActions[in.fault.Do](x, in)
}

// findTarget returns the function that signals the named actor. If that is the sender, it reaches the very process
// that sent the request.
func (x *exchange) findTarget(name string) (func(Signal), error) {
	if name == x.actor.Name && x.actor.canBeSignalled() {
		return x.actor.find(x.instance)
	}

	x.proxy.mu.Lock()
	target := x.proxy.signallable(name)
	x.proxy.mu.Unlock()

	return target.find("")
}

// fire marks the request as the fault's, and has the fault fire on it.
func (x *exchange) fire(in *Injection) {
	x.request.Fault = in.fault.Name
	in.fire(x.request, x.signal)
}

// forward passes the request to the API server, and its reply to the sender.
func (x *exchange) forward() {
	x.forwardFor(nil, func(resp *http.Response) error {
		if w := x.wrapWatch(resp); w != nil {
			if in := x.proxy.addWatch(w); in != nil {
				x.request.Fault = in.fault.Name
			}
		}

		x.recordReply(resp)
		return nil
	})
}

// forwardFor passes the request on, and calls onReply between the API server's answer and the reply to the sender.
// onReply records the request. If there is no answer, the fault that waited for one, if any, has missed.
func (x *exchange) forwardFor(in *Injection, onReply func(*http.Response) error) {
	transport := x.proxy.transport
	if x.r.Header.Get("Upgrade") != "" {
		transport = x.proxy.upgrades
	}

	stored := x.readStored()
	reverse := &httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		Rewrite:       x.rewrite,
		ModifyResponse: func(resp *http.Response) error {
			defer x.proxy.removePending(x)

			x.request.Change = changeSince(stored, resp)
			return onReply(resp)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errDropped) {
				x.drop()
			}
			if in != nil {
				in.miss(x.request, "the API server gave no answer: "+err.Error())
			}

			x.record()
			message := "the sparkgap proxy cannot reach the API server: " + err.Error()
			writeStatus(w, ownStatus(http.StatusBadGateway, message))
		},
	}
	reverse.ServeHTTP(x.w, x.r)
}

// rewrite addresses the request to the API server, under the proxy's credentials and the actor's user.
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

	// Compression would hide where one event of a watch ends and the next begins, and what a write has changed.
	if x.request.Verb == "watch" || x.followsChange() {
		r.Out.Header.Del("Accept-Encoding")
	}
}

// recordReply records the request with the API server's answer, and wakes the faults that waited for such a request.
func (x *exchange) recordReply(resp *http.Response) {
	x.request.Code = resp.StatusCode
	x.record()

	if resp.StatusCode < http.StatusMultipleChoices {
		x.proxy.wakeFaults(x.request)
	}
}

func (x *exchange) record() {
	if x.recorded {
		return
	}
	x.recorded = true

	request := x.request
	x.proxy.opts.Recorder.Record(history.Entry{Request: &request})
}

// refuse answers in the API server's place.
func (x *exchange) refuse(status metav1.Status) {
	x.request.Answered = int(status.Code)
	x.record()
	writeStatus(x.w, status)
}

// drop closes the connection and does not return.
func (x *exchange) drop() {
	x.record()
	panic(http.ErrAbortHandler)
}
