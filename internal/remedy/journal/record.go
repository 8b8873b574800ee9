package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/types"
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
	// Patch, Pod and Events are set in WouldAct and Intent. They are redacted, as Message is.
	Patch  json.RawMessage   `json:"patch,omitempty"`
	Pod    json.RawMessage   `json:"pod,omitempty"`
	Events []json.RawMessage `json:"events,omitempty"`
}

// write appends one record about a case to the audit.
func (j *Journal) write(c *Case, record Record) error {
	record.FormatVersion = FormatVersion
	record.Time = time.Now().UTC()
	record.Remedy = j.remedy
	record.Subject = c.Subject
	record.Cause = c.cause
	record.Due = c.due.UTC()
	record.Action = c.action

	if err := j.appendRecord(record); err != nil {
		return j.Failed(OpAudit, c.Namespace, fmt.Errorf("write the audit: %w", err))
	}
	return nil
}

// appendRecord makes one call to Write. An Intent is also flushed to disk, where the writer can do that.
func (j *Journal) appendRecord(record Record) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}

	j.writing.Lock()
	_, err = j.options.Audit.Write(append(line, '\n'))
	j.writing.Unlock()
	if err != nil {
		return err
	}

	file, canSync := j.options.Audit.(interface{ Sync() error })
	if !canSync || record.Step != Intent {
		return nil
	}
	return ignoreUnsyncable(file.Sync())
}

// ignoreUnsyncable passes over the errors that pipes and terminals give.
func ignoreUnsyncable(err error) error {
	for _, harmless := range []error{syscall.EINVAL, syscall.ENOTTY, syscall.EBADF, errors.ErrUnsupported} {
		if errors.Is(err, harmless) {
			return nil
		}
	}
	return err
}
