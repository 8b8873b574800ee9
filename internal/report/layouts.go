package report

import (
	"cmp"
	"strings"
)

// genericLayout is report.md.
func genericLayout(p *post) []string {
	return []string{
		p.heading(p.text(p.subject())),
		p.claim(), p.faults(), p.mainTimeline(), p.rates(), p.reproduce(), p.byHand(),
		p.provenance(), p.versions(), p.settings(), p.notes(), p.related(),
		p.evidence(), p.logs(),
	}
}

// kubeflowLayout follows kubeflow/spark-operator's bug form.
func kubeflowLayout(p *post) []string {
	versions := strings.Join([]string{
		"- Kubernetes Version: " + p.sentence(p.kubernetes()),
		"- Spark Operator Version: " + p.sentence(p.versionOf("operator")),
		"- Apache Spark Version: " + p.sentence(p.versionOf("spark-submit")),
		"- sparkgap: " + p.sentence(p.sparkgap()),
	}, "\n")

	return []string{
		p.title(""),
		p.section("What happened?",
			"- [ ] I have searched the open/closed issues and my issue is not listed.", p.claim(), p.faults()),
		p.section("Reproduction Code", p.reproduce(), p.byHand()),
		p.section("Expected behavior", p.expected()),
		p.section("Actual behavior", p.mainTimeline(), p.rates()),
		p.section("Environment & Versions", versions, p.provenance()),
		p.section("Additional context", p.settings(), p.notes(), p.related(), appendix(p.evidence(), p.logs())),
	}
}

// apacheLayout follows apache/spark-kubernetes-operator's issue 863, since that project has no template.
func apacheLayout(p *post) []string {
	return []string{
		p.title(""),
		p.section("Problem", p.claim()),
		p.section("Reproduction scenario", p.faults(), p.reproduce(), p.byHand(), p.provenance(), p.versions()),
		p.section("Root cause", p.mainTimeline(), p.notes()),
		p.section("Expected behavior", p.expected()),
		p.section("Proposed fix", p.fixes()),
		p.section("Impact", p.rates(), p.settings(), p.related(), appendix(p.evidence(), p.logs())),
	}
}

// jiraLayout is the description of an issue in Spark's JIRA. What cannot be folded away is kept to the scenario.
func jiraLayout(p *post) []string {
	return []string{
		p.labelled("Summary", p.text(p.subject())),
		p.claim(),
		p.section("Steps to reproduce", p.faults(), p.reproduce(), p.byHand()),
		p.section("Expected", p.expected()),
		p.section("Actual", p.mainTimeline(), p.rates()),
		p.section("Environment", p.provenance(), p.versions(), p.settings(), p.notes(), p.related()),
		p.source(),
	}
}

// section is a field of a form. GitHub fills an empty one in the same way.
func (p *post) section(title string, parts ...string) string {
	return paragraphs(p.heading(title), cmp.Or(paragraphs(parts...), "_No response_"))
}

// appendix puts parts of a GitHub post behind one line.
func appendix(parts ...string) string {
	if paragraphs(parts...) == "" {
		return ""
	}
	return paragraphs("<details><summary>Details of the run</summary>", paragraphs(parts...), "</details>")
}

var escapeComment = strings.NewReplacer("<", "&lt;", ">", "&gt;")

// title offers one in a comment, which does not show if it is posted with the body.
func (p *post) title(prefix string) string {
	return "<!-- Title: " + prefix + escapeComment.Replace(p.subject()) + " -->"
}
