// Package report writes a saved run for people and for CI. Every format is drawn from one view of the run, in which
// secrets are already removed; each format then escapes it for its own markup.
package report

import (
	"io"
	"maps"
	"slices"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

var writers = map[string]func(*view) string{
	"text":     text,
	"markdown": postWriter(markdown{}, genericLayout),
	"kyuubi":   postWriter(markdown{}, kyuubiLayout),
	"kubeflow": postWriter(markdown{}, kubeflowLayout),
	"apache":   postWriter(markdown{}, apacheLayout),
	"jira":     postWriter(jira{}, jiraLayout),
	"html":     page,
	"svg":      picture,
	"junit":    func(v *view) string { return junit(suiteOf(v)) },
}

// Formats lists the formats that Write knows.
var Formats = slices.Sorted(maps.Keys(writers))

// Write writes a run in one of Formats. It writes nothing if the run cannot be read.
func Write(w io.Writer, format string, run *rundir.Run) error {
	if err := suggest.Check("format", format, Formats); err != nil {
		return err
	}

	v, err := load(run)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, writers[format](v))
	return err
}
