// Package journal is what the remedies share between finding a candidate and seeing the end of it: the dry run, the
// rate limit, the audit, Kubernetes Events and metrics.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/redact"
)

// FormatVersion is the version of Record.
const FormatVersion = 1

// Step is what a Record reports.
type Step string

// A case has WouldAct, or Intent and then Acted or WriteFailed. One of the last three ends it.
const (
	WouldAct    Step = "would-act"
	Intent      Step = "intent"
	Acted       Step = "acted"
	WriteFailed Step = "write-failed" // refused, or the reply was lost
	Cleared     Step = "cleared"      // the action has taken effect
	Recovered   Step = "recovered"    // it came right without the guard
	Closed      Step = "closed"       // anything else: removed by another, opted out, failed by itself
)

// Subject is the object that a case is about.
type Subject struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
}

// Record is one line of the audit.
type Record struct {
	FormatVersion int       `json:"formatVersion"`
	Time          time.Time `json:"time"`
	Remedy        string    `json:"remedy"`
	Step          Step      `json:"step"`
	Action        string    `json:"action,omitempty"`
	Subject
	Cause   string `json:"cause"`
	Message string `json:"message,omitempty"`
	// Due is when the grace ended.
	Due time.Time `json:"due"`
	// Patch, Pod and Events are set in WouldAct and Intent. Pod and Events are redacted.
	Patch  json.RawMessage   `json:"patch,omitempty"`
	Pod    json.RawMessage   `json:"pod,omitempty"`
	Events []json.RawMessage `json:"events,omitempty"`
}

// Redacted returns a Kubernetes object as it may appear in a Record.
func Redacted(object any) (json.RawMessage, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return redact.JSON(data)
}

// write appends one record in one call to Write. An Intent is also flushed to disk, where the writer can do that.
func (j *Journal) write(c *Case, record Record) error {
	record.FormatVersion, record.Time, record.Remedy = FormatVersion, time.Now().UTC(), j.remedy
	record.Subject, record.Cause, record.Due, record.Action = c.Subject, c.cause, c.due.UTC(), c.action
	line, err := json.Marshal(record)
	if err == nil {
		j.writing.Lock()
		_, err = j.options.Audit.Write(append(line, '\n'))
		j.writing.Unlock()
	}
	if file, ok := j.options.Audit.(interface{ Sync() error }); ok && err == nil && record.Step == Intent {
		err = ignoreUnsyncable(file.Sync())
	}
	if err != nil {
		return j.Failed(OpAudit, fmt.Errorf("write the audit: %w", err))
	}
	return nil
}

// ignoreUnsyncable passes over the errors that pipes and terminals give.
func ignoreUnsyncable(err error) error {
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOTTY) || errors.Is(err, syscall.EBADF) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
