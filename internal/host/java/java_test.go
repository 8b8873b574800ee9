package java

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
)

// fakeHome returns a JAVA_HOME whose java is a shell script.
func fakeHome(t *testing.T, script string) string {
	g := NewWithT(t)
	home, err := filepath.EvalSymlinks(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(os.Mkdir(filepath.Join(home, "bin"), 0o700)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(home, "bin", "java"), []byte("#!/bin/sh\n"+script), 0o700)).To(Succeed())
	return home
}

func TestFindPrefersJavaHomeAndNamesTheCure(t *testing.T) {
	g := NewWithT(t)
	old := fakeHome(t, `echo 'java version "1.8.0_402"' >&2`)
	recent := fakeHome(t, `echo 'Picked up JAVA_TOOL_OPTIONS: -Xmx1g' >&2; echo 'openjdk version "21" 2023-09-19' >&2`)
	t.Setenv("PATH", filepath.Join(old, "bin"))

	t.Setenv("JAVA_HOME", recent)
	g.Expect(Find(t.Context(), "Spark", 21)).To(And(HaveField("Major", 21), HaveField("Home()", recent)))

	for home, want := range map[string]string{
		"":                    "Spark needs Java 17, and .* is Java 8: install Java 17 or newer",
		t.TempDir():           "JAVA_HOME .* has no bin/java: install",
		fakeHome(t, "exit 1"): "-version failed",
	} {
		t.Setenv("JAVA_HOME", home)
		g.Expect(Find(t.Context(), "Spark", 17)).Error().To(MatchError(MatchRegexp(want)))
	}
}

// recordClasses leaves the list that a JVM with these options would have left an hour ago.
func recordClasses(g *WithT, options []string, classes int) {
	pattern, records := strings.CutPrefix(options[len(options)-1], "-XX:DumpLoadedClassList=")
	g.Expect(records).To(BeTrue(), "%v", options)

	path := strings.Replace(pattern, "%p", "pid1", 1)
	g.Expect(os.WriteFile(path, []byte(strings.Repeat("a/Class\n", classes)+"a/Cla"), 0o600)).To(Succeed())
	g.Expect(os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))).To(Succeed())
}

func TestQuickStartRecordsClassesAndThenSharesThem(t *testing.T) {
	g, cache := NewWithT(t), &fetch.Cache{Dir: t.TempDir()}
	// This java's archive is a copy of the list.
	runtime := Runtime{Path: filepath.Join(fakeHome(t, `cp "${3#*=}" "${4#*=}"`), "bin", "java")}
	jar := filepath.Join(t.TempDir(), "program.jar")
	g.Expect(os.WriteFile(jar, nil, 0o600)).To(Succeed())
	options := func() []string {
		options, err := runtime.QuickStart(t.Context(), cache, filepath.Dir(jar)+"/*")
		g.Expect(err).NotTo(HaveOccurred())
		return options
	}

	recordClasses(g, options(), minClasses-1)
	recordClasses(g, options(), minClasses)
	sharing := options()
	archive := strings.TrimPrefix(sharing[len(sharing)-1], "-XX:SharedArchiveFile=")
	g.Expect(os.ReadFile(archive)).To(BeEquivalentTo(strings.Repeat("a/Class\n", minClasses)))

	g.Expect(os.WriteFile(jar, []byte("rebuilt"), 0o600)).To(Succeed())
	g.Expect(options()).To(ContainElement(HavePrefix("-XX:DumpLoadedClassList=")))
}

func TestAJavaThatCannotShareClassesStillStarts(t *testing.T) {
	g, cache := NewWithT(t), &fetch.Cache{Dir: t.TempDir()}
	runtime := Runtime{Path: filepath.Join(fakeHome(t, "exit 1"), "bin", "java")}
	options, err := runtime.QuickStart(t.Context(), cache)
	g.Expect(err).NotTo(HaveOccurred())

	recordClasses(g, options, minClasses)

	g.Expect(runtime.QuickStart(t.Context(), cache)).To(Equal(options[:len(options)-1]))
}
