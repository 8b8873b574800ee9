// Package history is the record of one arm of a run: requests, faults, processes and object changes, in the order
// in which the harness saw them. Verdicts and reports are pure functions of it.
//
// On disk a history is JSON Lines: a Header, then one Entry per line. It holds no request bodies, credentials or
// Secret values.
package history

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// formatVersion is the version of the format that this package writes, and the newest that it reads.
const formatVersion = 1

// History is one arm's record.
type History struct {
	Header
	Entries []Entry
}

// Header is the first line of a history.
type Header struct {
	FormatVersion int       `json:"formatVersion"`
	Scenario      string    `json:"scenario"`
	Arm           string    `json:"arm"`
	Namespace     string    `json:"namespace"`
	Start         time.Time `json:"start"`
}

// Entry is one thing that happened. Exactly one of the pointers is set.
type Entry struct {
	// At is the time since Header.Start, on the harness's monotonic clock.
	At      time.Duration `json:"at"`
	Request *Request      `json:"request,omitempty"`
	Fault   *Fault        `json:"fault,omitempty"`
	Process *Process      `json:"process,omitempty"`
	Object  *Object       `json:"object,omitempty"`
	Owner   *Owner        `json:"owner,omitempty"`
	Step    *Step         `json:"step,omitempty"`
	Gap     *Gap          `json:"gap,omitempty"`
	End     *End          `json:"end,omitempty"`
}

// Request is an actor's API request, recorded when its answer is known.
type Request struct {
	Actor string `json:"actor"`
	// Verb is get, list, watch, create, update, patch, apply, delete or deletecollection.
	Verb        string `json:"verb"`
	Group       string `json:"group,omitempty"`
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`
	// Path is set instead of Resource for discovery and the like.
	Path   string `json:"path,omitempty"`
	DryRun bool   `json:"dryRun,omitempty"`
	// Sent is when the proxy received the request, on the clock of Entry.At.
	Sent time.Duration `json:"sent"`
	// Loading is how long a spark-submit that an actor started had been running before this, its first request.
	Loading time.Duration `json:"loading,omitempty"`
	// Code is the API server's status code, or 0 if the request never reached it or got no answer.
	Code int `json:"code,omitempty"`
	// Answered is the status code that a fault gave the actor in the API server's place.
	Answered int `json:"answered,omitempty"`
	// Fault names the fault that fired on this request.
	Fault string `json:"fault,omitempty"`
	// Change is what an update, a patch or an apply did to an object that existed, leases and events aside. If a fault
	// that matches on content kept the write from the API server, it is what the write would have done.
	Change *Change `json:"change,omitempty"`
}

// IsWrite reports whether the request asks for a change.
func (r Request) IsWrite() bool {
	reads := r.Verb == "get" || r.Verb == "list" || r.Verb == "watch"
	return r.Resource != "" && !reads && !r.DryRun
}

// Applied reports whether the request is a write that the API server accepted.
func (r Request) Applied() bool { return r.IsWrite() && r.Code >= 200 && r.Code < 300 }

// Watching reports whether the request is a watch that the API server accepted, as a chunked stream or as a WebSocket.
func (r Request) Watching() bool {
	return r.Verb == "watch" && (r.Code == http.StatusOK || r.Code == http.StatusSwitchingProtocols)
}

// Noise reports whether the request is for a lease or an event, which programs write whatever else they do.
func (r Request) Noise() bool { return r.Resource == "leases" || r.Resource == "events" }

// String gives the verb and the target, as in "update sparkapplications/status etl".
func (r Request) String() string {
	target := r.Resource + r.Path
	if r.Subresource != "" {
		target += "/" + r.Subresource
	}
	return strings.TrimSpace(r.Verb + " " + target + " " + r.Name)
}

// FaultState is a stage in the life of a fault.
type FaultState string

// A request fault is armed and fires later. Other faults fire as they are injected. A fault has Missed if its moment
// came and it could not take hold, as a kill cannot of a process that has exited.
const (
	Armed    FaultState = "armed"
	Fired    FaultState = "fired"
	Missed   FaultState = "missed"
	Released FaultState = "released"
)

// Fault is a change in a fault's state.
type Fault struct {
	Name  string     `json:"name"`
	State FaultState `json:"state"`
	// Action is what the fault does, such as kill-before or disk-pressure.
	Action string `json:"action,omitempty"`
	// Target is the actor, node or object that the action was done to.
	Target string `json:"target,omitempty"`
	// Request is the request on which a request fault fired.
	Request *Request `json:"request,omitempty"`
	// Reason says why a fault Missed.
	Reason string `json:"reason,omitempty"`
}

// ProcessState is a stage in the life of an actor's process.
type ProcessState string

// Only actors that keep running report Ready.
const (
	Started ProcessState = "started"
	Ready   ProcessState = "ready"
	Exited  ProcessState = "exited"
)

// Role is an actor's part in the experiment.
type Role string

// A subject is under test. A remedy is there to clear what the subject leaves.
const (
	Subject Role = "subject"
	Remedy  Role = "remedy"
)

// Process is a change in an actor's process.
type Process struct {
	Actor   string       `json:"actor"`
	Role    Role         `json:"role"`
	State   ProcessState `json:"state"`
	Command []string     `json:"command,omitempty"`
	// Exit says how it ended, such as "exit status 0" or "signal: killed".
	Exit string `json:"exit,omitempty"`
}

// Object is an object's state after a change, as a watch delivered it. Kubernetes Events are objects too.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Resource is the plural that requests name the kind by.
	Resource string `json:"resource"`
	Name     string `json:"name"`
	UID      string `json:"uid"`
	Deleted  bool   `json:"deleted,omitempty"`
	// Body is the object, less its managed fields and its secrets.
	Body json.RawMessage `json:"body"`
}

// Phase is what an owner's state claims about its job.
type Phase string

// The claims that an owner can make.
const (
	Waiting   Phase = "waiting"
	Running   Phase = "running"
	Succeeded Phase = "succeeded"
	Failed    Phase = "failed"
	// Cancelled claims that the job was ended at someone's request.
	Cancelled Phase = "cancelled"
	// Unknown is an owner's admission that it does not know how its job stands.
	Unknown Phase = "unknown"
)

// Owner is the state of a job as published by an owner that keeps it outside Kubernetes.
type Owner struct {
	Actor string `json:"actor"`
	// Job is the value of the label by which the owner finds the job's driver.
	Job string `json:"job"`
	// State is the owner's own word, such as FINISHED.
	State   string `json:"state"`
	Phase   Phase  `json:"phase"`
	Message string `json:"message,omitempty"`
}

// Step marks a scenario step that the harness has completed.
type Step struct {
	// Number counts from 1.
	Number int    `json:"number"`
	Text   string `json:"text"`
}

// Gap is a time in which the harness itself was not at work. It ends at the At of its entry.
type Gap struct {
	// Since is when it began, on the clock of Entry.At.
	Since time.Duration `json:"since"`
	// Resource names the resource whose watch was down. Without it the whole harness stood still, and with it the
	// proxy and the parts of a local cluster that run in its process.
	Resource string `json:"resource,omitempty"`
}

// End closes a history. One without it was cut short.
type End struct {
	// Broken says why the experiment could not be carried out.
	Broken string `json:"broken,omitempty"`
	// SubjectFailed says that what broke it was the subject, which failed by itself: after a fault had fired, or
	// in an arm that has none.
	SubjectFailed bool `json:"subjectFailed,omitempty"`
	// Entries counts the entries before this one, so that Read notices lines that were removed. A Recorder sets it.
	// Older histories have no count.
	Entries int `json:"entries,omitempty"`
}

// Length is the time that the history covers.
func (h *History) Length() time.Duration {
	if len(h.Entries) == 0 {
		return 0
	}
	return h.Entries[len(h.Entries)-1].At
}

// End returns the closing entry, or nil if there is none.
func (h *History) End() *End {
	if len(h.Entries) == 0 {
		return nil
	}
	return h.Entries[len(h.Entries)-1].End
}

// Fired reports whether the named fault fired.
func (h *History) Fired(fault string) bool {
	for _, e := range h.Entries {
		if e.Fault != nil && e.Fault.Name == fault && e.Fault.State == Fired {
			return true
		}
	}
	return false
}

// Objects returns the objects that exist at the end of the history, in the order of their creation.
func (h *History) Objects() []Object {
	var order []string
	latest := map[string]*Object{}
	for _, e := range h.Entries {
		if e.Object == nil {
			continue
		}

		if latest[e.Object.UID] == nil {
			order = append(order, e.Object.UID)
		}
		latest[e.Object.UID] = e.Object
	}

	var objects []Object
	for _, uid := range order {
		if o := latest[uid]; !o.Deleted {
			objects = append(objects, *o)
		}
	}
	return objects
}
