package apiproxy

import (
	"context"
	"errors"
	"io"

	"github.com/sparkgap/sparkgap/verify/history"
)

// watch is the stream of an open watch, chunked or WebSocket, with a gate on its way to the actor.
type watch struct {
	io.ReadCloser
	proxy   *Proxy
	ctx     context.Context
	request history.Request
	// frozenBy is guarded by the proxy's mutex.
	frozenBy *Injection
}

func (p *Proxy) openWatch(x *exchange, stream io.ReadCloser) *watch {
	w := &watch{ReadCloser: stream, proxy: p, ctx: x.r.Context(), request: x.request, frozenBy: x.frozenBy}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches[w] = struct{}{}
	return w
}

// strikeWatches applies a fault to the watches that are already open. The caller holds the mutex.
func (p *Proxy) strikeWatches(in *Injection) {
	for w := range p.watches {
		switch {
		case in.fault.Do == FreezeWatch && in.takes(w.request):
			w.frozenBy = in
			in.strike(w.request, nil)
		case in.fault.Do == ExpireWatch && in.fault.Request.Matches(w.request):
			_ = w.ReadCloser.Close() // The fault fires when the actor watches again.
		}
	}
}

func (w *watch) Read(buf []byte) (int, error) {
	n, err := w.ReadCloser.Read(buf)
	w.proxy.mu.Lock()
	frozenBy := w.frozenBy
	w.proxy.mu.Unlock()
	if frozenBy != nil {
		select {
		case <-frozenBy.released:
		case <-w.ctx.Done():
			return 0, w.ctx.Err()
		}
	}
	return n, err
}

// Write carries a WebSocket's frames from the actor.
func (w *watch) Write(buf []byte) (int, error) {
	if socket, ok := w.ReadCloser.(io.Writer); ok {
		return socket.Write(buf)
	}
	return 0, errors.ErrUnsupported
}

func (w *watch) Close() error {
	w.proxy.mu.Lock()
	delete(w.proxy.watches, w)
	w.proxy.mu.Unlock()
	return w.ReadCloser.Close()
}
