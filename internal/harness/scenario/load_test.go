package scenario

import (
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/gomega"
)

const small = `formatVersion: 1
name: small
slo: 5s
x-done: &done {kind: Pod, cel: self.status.phase == 'Succeeded'}
actors:
  s: &submit {builtin: submit}
  t: {<<: *submit, args: [--conf, 1.10]}
faults:
  crash: {request: {actor: s, verb: write}, do: kill-before}
steps:
  - inject: crash
  - start: s
  - await: {fired: crash}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {when: 2026-01-01, ns: "{{namespace}}"}}
    with: crash
arms:
  zeta: {use: [s], end: *done}
  fault: {use: [s, crash], violates: [no-pod-wedged]}
  control: {use: [s], end: [*done]}
`

func mustParse(t *testing.T, text string) *Scenario {
	t.Helper()
	s, err := Parse("s.yaml", []byte(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func TestParse(t *testing.T) {
	g := NewWithT(t)
	s := mustParse(t, small)
	g.Expect(s.ArmNames()).To(Equal([]string{"zeta", "fault", "control"}))
	g.Expect(s.Actors["t"]).To(Equal(Actor{Builtin: "submit", Args: []string{"--conf", "1.10"}}))
	g.Expect(s.Arms["zeta"].End).To(Equal(s.Arms["control"].End))
	g.Expect(string(Values{Namespace: `a"b`}.ExpandManifest(s.Steps[3].Apply))).To(ContainSubstring(`"data":{"ns":"a\"b","when":"2026-01-01"}`))

	steps := func(arm string) (numbers []int) {
		for number := range s.StepsOf(arm) {
			numbers = append(numbers, number)
		}
		return numbers
	}
	g.Expect(steps("control")).To(Equal([]int{2}))
	g.Expect(steps("fault")).To(Equal([]int{1, 2, 3, 4}))
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	crlf := strings.ReplaceAll(small, "\n", "\r\n")
	wide := ""
	for _, unit := range utf16.Encode([]rune("\ufeff" + crlf)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for _, text := range []string{crlf, "\ufeff" + small, wide, "---\n" + small + "---\n", "# a comment\n" + small} {
		NewWithT(t).Expect(mustParse(t, text).Steps).To(Equal(mustParse(t, small).Steps))
	}
}

func TestMistakesComeAllAtOnceWithTheirLines(t *testing.T) {
	text := strings.NewReplacer("slo: 5s", "slo: 5", "do: kill-before", "do: kill-befor", "- start: s", "- sttart: s",
		"no-pod-wedged", "no-pod-wedge", `"{{namespace}}"`, "{{namespace}}", "{builtin: submit}", "{builtin: submit, files: {../x: y}}").Replace(small)
	_, err := Parse("s.yaml", []byte(text))
	for _, want := range []string{
		"s.yaml:3: slo: a duration needs its unit: write 5s",
		"s.yaml:6: actors.s.files.../x: a file's name must stay inside",
		`s.yaml:9: faults.crash: unknown action "kill-befor": did you mean "kill-before"?`,
		`s.yaml:12: steps.2.sttart: unknown key "sttart": did you mean "start"?`,
		"s.yaml:14: steps.4.apply.data.ns: put a placeholder in quotes",
		`s.yaml:18: arms.fault.violates.1: unknown invariant "no-pod-wedge": did you mean "no-pod-wedged"?`,
	} {
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestRefusals(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(small, from, to, 1) }
	for text, want := range map[string]string{
		"":                          "the file is empty",
		"apiVersion: v1\nkind: Pod": "not a sparkgap scenario",
		small + "---\n" + small:     "a second document",
		small + "slo: 1s\n":         "given twice",
		edit("formatVersion: 1", "formatVersion: 3\nnovelty: 1"):      "upgrade sparkgap",
		edit("name: small", "name: ../small"):                         "lower-case letters",
		edit("kind: ConfigMap", "kind: Event"):                        "may not write events",
		edit("self.status.phase", "status.phase"):                     "The object is called self",
		edit("{{namespace}}", "{{namespce}}"):                         `did you mean "namespace"`,
		edit("  - inject: crash\n", ""):                               "no step of this arm starts or injects crash",
		edit("use: [s, crash]", "use: [crash]"):                       "acts on s",
		edit("data: {when: 2026-01-01,", "data: &loop {when: *loop,"): "anchors expand",
	} {
		_, err := Parse("s.yaml", []byte(text))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestASyntaxErrorNamesItsLikelyCause(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(small, from, to, 1) }
	for want, text := range map[string]string{
		"Line 1 is a Markdown fence":     "```yaml\n" + small + "```\n",
		"Line 6 starts with a tab":       edit("  s: ", "\ts: "),
		"Line 2 has a no-break space":    edit("name: ", "name:\u00a0"),
		"Line 14 has a bare placeholder": edit(`"{{namespace}}"`, "{{namespace}}-driver"),
	} {
		NewWithT(t).Expect(Parse("s.yaml", []byte(text))).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestRefusesWhatCouldNeverMeanWhatItSays(t *testing.T) {
	await := func(condition string) string { return strings.Replace(small, "{fired: crash}", condition, 1) }
	step := func(step string) string { return strings.Replace(small, "await: {fired: crash}", step, 1) }
	for want, text := range map[string]string{
		"expect.done: this is required":          small + "expect:\n  done:\n",
		"only.clusters: this is required":        small + "only: {because: reasons}\n",
		"violates.1: ignore switches":            small + "ignore: [no-pod-wedged]\n",
		"recovers.1: no placeholder":             small + `recovers: ["{{namespace}}-driver"]`,
		"await.count: a count cannot be":         await("{kind: Pod, count: -1}"),
		"await.name: only {{namespace}}":         await(`{kind: Node, name: "{{node}}", count: 0}`),
		"await.request.name: no placeholder":     await(`{request: {name: "{{namespace}}"}}`),
		`await.log: unknown placeholder "nodes"`: await(`{actor: s, log: "{{nodes}}"}`),
		"delete.kind: write the kind as":         step("delete: {kind: pod}"),
		"patch.name: only {{namespace}}":         step(`patch: {kind: Pod, name: "{{ namespace }}", merge: {}}`),
		"crash.request.name: no placeholder":     strings.Replace(small, "verb: write", `name: "{{node}}"`, 1),
		`chaosMesh: unknown placeholder "nod"`: strings.Replace(small, "faults:",
			`faults:`+"\n"+`  mesh: {chaosMesh: {kind: PodChaos, spec: {action: pod-kill, mode: all, selector: {nodes: ["{{nod}}"]}}}}`, 1),
	} {
		t.Run(want, func(t *testing.T) {
			NewWithT(t).Expect(Parse("s.yaml", []byte(text))).Error().To(MatchError(ContainSubstring(want)))
		})
	}
	mustParse(t, await(`{kind: ClusterRole, name: "{{namespace}}-*"}`))
}

func TestARealJobHasOneDriverInEachArm(t *testing.T) {
	const text = `{formatVersion: 1, name: s, slo: 1s, actors: {d: {builtin: driver}, j: {builtin: job}},
		faults: {k: {kill: d/executor}}, steps: [{start: d}, {start: j}, {inject: k}], arms: {a: {use: [d, j, k]}}}`
	g := NewWithT(t)
	g.Expect(mustParse(t, text).Options("a").RealJobs).To(BeTrue())
	g.Expect(mustParse(t, small).Options("fault").RealJobs).To(BeFalse())

	for want, change := range map[string][2]string{
		"a real job needs the actor": {"[d, j, k]", "[j]"},
		"it takes no other key":      {"builtin: driver", "builtin: driver, args: [x]"},
		"one such actor stands for":  {"builtin: job", "builtin: driver"},
		`unknown actor "j/executor"`: {"d/executor", "j/executor"},
	} {
		_, err := Parse("s.yaml", []byte(strings.Replace(text, change[0], change[1], 1)))
		g.Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestAnArgumentThatLooksLikeNullKeepsItsText(t *testing.T) {
	s := mustParse(t, strings.Replace(small, "[--conf, 1.10]", "[null, ~]", 1))
	NewWithT(t).Expect(s.Actors["t"].Args).To(Equal([]string{"null", "~"}))
}

func TestTheCatalogueIsValid(t *testing.T) {
	g := NewWithT(t)
	all, err := LoadAll(Names())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(all).NotTo(BeEmpty())
	for i, s := range all {
		g.Expect(s.Name).To(Equal(Names()[i]))
		g.Expect(s.Summary).NotTo(BeEmpty(), s.Name)
		explained := len(s.Upstream) > 0 || s.Notes != ""
		g.Expect(explained).To(BeTrue(), "%s needs its upstream report or, where none is known, notes", s.Name)
		g.Expect(s.Arms).To(HaveKey(ControlArm), s.Name)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(small))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := Parse("s.yaml", data); err == nil && len(s.ArmNames()) == 0 {
			t.Fatal("accepted a scenario without arms")
		}
	})
}
