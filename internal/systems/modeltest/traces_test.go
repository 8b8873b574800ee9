//go:build !unit

package modeltest_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/systems/trace"
	"github.com/sparkgap/sparkgap/internal/testenv"
	"github.com/sparkgap/sparkgap/verify/history"
)

var (
	from   = flag.String("from", "", "take the traces from the scenarios in this --out `directory`, and run none")
	record = flag.String("record", "", "with -from, rewrite testdata/traces as the traces of this real `program`")
)

// recording is what a real program did in a scenario of the catalogue. Its file has the scenario's name.
type recording struct {
	Program string `json:"program"`
	// Ignore has regular expressions for trace.Without, and Because says why each is needed.
	Ignore  []string `json:"ignore,omitempty"`
	Because string   `json:"because,omitempty"`
	// Arms are those that the model is held to. To add one, name it with an empty trace, and record again.
	Arms map[string]trace.Trace `json:"arms"`
}

func TestTheModelsDoWhatTheRealProgramsDid(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	g.Expect(*record == "" || *from != "").To(BeTrue(), "-record needs -from")

	files, err := filepath.Glob("testdata/traces/*.yaml")
	g.Expect(err).NotTo(HaveOccurred())

	out := *from
	if out == "" {
		out = runScenarios(t, files)
	} else {
		files = slices.DeleteFunc(files, func(file string) bool {
			_, err := os.Stat(filepath.Join(out, scenarioOf(file)))
			return err != nil
		})
	}
	g.Expect(files).NotTo(BeEmpty())

	for _, file := range files {
		t.Run(scenarioOf(file), func(t *testing.T) {
			g := NewWithT(t)
			recorded := readRecording(g, file)
			actual := tracesOf(g, filepath.Join(out, scenarioOf(file)), recorded)

			if *record != "" {
				recorded.Program, recorded.Arms = *record, actual
				writeRecording(g, file, recorded)
				return
			}
			for arm, want := range recorded.Arms {
				g.Expect(actual[arm]).To(BeComparableTo(want), "the arm %s differs from %s", arm, recorded.Program)
			}
		})
	}
}

func scenarioOf(file string) string { return strings.TrimSuffix(filepath.Base(file), ".yaml") }

// runScenarios runs them on the models, and returns the directory of the run. Their verdicts are another test's job.
func runScenarios(t *testing.T, files []string) string {
	out := filepath.Join(t.TempDir(), "out")
	args := []string{"run", "--out", out}
	for _, file := range files {
		args = append(args, scenarioOf(file))
	}

	output, err := exec.CommandContext(t.Context(), testenv.Binary(t), args...).CombinedOutput()
	t.Logf("%s(%v)", output, err)
	return out
}

// tracesOf distils the arms that are in the recording from a saved run of its scenario.
func tracesOf(g Gomega, dir string, recorded recording) map[string]trace.Trace {
	var ignored []*regexp.Regexp
	for _, pattern := range recorded.Ignore {
		ignored = append(ignored, regexp.MustCompile(pattern))
	}

	traces := map[string]trace.Trace{}
	for arm := range recorded.Arms {
		h := readHistory(g, filepath.Join(dir, arm, "1", "history.jsonl"))
		g.Expect(h.End()).To(HaveField("Broken", BeEmpty()), "the arm %s must have run to its end", arm)

		whole, err := trace.Of(h)
		g.Expect(err).NotTo(HaveOccurred())
		traces[arm] = whole.Without(ignored...)
	}
	return traces
}

func readHistory(g Gomega, path string) *history.History {
	file, err := os.Open(path)
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()

	h, err := history.Read(file)
	g.Expect(err).NotTo(HaveOccurred())
	return h
}

func readRecording(g Gomega, file string) (recorded recording) {
	text, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.UnmarshalStrict(text, &recorded)).To(Succeed())
	g.Expect(recorded.Arms).NotTo(BeEmpty())
	return recorded
}

func writeRecording(g Gomega, file string, recorded recording) {
	text, err := yaml.Marshal(recorded)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(file, text, 0o644)).To(Succeed())
}
