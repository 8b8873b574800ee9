package actors

import (
	"slices"

	"github.com/sparkgap/sparkgap/internal/host/confine"
	"github.com/sparkgap/sparkgap/internal/host/relay"
)

// confine has the actor run in a network namespace that has only loopback. There the proxy is at its usual address,
// and a webhook gets the API server's calls.
func (a *Actor) confine(proxyAddress string) error {
	doors := confine.Doors{OutSocket: a.scratch("proxy.sock"), OutAddress: proxyAddress}
	if a.launch.WebhookAddress != "" {
		doors.InSocket, doors.InAddress = a.arm.Webhook.socket, a.launch.WebhookAddress
	}

	listener, err := relay.ListenUnix(doors.OutSocket)
	if err != nil {
		return err
	}
	a.cleanups.Push(relay.New(listener, relay.To("tcp", proxyAddress)).Close)

	a.launch.Command = slices.Concat([]string{a.arm.Programs.Self, "confine", "--"}, a.launch.Command)
	a.launch.Env = append(a.launch.Env, doors.Env())
	return nil
}
