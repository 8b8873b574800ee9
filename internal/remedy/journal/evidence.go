package journal

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/redact"
)

// Evidence is what a remedy has read about one job, with its secrets. Any of it may be missing.
type Evidence struct {
	Pod    *corev1.Pod
	Events []corev1.Event
	// Application is not recorded. It tells which values a message must not quote.
	Application json.RawMessage
}

// Redact removes the job's secrets from a message.
func (e Evidence) Redact(message string) string { return e.redactor().Text(message) }

func (e Evidence) redactor() *redact.Redactor {
	r := &redact.Redactor{}
	r.Learn(e.Application)
	r.Learn(asJSON(e.Pod))
	return r
}

// redacted returns the plan's message, patch and evidence as the audit may hold them.
func (p Plan) redacted() (Record, error) {
	r := p.Evidence.redactor()
	record := Record{Message: r.Text(p.Message)}

	// A patch may be a list, and a Redactor takes objects.
	objects, err := r.Object(asJSON(struct {
		Patch  json.RawMessage `json:"patch,omitempty"`
		Pod    *corev1.Pod     `json:"pod,omitempty"`
		Events []corev1.Event  `json:"events,omitempty"`
	}{p.Patch, p.Evidence.Pod, p.Evidence.Events}))
	if err != nil {
		return Record{}, err
	}

	err = json.Unmarshal(objects, &record)
	return record, err
}

// asJSON returns nothing for a value that has no JSON form, which a Redactor then refuses.
func asJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
