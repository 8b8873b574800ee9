package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/rundir"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/verify"
)

// These were written by sparkgap in format version 1. They are never written again: users have such files.
const (
	storedRun      = "testdata/v1/crash-after-pod"
	storedBundle   = "testdata/v1/crash-after-pod.tar.gz"
	storedScenario = storedRun + "/scenario.yaml"
)

func expectTheStoredVerdicts(g *WithT, run *rundir.Run) {
	g.Expect(run.Rejudge(0)).To(Succeed())
	g.Expect(run.Result.OK).To(BeTrue())
	g.Expect(run.Result.Environment.Kubernetes).NotTo(BeEmpty())
	g.Expect(run.Result.Arms).To(HaveExactElements(
		HaveField("Verdict", verify.Pass),
		HaveField("Violations", ConsistOf(HaveField("Message", ContainSubstring("was never created")))),
		HaveField("Notes", ConsistOf(ContainSubstring("cleared")))))
}

func TestFormatVersionOneStillOpens(t *testing.T) {
	g := NewWithT(t)
	run, err := rundir.Open(storedRun)
	g.Expect(err).NotTo(HaveOccurred())
	expectTheStoredVerdicts(g, run)

	run, remove, err := Open(storedBundle)
	g.Expect(err).NotTo(HaveOccurred())
	expectTheStoredVerdicts(g, run)
	g.Expect(RunsPrograms(run.Scenario)).To(BeEmpty())
	g.Expect(remove()).To(Succeed())
	g.Expect(run.Dir).NotTo(BeADirectory())

	s, err := scenario.Load(storedScenario)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(s.ArmNames()).To(Equal([]string{"control", "fault", "remedy"}))

	g.Expect([]bool{Is(storedBundle), Is(storedRun), Is(storedScenario), Is("absent")}).To(Equal([]bool{true, false, false, false}))
}

func TestWriteRoundTripsAndReplacesOnlyABundle(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	run, err := rundir.Open(storedRun)
	g.Expect(err).NotTo(HaveOccurred())
	file, notes := filepath.Join(dir, "run.tar.gz"), filepath.Join(dir, "notes.txt")
	g.Expect(Write(file, run)).To(Succeed())
	g.Expect(Write(file, run)).To(Succeed())

	packed, remove, err := Open(file)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(remove()).To(Succeed()) }()
	expectTheStoredVerdicts(g, packed)
	g.Expect(packed.Scenario.Source).To(Equal(run.Scenario.Source))
	g.Expect(filepath.Join(packed.TrialDir("remedy", 1), "reaper.log")).To(BeARegularFile())

	g.Expect(os.WriteFile(notes, []byte("mine"), 0o644)).To(Succeed())
	g.Expect(Write(notes, run)).To(MatchError(ContainSubstring("exists and is not a bundle")))
	g.Expect(os.ReadFile(notes)).To(BeEquivalentTo("mine"))
	g.Expect(os.ReadDir(dir)).To(HaveLen(2))
}

type entry struct {
	tar.Header
	content string
}

func file(name, content string) entry {
	return entry{tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}, content}
}

func storedEntries(g *WithT, prefix string) (entries []entry) {
	g.Expect(fs.WalkDir(os.DirFS(storedRun), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(storedRun, name))
		entries = append(entries, file(prefix+name, string(data)))
		return err
	})).To(Succeed())
	return entries
}

func zip(g *WithT, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	g.Expect(w.Write(data)).To(Equal(len(data)))
	g.Expect(w.Close()).To(Succeed())
	return out.Bytes()
}

func archive(g *WithT, entries ...entry) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		g.Expect(w.WriteHeader(&e.Header)).To(Succeed())
		g.Expect(w.Write([]byte(e.content))).To(Equal(len(e.content)))
	}
	g.Expect(w.Close()).To(Succeed())
	return zip(g, out.Bytes())
}

func TestAnArchiveThatUnpacksTooLargeIsRefused(t *testing.T) {
	g, large := NewWithT(t), strings.Repeat("0", 600<<10)
	_, err := read(bytes.NewReader(archive(g, file("a.log", large), file("b.log", large))), t.TempDir(), 1<<20)
	g.Expect(err).To(MatchError(ContainSubstring("more than 1 MiB")))
}

func TestARunPackedByHandOpensWithOnlyItsOwnFiles(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	entries := append(storedEntries(g, "./"), file("./bin/spark-submit", "#!/bin/sh"), file("./fault/1/._submitter.log", "x"),
		entry{Header: tar.Header{Name: "./", Typeflag: tar.TypeDir}})

	run, err := read(bytes.NewReader(archive(g, entries...)), dir, maxBytes)
	g.Expect(err).NotTo(HaveOccurred())
	expectTheStoredVerdicts(g, run)

	g.Expect(filepath.Join(dir, "bin")).NotTo(BeAnExistingFile())
	g.Expect(filepath.Join(dir, "fault/1/._submitter.log")).NotTo(BeAnExistingFile())
	g.Expect(os.Stat(filepath.Join(dir, "fault/1/submitter.log"))).To(HaveField("Mode()", fs.FileMode(0o600)))
}
