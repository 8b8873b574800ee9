package report

import (
	"cmp"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// generic is report.md.
func generic(p *post) []string {
	return []string{
		p.heading(p.say(p.Scenario + ": " + p.outcome())), p.claim(), p.reproduce(), p.interrupted(), p.story(), p.rates(),
		p.provenance(), p.versions(), p.settings(), p.caveats(), p.related(), p.evidence(), p.logs(everyActor),
	}
}

// kyuubi follows apache/kyuubi's bug form. Only a person can tick its boxes. The form is long, so the fault is told
// only in the timeline, and the notes are folded.
func kyuubi(p *post) []string {
	server := func(actor string) bool {
		a := p.public.Actors[actor]
		return a.Traits().System.Name == "kyuubi" || strings.Contains(actor, "kyuubi") && a.Command != nil
	}
	engine := func(actor string) bool { return !server(actor) }
	return []string{
		p.title("[Bug] "),
		p.section("Code of Conduct", "- [ ] I agree to follow this project's [Code of Conduct](https://www.apache.org/foundation/policies/conduct)"),
		p.section("Search before asking", "- [ ] I have searched in the [issues](https://github.com/apache/kyuubi/issues?q=is%3Aissue) and found no similar issues."),
		p.section("Describe the bug", p.claim(), p.reproduce(), p.story(), p.rates(), p.provenance()),
		p.section("Affects Version(s)", p.text("Kyuubi: "+p.versionOf("kyuubi")+". Spark: "+p.versionOf("spark-submit")+".")+"\n"+p.versions()),
		p.section("Kyuubi Server Log Output", p.logs(server)),
		p.section("Kyuubi Engine Log Output", p.logs(engine)),
		p.section("Kyuubi Server Configurations", p.commandLines(server)),
		p.section("Kyuubi Engine Configurations", p.sparkConf()),
		p.section("Additional context", p.settings(), p.related(), appendix(p.caveats(), p.evidence())),
		p.section("Are you willing to submit PR?", "- [ ] Yes I am willing to submit a PR!"),
	}
}

// kubeflow follows kubeflow/spark-operator's bug form.
func kubeflow(p *post) []string {
	return []string{
		p.title(""),
		p.section("What happened?", "- [ ] I have searched the open/closed issues and my issue is not listed.", p.claim(), p.interrupted()),
		p.section("Reproduction Code", p.reproduce()),
		p.section("Expected behavior", p.expected()),
		p.section("Actual behavior", p.story(), p.rates()),
		p.section("Environment & Versions", strings.Join([]string{
			"- Kubernetes Version: " + p.say(p.kubernetes()),
			"- Spark Operator Version: " + p.say(p.versionOf("operator")),
			"- Apache Spark Version: " + p.say(p.versionOf("spark-submit")),
			"- sparkgap: " + p.say(p.harness()),
		}, "\n"), p.provenance()),
		p.section("Additional context", p.settings(), p.caveats(), p.related(), appendix(p.evidence(), p.logs(everyActor))),
	}
}

// apache follows apache/spark-kubernetes-operator's issue 863, since that project has no template.
func apache(p *post) []string {
	return []string{
		p.title(""),
		p.section("Problem", p.claim()),
		p.section("Reproduction scenario", p.reproduce(), p.interrupted(), p.provenance(), p.versions()),
		p.section("Root cause", p.story(), p.caveats()),
		p.section("Expected behavior", p.expected()),
		p.section("Proposed fix", p.fixes()),
		p.section("Impact", p.rates(), p.settings(), p.related(), appendix(p.evidence(), p.logs(everyActor))),
	}
}

// ticket is the description of an issue in Spark's JIRA. What cannot be folded away is kept to the scenario.
func ticket(p *post) []string {
	return []string{
		p.claim(),
		p.section("Steps to reproduce", p.reproduce(), p.interrupted()),
		p.section("Expected", p.expected()),
		p.section("Actual", p.story(), p.rates()),
		p.section("Environment", p.provenance(), p.versions(), p.settings(), p.caveats(), p.related()),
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

var inComment = strings.NewReplacer("<", "&lt;", ">", "&gt;")

// title offers one in a comment, which does not show if it is posted with the body.
func (p *post) title(prefix string) string {
	title := strings.TrimSuffix(cmp.Or(p.public.Summary, p.Scenario), ".")
	return "<!-- Title: " + prefix + inComment.Replace(clip(plain.Line(title), 240)) + " -->"
}
