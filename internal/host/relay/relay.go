// Package relay copies connections from a listener to one address, and can cut the line.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// acceptPause is the wait after a failed Accept, whose usual cause is a lack of file descriptors.
const acceptPause = 20 * time.Millisecond

// Relay is a line that starts connected.
type Relay struct {
	listener net.Listener
	dial     func(ctx context.Context, client net.Conn) (net.Conn, error)

	mu sync.Mutex
	// line ends when it is cut. Mend replaces it.
	line context.Context
	cut  context.CancelFunc
}

// New relays each connection of listener to one that dial opens. Its context ends when the line is cut.
func New(listener net.Listener, dial func(context.Context) (net.Conn, error)) *Relay {
	return NewRouter(listener, func(ctx context.Context, _ net.Conn) (net.Conn, error) { return dial(ctx) })
}

// NewRouter is New for a far end that depends on the client's connection.
func NewRouter(listener net.Listener, dial func(ctx context.Context, client net.Conn) (net.Conn, error)) *Relay {
	r := &Relay{listener: listener, dial: dial}
	r.line, r.cut = context.WithCancel(context.Background())
	go r.accept()
	return r
}

// To returns a dial function for a fixed address.
func To(network, address string) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		var dialer net.Dialer
		return dialer.DialContext(ctx, network, address)
	}
}

// Addr returns the address that the relay listens on.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Cut drops every connection, and each new one until Mend.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()

	r.cut()
}

// Mend lets connections through again.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()

	if r.line.Err() != nil {
		r.line, r.cut = context.WithCancel(context.Background())
	}
}

// Close cuts the line for good.
func (r *Relay) Close() error {
	r.Cut()
	return r.listener.Close()
}

func (r *Relay) accept() {
	for {
		conn, err := r.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptPause)
		default:
			go r.serve(conn)
		}
	}
}

func (r *Relay) serve(client net.Conn) {
	defer client.Close()

	r.mu.Lock()
	ctx, hangUp := context.WithCancel(r.line)
	r.mu.Unlock()
	defer hangUp()

	server, err := r.dial(ctx, client)
	if err != nil {
		return
	}
	defer server.Close()

	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		hangUp()
	}
	go pipe(server, client)
	go pipe(client, server)
	<-ctx.Done()
}
