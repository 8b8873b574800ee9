package apiproxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/sparkgap/sparkgap/verify/history"
)

// watch is the stream of an open watch, chunked or WebSocket, on its way to the actor. It passes on whole events, so
// that a fault always comes between two of them.
type watch struct {
	proxy    *Proxy
	request  history.Request
	upstream io.ReadCloser
	format   watchFormat

	// ctx ends when the actor hangs up or the stream is closed.
	ctx    context.Context
	cancel context.CancelFunc

	events chan streamPart
	// unread is what is left of the part that the actor is reading.
	unread streamPart

	// frozenBy is guarded by the proxy's mutex.
	frozenBy []*Injection
	// expired is closed once errorEvent holds the ERROR event that ends the stream.
	expired    chan struct{}
	errorEvent []byte
}

// streamPart is one event, and the error that ends the stream after it, if any.
type streamPart struct {
	data []byte
	err  error
}

// wrapWatch puts a watch in place of the reply's body. It returns nil if the reply does not open one.
func (x *exchange) wrapWatch(resp *http.Response) *watch {
	request := x.request
	request.Code = resp.StatusCode
	if !request.Watching() {
		return nil
	}

	w := &watch{
		proxy:    x.proxy,
		request:  request,
		upstream: resp.Body,
		format:   formatOf(resp, request),
		events:   make(chan streamPart),
		expired:  make(chan struct{}),
	}
	w.ctx, w.cancel = context.WithCancel(x.r.Context())
	go w.receive()

	resp.Body = w
	return w
}

// addWatch makes a new watch known to the faults. It returns the first that fired on it, or nil.
func (p *Proxy) addWatch(w *watch) *Injection {
	p.mu.Lock()
	defer p.mu.Unlock()

	p.watches = append(p.watches, w)

	var first *Injection
	for _, in := range p.faults {
		if w.offerTo(in) && first == nil {
			first = in
		}
	}
	return first
}

// offerOpenWatches lets a fault take the watches that are already open. The caller holds the mutex.
func (p *Proxy) offerOpenWatches(in *Injection) {
	for _, w := range p.watches {
		w.offerTo(in)
	}
}

// offerTo applies a fault on watches if its turn has come, and reports whether it fired. The caller holds the mutex.
func (w *watch) offerTo(in *Injection) bool {
	isOver := w.ctx.Err() != nil || isClosed(w.expired)
	if isOver || !in.fault.Do.onWatches() || !in.takes(w.request) {
		return false
	}

	if err := watchActions[in.fault.Do](w, in); err != nil {
		in.miss(w.request, err.Error())
		return false
	}

	in.fire(w.request, nil)
	return true
}

func (w *watch) freeze(in *Injection) error {
	w.frozenBy = append(w.frozenBy, in)
	return nil
}

// expire has the stream end after the event that the actor is reading. Events that a freeze holds back are lost.
func (w *watch) expire(in *Injection) error {
	errorEvent, err := w.format.lastEvent(expiredStatus(in.fault))
	if err != nil {
		return err
	}

	w.errorEvent = errorEvent
	close(w.expired)
	return nil
}

// receive splits the API server's stream into events, and hands them over one at a time.
func (w *watch) receive() {
	stream := bufio.NewReader(w.upstream)
	for {
		data, err := w.format.readEvent(stream)

		select {
		case w.events <- streamPart{data, err}:
		case <-w.ctx.Done():
			return
		}

		if err != nil {
			return
		}
	}
}

func (w *watch) Read(buf []byte) (int, error) {
	for len(w.unread.data) == 0 {
		if w.unread.err != nil {
			w.proxy.removeWatch(w)
			return 0, w.unread.err
		}
		w.unread = w.next()
	}

	n := copy(buf, w.unread.data)
	w.unread.data = w.unread.data[n:]
	return n, nil
}

// next waits for the next part of the stream that the actor may see.
func (w *watch) next() streamPart {
	var part streamPart
	select {
	case part = <-w.events:
	case <-w.expired:
	case <-w.ctx.Done():
		return streamPart{err: w.ctx.Err()}
	}

	for !isClosed(w.expired) {
		freeze := w.activeFreeze()
		if freeze == nil {
			return part
		}

		select {
		case <-freeze.released:
		case <-w.expired:
		case <-w.ctx.Done():
			return streamPart{err: w.ctx.Err()}
		}
	}

	return streamPart{data: w.errorEvent, err: io.EOF}
}

// activeFreeze returns a fault that holds the watch's events back, or nil.
func (w *watch) activeFreeze() *Injection {
	w.proxy.mu.Lock()
	defer w.proxy.mu.Unlock()

	for _, in := range w.frozenBy {
		if !in.isReleased() {
			return in
		}
	}
	return nil
}

// Write carries a WebSocket's frames from the actor.
func (w *watch) Write(buf []byte) (int, error) {
	if socket, ok := w.upstream.(io.Writer); ok {
		return socket.Write(buf)
	}
	return 0, errors.ErrUnsupported
}

func (w *watch) Close() error {
	w.cancel()
	w.proxy.removeWatch(w)
	return w.upstream.Close()
}

func (p *Proxy) removeWatch(w *watch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches = slices.DeleteFunc(p.watches, func(other *watch) bool { return other == w })
}
