package apiproxy

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// Actor is a client of the API server.
//
// Each of its processes can have an identity of its own: a request with the bearer token TOKEN.INSTANCE, where TOKEN
// is the actor's, comes from that instance of the actor.
type Actor struct {
	Name string
	// Signal delivers a fault's signal. For a kill it returns only when the process can send no more requests.
	// Without it or Find, no fault can signal this actor.
	Signal func(Signal)
	// Find, if set, is used in place of Signal. It returns the function that signals one instance of the actor, or
	// says why there is nothing to signal, in which case the fault has missed. The instance is that of the request's
	// sender, or empty if the sender is another actor or gave none.
	Find func(instance string) (signal func(Signal), err error)
	// Loading, if set, is called for each request, and gives its history.Request.Loading.
	Loading func(instance string) time.Duration
	// User, if set, is impersonated, so that the actor has that user's rights and not the proxy's.
	User string
}

// Signal is a way to end an actor.
type Signal int

// The signals that faults send.
const (
	KillTree    Signal = iota // SIGKILL to the process and its descendants
	KillProcess               // SIGKILL to the process alone
	Terminate                 // SIGTERM to the process alone
)

// Add gives an actor a token of its own, and returns the config with which it reaches the cluster.
func (p *Proxy) Add(actor Actor) *rest.Config {
	token := rand.Text()

	p.mu.Lock()
	defer p.mu.Unlock()
	p.actors[token] = &actor

	return &rest.Config{
		Host:            "https://" + p.address,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: p.ca},
	}
}

// authenticate returns the sender of a request, or nil if its token is unknown.
func (p *Proxy) authenticate(r *http.Request) (actor *Actor, instance string) {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	token, instance, _ := strings.Cut(bearer, ".")

	p.mu.Lock()
	defer p.mu.Unlock()
	return p.actors[token], instance
}

// signallable returns the actor of that name that a fault can signal, or nil. The caller holds the mutex.
func (p *Proxy) signallable(name string) *Actor {
	for _, actor := range p.actors {
		if actor.Name == name && actor.canBeSignalled() {
			return actor
		}
	}
	return nil
}

func (a *Actor) canBeSignalled() bool { return a.Find != nil || a.Signal != nil }

// find returns the function that signals an instance of the actor.
func (a *Actor) find(instance string) (func(Signal), error) {
	if a.Find == nil {
		return a.Signal, nil
	}
	return a.Find(instance)
}
