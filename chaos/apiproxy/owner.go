package apiproxy

import (
	"encoding/json"
	"net/http"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/verify/history"
)

// ownerPath is where an owner outside Kubernetes posts a history.Owner.
const ownerPath = "/sparkgap/owner"

func (p *Proxy) publish(w http.ResponseWriter, r *http.Request, actor *Actor) {
	var owner history.Owner
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&owner); err != nil || owner.Job == "" {
		writeStatus(w, http.StatusBadRequest, `post JSON such as {"job": "TAG", "state": "PENDING", "phase": "waiting"}`)
		return
	}
	// The judge takes any other phase for no claim at all, which is never untrue.
	phases := []history.Phase{
		history.Waiting, history.Running, history.Succeeded, history.Failed, history.Cancelled, history.Unknown,
	}
	if err := suggest.Check("phase", owner.Phase, phases); err != nil {
		writeStatus(w, http.StatusBadRequest, err.Error())
		return
	}
	owner.Actor = actor.Name
	p.opts.Recorder.Record(history.Entry{Owner: &owner})
	w.WriteHeader(http.StatusNoContent)
}
