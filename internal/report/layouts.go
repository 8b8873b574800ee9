package report

import (
	"cmp"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// genericLayout is report.md.
func genericLayout(p *post) []string {
	return []string{
		p.heading(p.sentence(p.headline())),
		p.claim(), p.reproduce(), p.faults(), p.mainTimeline(), p.rates(),
		p.provenance(), p.versions(), p.settings(), p.notes(), p.related(),
		p.evidence(), p.logs(everyActor),
	}
}

// kyuubiLayout follows apache/kyuubi's bug form. Only a person can tick its boxes. The form is long, so the fault is
// told only in the timeline, and the notes are folded.
func kyuubiLayout(p *post) []string {
	isServer := func(name string) bool {
		actor := p.public.Actors[name]
		if actor.Command != nil {
			return strings.Contains(name, "kyuubi")
		}
		return actor.Traits().System.Name == "kyuubi"
	}
	isEngine := func(name string) bool { return !isServer(name) }
	programs := p.text("Kyuubi: " + p.versionOf("kyuubi") + ". Spark: " + p.versionOf("spark-submit") + ".")

	return []string{
		p.title("[Bug] "),
		p.section("Code of Conduct",
			"- [ ] I agree to follow this project's [Code of Conduct](https://www.apache.org/foundation/policies/conduct)"),
		p.section("Search before asking",
			"- [ ] I have searched in the [issues](https://github.com/apache/kyuubi/issues?q=is%3Aissue) "+
				"and found no similar issues."),
		p.section("Describe the bug", p.claim(), p.reproduce(), p.mainTimeline(), p.rates(), p.provenance()),
		p.section("Affects Version(s)", programs+"\n"+p.versions()),
		p.section("Kyuubi Server Log Output", p.logs(isServer)),
		p.section("Kyuubi Engine Log Output", p.logs(isEngine)),
		p.section("Kyuubi Server Configurations", p.commandLines(isServer)),
		p.section("Kyuubi Engine Configurations", p.sparkConf()),
		p.section("Additional context", p.settings(), p.related(), appendix(p.notes(), p.evidence())),
		p.section("Are you willing to submit PR?", "- [ ] Yes I am willing to submit a PR!"),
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
		p.section("Reproduction Code", p.reproduce()),
		p.section("Expected behavior", p.expected()),
		p.section("Actual behavior", p.mainTimeline(), p.rates()),
		p.section("Environment & Versions", versions, p.provenance()),
		p.section("Additional context", p.settings(), p.notes(), p.related(), appendix(p.evidence(), p.logs(everyActor))),
	}
}

// apacheLayout follows apache/spark-kubernetes-operator's issue 863, since that project has no template.
func apacheLayout(p *post) []string {
	return []string{
		p.title(""),
		p.section("Problem", p.claim()),
		p.section("Reproduction scenario", p.reproduce(), p.faults(), p.provenance(), p.versions()),
		p.section("Root cause", p.mainTimeline(), p.notes()),
		p.section("Expected behavior", p.expected()),
		p.section("Proposed fix", p.fixes()),
		p.section("Impact", p.rates(), p.settings(), p.related(), appendix(p.evidence(), p.logs(everyActor))),
	}
}

// jiraLayout is the description of an issue in Spark's JIRA. What cannot be folded away is kept to the scenario.
func jiraLayout(p *post) []string {
	return []string{
		p.claim(),
		p.section("Steps to reproduce", p.reproduce(), p.faults()),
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
	const titleLimit = 240

	title := strings.TrimSuffix(cmp.Or(p.public.Summary, p.Scenario), ".")
	return "<!-- Title: " + prefix + escapeComment.Replace(clip(plain.Line(title), titleLimit)) + " -->"
}
