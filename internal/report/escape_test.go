//go:build !unit

package report_test

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/report"
)

// awkward is text that means something in each of the formats.
const awkward = "# <script>alert(1)</script> --> ![i](//x.test/i) *em* @someone | \\| `tick` ]]> &lt; {noformat} {color:red} !x.png! [a|b] 100%0A\n" +
	"```\n</details><img src=x>\n::warning::forged ##[error]forged \x1b[2J\x00\u202e\uffff\xff END"

func awkwardRun(t *testing.T) *rundir.Run {
	run := failedRun(t)
	run.Scenario.Source = regexp.MustCompile(`(?m)^(?:summary|notes|upstream):.*\n(?: .*\n)*`).ReplaceAll(run.Scenario.Source, nil)
	quoted := strings.ReplaceAll(asJSON(awkward), "\uffff", "")
	editScenario(t, run, "\nactors:\n", "\nsummary: "+quoted+"\nnotes: "+quoted+"\nupstream: ['javascript:alert(1)', "+quoted+"]\nactors:\n",
		"args: [--conf,", "args: [--name, "+quoted+", --conf,")

	addEntries(t, run, warning(awkward), object("Pod", awkward, `"status": {"phase": "Failed"}`))
	writeFile(t, run, "submitter.log", awkward)
	writeFile(t, run, "<img src=x>`{noformat}.log", "log")

	r := &run.Result
	r.Scenario, r.Command, r.Environment.Kubernetes = awkward, []string{"sparkgap", "run", "a.yaml", "--arm", awkward}, awkward
	r.Environment.Parts = []rundir.Part{{Name: "operator " + awkward, Version: awkward}, {Name: awkward, StandIn: true}}
	r.Arms[2].Reason, r.Arms[2].Notes, r.Arms[2].Violations[0].Message = awkward, []string{awkward}, awkward
	return run
}

// parse returns the names of a page's elements, its links, its text, and the part of that which is not code.
func parse(t *testing.T, page string) (elements, links []string, text, prose string) {
	root, err := html.Parse(strings.NewReader(page))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	for node := range root.Descendants() {
		switch node.Type {
		case html.ElementNode:
			elements = append(elements, node.Data)
		case html.TextNode:
			if text += node.Data; node.Parent.Data != "code" {
				prose += node.Data
			}
		}
		for _, attribute := range node.Attr {
			if attribute.Key == "href" || attribute.Key == "src" {
				links = append(links, attribute.Val)
			}
		}
	}
	return elements, links, text, prose
}

func asGitHubWould(t *testing.T, markdown string) string {
	var page strings.Builder
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	NewWithT(t).Expect(converter.Convert([]byte(markdown), &page)).To(Succeed())
	return page.String()
}

func xmlText(t *testing.T, document string) string {
	var text strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(document)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		if data, ok := token.(xml.CharData); ok {
			text.Write(data)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	all := outputs(t, awkwardRun(t))
	var grid strings.Builder
	NewWithT(t).Expect(report.Grid(&grid, []byte(strings.ReplaceAll(
		`{"formatVersion": 1, "plans": [{"name": X, "write": X, "fault": X, "verdict": X, "violations": [{"invariant": X, "message": X}]}]}`,
		"X", asJSON(awkward))))).To(Succeed())
	all["grid"] = grid.String()

	const sample = "<script>alert(1)</script> --> ![i](//x.test/i) *em* @someone |"

	for name, output := range all {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(regexp.MustCompile("[\x00-\x08\x0b-\x1f\u202e]").FindString(output)).To(BeEmpty())
			switch name {
			case "markdown", "kyuubi", "kubeflow", "apache", "summary":
				elements, links, text, prose := parse(t, asGitHubWould(t, output))
				g.Expect(elements).NotTo(ContainElement(BeElementOf("script", "img", "h1")))
				g.Expect(links).NotTo(ContainElement(Not(HavePrefix("https://"))))
				g.Expect(prose).NotTo(ContainSubstring("@someone"))
				g.Expect(prose).To(ContainSubstring("*em*"))
				g.Expect(text).To(ContainSubstring(sample))
				g.Expect(asGitHubWould(t, output)).To(MatchRegexp(`<td>.*\[a\|b\].*</td>`), "a pipe does not end a cell")
			case "html", "grid":
				elements, links, text, _ := parse(t, output)
				g.Expect(elements).NotTo(ContainElement(BeElementOf("script", "img")))
				g.Expect(links).NotTo(ContainElement(HavePrefix("javascript:")))
				g.Expect(text).To(ContainSubstring(sample))
			case "svg", "junit":
				g.Expect(xmlText(t, output)).To(ContainSubstring("<script>alert(1)</script>"))
			case "jira":
				for i, part := range strings.Split(output, "{noformat}") {
					if i%2 == 0 {
						g.Expect(part).NotTo(MatchRegexp(`(?m)(?:^|[^\\])(?:\{color|!x|\[a|\*em)|^#|<img`))
					} else {
						g.Expect(part).To(And(HavePrefix("\n"), HaveSuffix("\n")))
					}
				}
			case "annotations":
				g.Expect(output).To(MatchRegexp(`^::error title=[^:,\n]+::[^\n]*100%250A%0A[^\n]*\n$`))
			default: // A CI runner reads what a command prints, too.
				g.Expect(output).To(ContainSubstring(sample))
				g.Expect(output).NotTo(MatchRegexp(`(?m)^\s*::|##\[`))
			}
		})
	}
}
