package rundir

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/verify"
)

// storedRun was recorded before results had the field repeat.
const storedRun = "../../report/bundle/testdata/v1/crash-after-pod"

// fixture is a copy of the stored run, for a test to damage.
type fixture struct {
	*WithT
	dir string
}

func newFixture(t *testing.T) fixture {
	f := fixture{NewWithT(t), filepath.Join(t.TempDir(), "crash-after-pod")}
	f.Expect(os.CopyFS(f.dir, os.DirFS(storedRun))).To(Succeed())
	return f
}

func (f fixture) read(name string) string {
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	f.Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func (f fixture) write(name, content string) {
	file := filepath.Join(f.dir, name)
	f.Expect(os.MkdirAll(filepath.Dir(file), 0o755)).To(Succeed())
	f.Expect(os.WriteFile(file, []byte(content), 0o644)).To(Succeed())
}

func (f fixture) replace(name, old, with string) {
	content := f.read(name)
	f.Expect(content).To(ContainSubstring(old))
	f.write(name, strings.Replace(content, old, with, 1))
}

func (f fixture) editResult(edit func(*Result)) {
	r, err := Open(f.dir)
	f.Expect(err).NotTo(HaveOccurred())
	edit(&r.Result)
	f.Expect(r.Save()).To(Succeed())
}

// rejudge reads the run as one in a directory that was given to --out.
func (f fixture) rejudge(slo time.Duration) Result {
	runs, err := OpenAll(filepath.Dir(f.dir))
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(runs).To(HaveLen(1))
	f.Expect(runs[0].Rejudge(slo)).To(Succeed())
	return runs[0].Result
}

func TestARunThatIsNotWholeOrNotItsOwnIsInconclusive(t *testing.T) {
	const control = "control/1/history.jsonl"

	for cause, damage := range map[string]func(fixture){
		"interrupted after 1 of 20 runs": func(f fixture) {
			f.editResult(func(r *Result) { r.Repeat = 20 })
		},
		"interrupted after 1 of 7 runs": func(f fixture) {
			f.replace(ResultFile, `"run",`, `"run", "--repeat=7",`)
		},
		"result.json is missing": func(f fixture) {
			f.Expect(os.Remove(filepath.Join(f.dir, ResultFile))).To(Succeed())
		},
		"does not list the arm fault": func(f fixture) {
			f.editResult(func(r *Result) { r.Arms = []Arm{r.Arms[0], r.Arms[2]} })
		},
		"scenario.yaml of other": func(f fixture) {
			f.replace(ScenarioFile, "name: crash-after-pod", "name: other")
		},
		`another arm, "remedy"`: func(f fixture) { f.write(control, f.read("remedy/1/history.jsonl")) },
		`another scenario, "x"`: func(f fixture) { f.replace(control, `"scenario":"crash-after-pod"`, `"scenario":"x"`) },
		"run 2 is a copy":       func(f fixture) { f.write("control/2/history.jsonl", f.read(control)) },
		"another time, 2025":    func(f fixture) { f.replace(control, `"start":"2026`, `"start":"2025`) },
		"another time, 2027":    func(f fixture) { f.replace(control, `"start":"2026`, `"start":"2027`) },
		"the history is empty":  func(f fixture) { f.write("control/2/history.jsonl", "") },
	} {
		t.Run(cause, func(t *testing.T) {
			f := newFixture(t)
			f.Expect(ExitCode(f.rejudge(0))).To(Equal(exit.OK))

			damage(f)

			result := f.rejudge(0)
			f.Expect(ExitCode(result)).To(Equal(exit.Inconclusive))
			f.Expect(result.OK).To(BeFalse())
			f.Expect(result.Arms[0].Verdict).To(Equal(verify.Inconclusive))
			f.Expect(result.Arms[0].Reason).To(ContainSubstring(cause))
		})
	}
}

func TestASurpriseOutweighsAnInterruption(t *testing.T) {
	f := newFixture(t)
	f.editResult(func(r *Result) { r.Repeat = 20 })

	result := f.rejudge(100 * time.Millisecond)

	f.Expect(ExitCode(result)).To(Equal(exit.Unexpected))
	f.Expect(result.Arms[2].Reason).To(Equal("expected no violation, got no-pod-wedged"))
}

func TestCreateRecordsWhatWasAskedForAndKeepsAnEarlierRun(t *testing.T) {
	f := newFixture(t)
	earlier, err := Open(f.dir)
	f.Expect(err).NotTo(HaveOccurred())

	_, err = Create(filepath.Dir(f.dir), earlier.Scenario, Result{Repeat: 20})
	f.Expect(err).NotTo(HaveOccurred())

	result := f.rejudge(0)
	f.Expect(result.Repeat).To(Equal(20))
	f.Expect(result.Arms).To(HaveEach(HaveField("Reason", "the run did not finish")))
	f.Expect(filepath.Join(f.dir+".1", "fault", "1", HistoryFile)).To(BeARegularFile())
}

func TestABadResultIsRefused(t *testing.T) {
	for cause, damage := range map[string]func(fixture){
		"the limit is 8 MiB": func(f fixture) {
			f.Expect(os.Truncate(filepath.Join(f.dir, ResultFile), 3<<30)).To(Succeed())
		},
		`arm "control" twice`:  func(f fixture) { f.replace(ResultFile, `"name": "fault"`, `"name": "control"`) },
		`no arm "other"`:       func(f fixture) { f.replace(ResultFile, `"name": "fault"`, `"name": "other"`) },
		"truncated or damaged": func(f fixture) { f.write(ResultFile, "{") },
		"not written by":       func(f fixture) { f.write(ResultFile, "{}") },
	} {
		f := newFixture(t)
		damage(f)

		_, err := Open(f.dir)
		f.Expect(err).To(MatchError(ContainSubstring(cause)))
	}
}

func TestAnOutputDirectoryHasOneRunAtATime(t *testing.T) {
	g := NewWithT(t)
	out := filepath.Join(t.TempDir(), "new", "out")
	release, err := Claim(out)
	g.Expect(err).NotTo(HaveOccurred())

	_, err = Claim(out)
	g.Expect(err).To(MatchError(ContainSubstring("another sparkgap is writing to " + out)))

	release()
	release, err = Claim(out)
	g.Expect(err).NotTo(HaveOccurred())
	release()
	g.Expect(os.ReadDir(out)).To(BeEmpty())
}

func TestRunsInTheSameSecondGetDirectoriesOfTheirOwn(t *testing.T) {
	g := NewWithT(t)
	parent, now := t.TempDir(), time.Now()

	dirs, errs := make([]string, 8), make([]error, 8)
	var all sync.WaitGroup
	for i := range dirs {
		all.Go(func() { dirs[i], errs[i] = NewOut(parent, now) })
	}
	all.Wait()

	g.Expect(errs).To(HaveEach(Succeed()))
	g.Expect(dirs).To(HaveEach(BeADirectory()))
	g.Expect(os.ReadDir(parent)).To(HaveLen(len(dirs)))
}
