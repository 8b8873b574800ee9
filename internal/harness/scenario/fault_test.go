package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/systems/system"
	"github.com/sparkgap/sparkgap/verify/history"
)

func withFault(fault string) string {
	return strings.Replace(small, "{request: {actor: s, verb: write}, do: kill-before}", fault, 1)
}

func TestAFaultIsOfTheKindWhoseKeyItHas(t *testing.T) {
	g := NewWithT(t)
	for text, want := range map[string]Fault{
		"{kill: s, processOnly: true}":         &KillFault{Kill: "s", ProcessOnly: true},
		`{kill: s, sticky: false, node: ""}`:   &KillFault{Kill: "s"},
		"{node: drain}":                        &NodeFault{Node: "drain"},
		"{delete: {kind: Pod}, request: null}": &DeleteFault{Delete: &Delete{Kind: "Pod"}},
	} {
		s := mustParse(t, withFault(text))
		g.Expect(s.Faults["crash"]).To(Equal(want), text)

		written, err := yaml.Marshal(s)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(mustParse(t, string(written)).Faults).To(Equal(s.Faults), "it survives being written")
	}
}

func TestMistakesInAFault(t *testing.T) {
	for text, want := range map[string]string{
		"{kill: s, node: stop}": "give exactly one of request, node, chaosMesh, kill, patch, delete",
		"{}":                    "give exactly one of",
		"":                      "say what the fault does",
		"{kil: s}":              `did you mean "kill"?`,
		"{kill: s, nth: 2}":     "faults.crash.nth: this key goes with request, and not with kill",
		"{kill: nobody}":        `unknown actor "nobody"`,
	} {
		NewWithT(t).Expect(Parse("s.yaml", []byte(withFault(text)))).Error().To(MatchError(ContainSubstring(want)), text)
	}
}

func TestOnly(t *testing.T) {
	model := system.Traits{StandIn: true, Version: "0.8.0"}
	for _, test := range []struct {
		only    Only
		program system.Traits
		skip    string
	}{
		{Only{Clusters: []string{"kind"}}, model, "only with --cluster kind"},
		{Only{Real: []string{"spark"}}, model, "needs the real program, from --spark"},
		{Only{Real: []string{"spark"}}, system.Traits{}, ""},
		{Only{Versions: map[string][]string{"spark": {"0.8"}}}, model, ""},
		{Only{Versions: map[string][]string{"spark": {"1.1"}}}, system.Traits{Version: "1.10.3"}, "and not to 1.10.3"},
		{Only{Versions: map[string][]string{"spark": {"1.1"}}}, system.Traits{}, ""},
	} {
		want := ContainSubstring(test.skip)
		if test.skip == "" {
			want = BeEmpty()
		}
		NewWithT(t).Expect(test.only.Excludes("local", func(string) system.Traits { return test.program })).To(want)
	}
}

func TestAFileIsReadWhenItIsAppliedAndHeldToTheSameRules(t *testing.T) {
	g := NewWithT(t)
	s := mustParse(t, strings.Replace(small, "await: {fired: crash}", "applyFile: objects.yaml", 1))
	s.Path = filepath.Join(t.TempDir(), "s.yaml")
	read := func(text string) ([]Manifest, error) {
		g.Expect(os.WriteFile(s.Resolve("objects.yaml"), []byte(text), 0o600)).To(Succeed())
		return s.Manifests(s.Steps[2])
	}
	g.Expect(s.Manifests(s.Steps[2])).Error().To(MatchError(ContainSubstring("starts at the scenario file's directory")))

	const application = "{apiVersion: spark.apache.org/v1, kind: SparkApplication, metadata: {name: pi}}\n"
	g.Expect(read("---\n" + application + "---\n" + application)).To(HaveLen(2))
	g.Expect(s.Groups()).To(Equal([]string{"spark.apache.org"}))

	g.Expect(read("apiVersion: v1\nkind: Event\nmetadata: {name: e}")).Error().To(MatchError(ContainSubstring("may not write events")))
	g.Expect(read("# nothing")).Error().To(MatchError(ContainSubstring("holds no object")))
}

func TestANodesHeartbeatsDoNotBreakQuiet(t *testing.T) {
	quietAfter := func(kind string) bool {
		h := &history.History{Entries: []history.Entry{{At: 2 * time.Second, Object: &history.Object{Kind: kind}}}}
		return Condition{Quiet: Duration(3 * time.Second)}.Track().Reached(h, 0, 4*time.Second)
	}
	NewWithT(t).Expect(quietAfter("Node")).To(BeTrue())
	NewWithT(t).Expect(quietAfter("Pod")).To(BeFalse())
}

func TestAFaultNamesAWriteByItsChange(t *testing.T) {
	g := NewWithT(t)
	withChanges := func(changes string) string {
		return strings.Replace(small, "verb: write", "verb: write, changes: "+changes, 1)
	}
	words := func(changes string) string {
		return mustParse(t, withChanges(changes)).Faults["crash"].(*RequestFault).Request.String()
	}

	g.Expect(words("{}")).To(Equal("write by s that changes something"))
	g.Expect(words(`{field: status.attempts, from: "", to: 1}`)).To(Equal("write by s that takes status.attempts from nothing to 1"))
	g.Expect(Parse("s.yaml", []byte(withChanges("{to: RUNNING}")))).Error().
		To(MatchError(And(ContainSubstring("s.yaml:9"), ContainSubstring("from and to need a field"))))
}
