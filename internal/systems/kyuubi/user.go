package kyuubi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// pollInterval is how often the batch's state is asked for. A state that lasts less can be missed.
const pollInterval = 100 * time.Millisecond

const (
	statePending = "PENDING"
	stateRunning = "RUNNING"
	// stateUnknown is not the server's word. It is recorded while the server answers with errors.
	stateUnknown = "UNKNOWN"
)

// cancellableStates are the values of --cancel-at.
var cancellableStates = []string{statePending, stateRunning, "FINISHED", "ERROR"}

// user does what a user of the server does: it submits one batch, asks how that stands, and may cancel it. It
// outlasts the server's restarts.
type user struct {
	client  client
	id      string
	request batchRequest
	// cancelAt is the state in which to cancel, until the server has answered that.
	cancelAt string
	record   func(history.Owner)

	// accepted is set once a server has shown the batch. From then on it is never submitted again.
	accepted bool
	// recorded is the last state that was recorded for the running server.
	recorded string
}

// run serves one run of the server, until ctx ends with it. It fails only if the server refuses a request.
func (u *user) run(ctx context.Context) error {
	defer u.client.http.CloseIdleConnections()
	u.recorded = ""

	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		return u.client.ping(ctx) == nil, nil
	})
	if err != nil {
		return ignoreEnd(ctx, err)
	}

	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		return false, ignoreUnreached(u.poll(ctx))
	})
	return ignoreEnd(ctx, err)
}

func ignoreEnd(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}

	return err
}

// ignoreUnreached drops the error of a request to a server that is dying. The harness learns of that from its exit.
func ignoreUnreached(err error) error {
	if _, answered := errors.AsType[*replyError](err); answered {
		return err
	}

	return nil
}

func (u *user) poll(ctx context.Context) error {
	current, err := u.client.get(ctx, u.id)

	if reply, answered := errors.AsType[*replyError](err); answered {
		if u.accepted || reply.code != http.StatusNotFound {
			u.observe(history.Owner{Job: u.id, State: stateUnknown, Phase: history.Unknown, Message: reply.Error()})
			return nil
		}

		current, err = u.client.submit(ctx, u.request)
	}
	if err != nil {
		return err
	}
	u.accepted = true

	if u.isAheadOfStore(ctx, current) {
		return nil
	}
	u.observe(u.claim(current))

	if current.State == u.cancelAt {
		return u.cancel(ctx, current)
	}

	return nil
}

// isAheadOfStore is true in the moment in which the server says RUNNING and has yet to store it. That state is held
// back, since a scenario that kills the server on it means to restart one that recovers a running batch.
func (u *user) isAheadOfStore(ctx context.Context, current batch) bool {
	if current.State != stateRunning || u.recorded == stateRunning {
		return false
	}

	pending, err := u.client.isStoredAs(ctx, u.id, statePending)
	return err == nil && pending
}

// cancel records the reply as a message, with the state that the batch then has.
func (u *user) cancel(ctx context.Context, before batch) error {
	reply, err := u.client.cancel(ctx, u.id)
	if failure, answered := errors.AsType[*replyError](err); answered && failure.code == http.StatusInternalServerError {
		reply, err = cancellation{Message: failure.Error()}, nil // The server could not reach Kubernetes, say.
	}
	if err != nil {
		return err
	}
	u.cancelAt = ""

	after, err := u.client.get(ctx, u.id)
	if err != nil {
		after = before
	}

	owner := u.claim(after)
	owner.Message = "the cancel was accepted: " + reply.Message
	if !reply.Success {
		owner.Message = "the cancel was refused: " + reply.Message
	}

	u.recorded = owner.State
	u.record(owner)
	return nil
}

// observe records a state that differs from the last.
func (u *user) observe(owner history.Owner) {
	if owner.State == u.recorded {
		return
	}

	u.recorded = owner.State
	u.record(owner)
}

func (u *user) claim(b batch) history.Owner {
	owner := history.Owner{Job: u.id, State: b.State, Phase: phaseOf(b.State)}
	if b.AppState != "" {
		owner.Message = "the application is " + b.AppState
	}

	return owner
}

// phaseOf says what a batch's state claims about its driver.
func phaseOf(state string) history.Phase {
	switch phase := spark.KyuubiDialect.Phases[state]; {
	case phase == spark.PhaseNew, phase == spark.PhaseRequested:
		return history.Waiting
	case phase == spark.PhaseRunning:
		return history.Running
	case phase == spark.PhaseSucceeded:
		return history.Succeeded
	case phase == spark.PhaseCancelled:
		return history.Cancelled
	case phase.Failure():
		return history.Failed
	default:
		return history.Unknown
	}
}
