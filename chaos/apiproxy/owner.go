package apiproxy

import (
	"encoding/json"
	"net/http"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	// ownerPath is where an owner outside Kubernetes posts a history.Owner.
	ownerPath    = "/sparkgap/owner"
	maxOwnerBody = 64 << 10
)

// phases are those that an owner may post. The judge would take any other for no claim at all, which is never untrue.
var phases = []history.Phase{
	history.Waiting, history.Running, history.Succeeded, history.Failed, history.Cancelled, history.Unknown,
}

// publish records the state that an owner has posted.
func (p *Proxy) publish(w http.ResponseWriter, r *http.Request, actor *Actor) {
	var owner history.Owner
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOwnerBody)).Decode(&owner)
	if err != nil || owner.Job == "" {
		const message = `post JSON such as {"job": "TAG", "state": "PENDING", "phase": "waiting"}`
		writeStatus(w, ownStatus(http.StatusBadRequest, message))
		return
	}

	if err := suggest.Check("phase", owner.Phase, phases); err != nil {
		writeStatus(w, ownStatus(http.StatusBadRequest, err.Error()))
		return
	}

	owner.Actor = actor.Name
	p.opts.Recorder.Record(history.Entry{Owner: &owner})
	w.WriteHeader(http.StatusNoContent)
}
