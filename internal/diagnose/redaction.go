package diagnose

import (
	"encoding/json"

	"github.com/sparkgap/sparkgap/internal/redact"
)

// jobKey names a job.
type jobKey struct{ namespace, name string }

func (f Finding) job() jobKey { return jobKey{f.Namespace, f.Job} }

// redact cleans the evidence, one job at a time: a message about one of its objects can quote the settings of another.
func (c *cluster) redact(findings []Finding) {
	for _, job := range groupBy(findings, Finding.job) {
		var redactor redact.Redactor
		for _, f := range job {
			c.teach(&redactor, Key{f.Kind, f.Namespace, f.Name})
		}

		for _, f := range job {
			evidence := make([]string, len(f.Evidence))
			for i, text := range f.Evidence {
				evidence[i] = redactor.Text(text)
			}
			f.Evidence = evidence
		}
	}
}

// teach shows the redactor an object, and the ConfigMaps that it mounts.
func (c *cluster) teach(redactor *redact.Redactor, key Key) {
	for _, body := range c.Settings[key] {
		redactor.Learn(body)
	}

	pod := c.Pods[key]
	if pod == nil {
		return
	}
	body, _ := json.Marshal(pod) // It came from JSON.
	redactor.Learn(body)

	for _, ref := range Mounts(pod) {
		for _, body := range c.Settings[Key{string(ref.Kind), pod.Namespace, ref.Name}] {
			redactor.Learn(body)
		}
	}
}

// groupBy groups the findings that have the same key, in the order of the first of each.
func groupBy[K comparable](findings []Finding, keyOf func(Finding) K) [][]*Finding {
	var groups [][]*Finding
	indexes := map[K]int{}

	for i, f := range findings {
		key := keyOf(f)
		if _, known := indexes[key]; !known {
			indexes[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[key]] = append(groups[indexes[key]], &findings[i])
	}
	return groups
}
