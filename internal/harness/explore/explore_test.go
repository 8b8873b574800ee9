package explore

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
	"github.com/sparkgap/sparkgap/verify/history"
)

func record(entries ...history.Entry) *history.History {
	for i := range entries {
		entries[i].At = time.Duration(i) * time.Millisecond
	}
	return &history.History{Header: history.Header{Namespace: "arm-ns"}, Entries: entries}
}

func wrote(verb, resource, name string) history.Entry {
	r := history.Request{Actor: commandActor, Verb: verb, Resource: resource, Namespace: "arm-ns", Name: name, Code: 200}
	return history.Entry{Request: &r}
}

func object(kind, name, body string) history.Entry {
	resource := strings.ToLower(kind) + "s"
	o := history.Object{Kind: kind, Resource: resource, Name: name, UID: kind + name, Body: json.RawMessage(body)}
	return history.Entry{Object: &o}
}

func exited(how string) history.Entry {
	return history.Entry{Process: &history.Process{Actor: commandActor, State: history.Exited, Exit: how}}
}

func subjectOf(t *testing.T, in Input) *Subject {
	t.Helper()
	s, err := newSubject(in)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func learnt(t *testing.T, clean ...*history.History) *model {
	t.Helper()
	s := subjectOf(t, Input{Command: []string{"true"}})
	m := learn(s, clean, []string{"status.attempts"})
	m.setTimes(0, 0)
	return m
}

func TestOnlyStableWritesAreKeptWithGeneratedNamesAsWildcards(t *testing.T) {
	g := NewWithT(t)
	run := func(id string, more ...history.Entry) *history.History {
		return record(append([]history.Entry{
			wrote("create", "pods", "job-"+id+"-main"), wrote("update", "leases", "lock"), wrote("create", "events", id),
			wrote("update", "jobs", "arm-ns-job"), wrote("update", "jobs", "arm-ns-job"), wrote("create", "secrets", "at-1766640000"),
		}, more...)...)
	}

	m := learnt(t, run("x7k2p", wrote("update", "jobs", "arm-ns-job")), run("b9zzq"))
	g.Expect(fmt.Sprint(m.writes)).To(Equal("[create pods job-*-main update jobs *-job update jobs *-job #2 create secrets at-*]"))
	g.Expect(m.unstable).To(Equal([]string{"update jobs *-job #3"}))
}

func TestAControllerLooksBeforeItWritesAndKeepsRunning(t *testing.T) {
	g := NewWithT(t)
	look, write := wrote("watch", "pods", ""), wrote("create", "pods", "p")

	g.Expect(profileOf(commandActor, record(look, write)).controller).To(BeTrue())
	g.Expect(profileOf(commandActor, record(write, look)).controller).To(BeFalse())
	g.Expect(profileOf(commandActor, record(look, write, exited("exit status 0"))).controller).To(BeFalse())
}

func TestQuietIsTwiceTheLongestPauseAfterLoading(t *testing.T) {
	h := record(
		history.Entry{Process: &history.Process{Actor: commandActor, State: history.Started}},
		wrote("create", "pods", "p"),
		wrote("update", "leases", "l"),
		wrote("create", "secrets", "s"),
		history.Entry{Step: &history.Step{Number: 1}},
	)
	for i, seconds := range []time.Duration{0, 20, 22, 23, 40} {
		h.Entries[i].At = seconds * time.Second
	}

	NewWithT(t).Expect(learnt(t, h, h).quiet).To(Equal(6 * time.Second))
}

const order = `{
	"metadata": {"labels": {"a.b/c": "it's \"x\"\n", "in": "é"}},
	"spec": {"ratio": 0.5, "none": null, "list": [1, [true]]},
	"status": {"phase": "Done", "attempts": 1, "at": "2026-01-01T00:00:00Z",
		"conditions": [{"type": "A", "status": "True"}, {"type": "B", "status": "False"}]}}`

func holds(c scenario.Condition, h *history.History) bool {
	return c.Track().Reached(h, h.Length(), h.Length())
}

// Every difference must come with a condition that tells the two ends apart, or its scenario would not replay.
func TestDifferencesAndTheirConditionsAgree(t *testing.T) {
	receipt := object("Secret", "r", `{"metadata": {}}`)
	clean := record(object("Order", "o", order), receipt)
	end := learnt(t, clean, clean).end
	changed := func(pairs ...string) *history.History {
		return record(object("Order", "o", strings.NewReplacer(pairs...).Replace(order)), receipt)
	}

	const a, b = `"A", "status": "True"`, `"B", "status": "False"`
	harmless := changed(`"attempts": 1`, `"attempts": 2`, "2026", "2027", a, b, b, a)

	for message, h := range map[string]*history.History{
		"":                               harmless,
		"status.phase is 'Failed'":       changed("Done", "Failed"),
		"status.phase is absent":         changed(`"phase": "Done",`, ""),
		"conditions[A].status is 'No'":   changed(`"True"`, `"No"`),
		"metadata.labels.a.b/c is":       changed("it's", "its"),
		"metadata.labels is of size 3":   changed(`"in"`, `"busy": "yes", "in"`),
		"metadata.finalizers is of size": changed(`"labels"`, `"finalizers": ["f"], "labels"`),
		"spec.list[1][0] is false":       changed("true", "false"),
		"Secret r is missing":            record(object("Order", "o", order)),
		"Secret other is left":           record(object("Order", "o", order), receipt, object("Secret", "other", `{"metadata": {}}`)),
		"Role new is left":               record(object("Order", "o", order), receipt, object("Role", "new", `{"metadata": {}}`)),
	} {
		g, found := NewWithT(t), end.compare(h)
		if message == "" {
			g.Expect(found).To(BeEmpty())
			for _, c := range end.conditions() {
				g.Expect(holds(c, h)).To(BeTrue(), c.String())
			}
			continue
		}

		g.Expect(found).To(HaveLen(1), message)
		g.Expect(found[0].message).To(ContainSubstring(message))
		g.Expect(holds(found[0].condition, clean)).To(BeTrue(), message)
		g.Expect(holds(found[0].condition, h)).To(BeFalse(), message)
	}
}

func TestAControllerThatSaysItFailedAndLeavesNothingPasses(t *testing.T) {
	state := func(phase string) history.Entry { return object("Order", "o", `{"status": {"phase": "`+phase+`"}}`) }
	create, secret := wrote("create", "secrets", "a"), object("Secret", "a", `{"metadata": {}}`)
	clean := record(
		wrote("watch", "orders", ""),
		state("Pending"),
		create, secret,
		wrote("create", "secrets", "b"), object("Secret", "b", `{"metadata": {}}`),
		state("Done"),
	)

	m := learnt(t, clean, clean)
	verdict := func(entries ...history.Entry) verify.Verdict {
		return m.requestPlans(Error500)[0].judge(record(entries...), verify.Result{Verdict: verify.Pass}).Verdict
	}

	g := NewWithT(t)
	g.Expect(verdict(state("Failed"))).To(Equal(verify.Pass))
	g.Expect(verdict(create, secret, state("Failed"))).To(Equal(verify.Violated), "it leaked")
	g.Expect(verdict(state("Pending"))).To(Equal(verify.Violated), "it is stuck")
	g.Expect(verdict(state("Done"))).To(Equal(verify.Violated), "it lied")
}

func TestShardsSplitThePlansWhoseNamesAreUniqueAndValid(t *testing.T) {
	g, long := NewWithT(t), strings.Repeat("n", 70)
	h := record(
		wrote("create", "pods", long+"a"), wrote("create", "pods", long+"b"),
		wrote("create", "pods", "a.b"), wrote("create", "pods", "a-b"),
	)
	m := learnt(t, h, h)

	names := map[string]int{}
	for _, p := range planAll([]*model{m}, m.subject.defaultFaults()) {
		_, err := p.scenario(p.firstScript())
		g.Expect(err).NotTo(HaveOccurred())

		for i := 1; i <= 3; i++ {
			shard, err := ParseShard(fmt.Sprint(i, "/3"))
			g.Expect(err).NotTo(HaveOccurred())
			if shard.has(p.name) {
				names[p.name]++
			}
		}
	}

	g.Expect(names).To(And(HaveLen(4*7), HaveEach(1)))
}

func TestParseFaults(t *testing.T) {
	NewWithT(t).Expect(ParseFaults([]string{"drop-reply", "crash", "crash-after", "error-409"})).
		To(Equal([]Fault{CrashBefore, CrashAfter, Error409, LostReply}))
}

func TestAScenarioGivesItsSubjectsAndWorkloadOnly(t *testing.T) {
	g := NewWithT(t)
	from, err := scenario.Load("lost-status-write")
	g.Expect(err).NotTo(HaveOccurred())
	s := subjectOf(t, Input{Scenario: from})
	g.Expect(s.actorNames()).To(Equal([]string{"operator"}))
	g.Expect(s.base.Faults).To(BeEmpty())

	// A crash after the workload's last action has its restart there, before the wait for the end.
	finish := slices.IndexFunc(s.workload(time.Second), func(step scenario.Step) bool { return step.Finish != "" })
	m := &model{subject: s, quiet: time.Second, slo: time.Second, profiles: map[string]profile{"operator": {controller: true}}}
	steps := m.requestPlan(CrashBefore, write{Match: apiproxy.Match{Actor: "operator"}, step: finish + 1}).allSteps()
	g.Expect(fmt.Sprint(steps)).To(MatchRegexp(
		`finish \* await the firing of the-fault await 1s of quiet start operator await a SparkApplication with .*COMPLETED`))
}

func TestEveryScenarioOfTheCatalogueIsASubjectOrSaysWhyNot(t *testing.T) {
	g := NewWithT(t)
	for _, name := range scenario.Names() {
		from, err := scenario.Load(name)
		g.Expect(err).NotTo(HaveOccurred())
		if _, err := newSubject(Input{Scenario: from}); err != nil {
			g.Expect(err).To(MatchError(ContainSubstring("starts no program")), name)
		}
	}
}

func TestArgumentsSurviveTheScenarioFile(t *testing.T) {
	argv := []string{
		"true", "", " a ", "no", "1.10", "null", "~", "a: b", "#", "*", "[x, y]",
		"two\nlines\n", "\ttab\nx", "\x1b[31m", "\x7f\u0085", "é😀", "<&>", "{{namespace}}",
	}

	for _, command := range [][]string{argv, argv[:8], {"true", "a\nb", "c,d"}} {
		s, err := subjectOf(t, Input{Command: command}).clean("c", time.Second, time.Second)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(s.Actors[commandActor].Command).To(Equal(command))
	}
}

func TestExitCode(t *testing.T) {
	code := func(findings int, verdicts ...verify.Verdict) int {
		r := Result{Findings: make([]Finding, findings)}
		for _, v := range verdicts {
			r.Plans = append(r.Plans, Plan{Verdict: v})
		}
		return r.ExitCode()
	}

	g := NewWithT(t)
	g.Expect(code(0)).To(Equal(exit.OK))
	g.Expect(code(0, verify.Pass, Partial, Skipped)).To(Equal(exit.OK))
	g.Expect(code(0, Skipped)).To(Equal(exit.Inconclusive))
	g.Expect(code(0, verify.Pass, verify.Inconclusive)).To(Equal(exit.Inconclusive))
	g.Expect(code(1, verify.Inconclusive)).To(Equal(exit.Unexpected))
}

func TestNothingInTheDirectoryIsLost(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.Mkdir(filepath.Join(dir, findingsDir), 0o755)).To(Succeed())
	g.Expect(Create(dir, "true")).Error().To(MatchError(ContainSubstring("is not from an exploration")))

	g.Expect(os.WriteFile(filepath.Join(dir, ResultFile), []byte("first"), 0o644)).To(Succeed())
	for range 2 {
		g.Expect(Create(dir, "true")).Error().NotTo(HaveOccurred())
	}

	g.Expect(os.ReadFile(filepath.Join(dir, "earlier.1", ResultFile))).To(BeEquivalentTo("first"))
	g.Expect(filepath.Join(dir, "earlier.1", findingsDir)).To(BeADirectory())
	g.Expect(filepath.Join(dir, "earlier.2", ResultFile)).To(BeARegularFile())
}

func TestAScenarioKeepsItsNamespaceItsJobLabelAndItsFiles(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		g.Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
		return path
	}

	crd := write("crd.yaml", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: toys.example.com}}")
	toy := write("toy.yaml", "{apiVersion: example.com/v1, kind: Toy, metadata: {name: toy}}")
	from, err := scenario.Load(write("work.yaml", `
formatVersion: 1
name: work
slo: 5s
namespace: spark
jobLabel: run
steps: [{applyFile: crd.yaml}, {applyFile: toy.yaml}]
arms: {control: {}}`))
	g.Expect(err).NotTo(HaveOccurred())

	base := subjectOf(t, Input{Scenario: from, Command: []string{"true"}}).Scenario()
	g.Expect(base).To(And(HaveField("Namespace", "spark"), HaveField("JobLabel", "run")))
	g.Expect(base.Steps).To(Equal([]scenario.Step{{ApplyFile: crd}, {Start: commandActor}, {ApplyFile: toy}}))
}
