package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/report/timeline"
	"github.com/sparkgap/sparkgap/verify"
)

const junitTimestamp = "2006-01-02T15:04:05"

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped    int             `xml:"skipped,attr"`
	Time       string          `xml:"time,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Skipped *junitProblem `xml:"skipped"`
	Error   *junitProblem `xml:"error"`
	Failure *junitProblem `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes one test suite per run and one test case per arm. An arm that was not as expected is a failure, and
// an inconclusive one is an error.
func JUnit(w io.Writer, runs ...*rundir.Run) error {
	var suites []junitSuite
	if err := eachView(runs, func(v *view) { suites = append(suites, suiteOf(v)) }); err != nil {
		return err
	}

	_, err := io.WriteString(w, junit(suites...))
	return err
}

func junit(suites ...junitSuite) string {
	all := junitSuites{Name: "sparkgap", Suites: suites}
	for _, suite := range suites {
		all.Tests += suite.Tests
		all.Failures += suite.Failures
		all.Errors += suite.Errors
	}

	data, _ := xml.MarshalIndent(all, "", "  ") // It fails only for types that XML cannot hold.
	return xml.Header + string(data) + "\n"
}

func suiteOf(v *view) junitSuite {
	suite := junitSuite{
		Name:      plain.Line(v.Scenario),
		Time:      junitTime(time.Duration(v.Took)),
		Timestamp: v.Started.UTC().Format(junitTimestamp),
		Properties: []junitProperty{
			{"command", plain.Line(v.command())},
			{"slo", v.SLO.String()},
			{"sparkgap", plain.Line(v.Environment.Sparkgap)},
			{"kubernetes", plain.Line(v.Environment.Kubernetes)},
			{"standIns", plain.Line(v.standIns(withoutNotes))},
		},
	}

	for _, a := range v.arms {
		suite.add(a)
	}
	return suite
}

func (s *junitSuite) add(a *arm) {
	c := junitCase{
		Name:   plain.Line(a.Name),
		Class:  s.Name,
		Time:   junitTime(0),
		Output: timelineText(timeline.Short(a.lines, mainLines)),
	}
	if a.history != nil {
		c.Time = junitTime(a.history.Length())
	}

	problem := &junitProblem{Message: plain.Line(firstLine(a.standing())), Type: string(a.Verdict), Text: explanation(a)}
	switch {
	case a.Verdict == rundir.Skipped:
		c.Skipped = &junitProblem{Message: problem.Message}
		s.Skipped++
	case a.Verdict == verify.Inconclusive:
		c.Error = problem
		s.Errors++
	case !a.OK:
		c.Failure = problem
		s.Failures++
	}

	s.Tests++
	s.Cases = append(s.Cases, c)
}

// explanation is all that is known of why an arm was not as expected.
func explanation(a *arm) string {
	return plain.Text(strings.Join(append([]string{a.standing()}, a.findings()...), "\n"))
}

func junitTime(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
