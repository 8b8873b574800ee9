package apiproxy

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"

	"github.com/sparkgap/sparkgap/verify/history"
)

// editsObject reports whether a request with that verb may change the fields of an object that exists.
func editsObject(verb string) bool { return verb == "update" || verb == "patch" || verb == "apply" }

// followsChange reports whether the history is to say what the request does to its object.
func (x *exchange) followsChange() bool {
	return x.request.IsWrite() && editsObject(x.request.Verb) && !x.request.Noise() && !isTunnel(x.request)
}

// readStored returns the object that the request is about to change, or nil. It asks for the encoding that the
// sender does, so that the reply to the write can be compared with it.
func (x *exchange) readStored() *version {
	if !x.followsChange() {
		return nil
	}

	get, err := http.NewRequestWithContext(x.r.Context(), http.MethodGet, x.r.URL.EscapedPath(), nil)
	if err != nil {
		return nil
	}
	get.Header["Accept"] = x.r.Header["Accept"]
	(&httputil.ProxyRequest{In: get, Out: get}).SetURL(x.proxy.upstream)

	resp, err := x.proxy.transport.RoundTrip(get)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	return versionIn(resp)
}

// changeSince returns what a write made of the stored object, or nil if that is unknown.
func changeSince(stored *version, reply *http.Response) *history.Change {
	if stored == nil {
		return nil
	}
	return diff(stored, versionIn(reply))
}

// versionIn returns the object in a reply, or nil if it has none. It leaves the reply fit to be passed on.
func versionIn(resp *http.Response) *version {
	// If the reading fails, then so does that of whoever reads on.
	body, _ := io.ReadAll(resp.Body)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), resp.Body), resp.Body}

	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil
	}
	return readVersion(body)
}

// predict returns the request as it would be recorded if it were passed on now, by having the API server do a dry
// run of it. If there can be none, the request comes back as it is.
func (x *exchange) predict() history.Request {
	body, _ := io.ReadAll(x.r.Body) // It is in memory.
	setBody(x.r, body)

	dryRun := x.r.Clone(x.r.Context())
	dryRun.RequestURI = ""
	setBody(dryRun, body)
	if makeDryRun(dryRun, x.request) != nil {
		return x.request
	}
	x.rewrite(&httputil.ProxyRequest{In: dryRun, Out: dryRun})

	stored := x.readStored()
	resp, err := x.proxy.transport.RoundTrip(dryRun)
	if err != nil {
		return x.request
	}
	defer resp.Body.Close()

	predicted := x.request
	predicted.Code, predicted.Change = resp.StatusCode, changeSince(stored, resp)
	return predicted
}
