//go:build linux

package apache

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// jarOf returns a jar with the headers of classes for Java 21, and nothing that could run.
func jarOf(g Gomega, classes ...string) []byte {
	files := map[string]string{"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\r\nImplementation-Version: 1.0.0\r\n\r\n"}
	for _, class := range classes {
		files[strings.ReplaceAll(class, ".", "/")+".class"] = "\xCA\xFE\xBA\xBE\x00\x00\x00\x41"
	}

	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for name, text := range files {
		file, err := archive.Create(name)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(file.Write([]byte(text))).Error().NotTo(HaveOccurred())
	}
	g.Expect(archive.Close()).To(Succeed())
	return content.Bytes()
}

func crdsOf(resources ...string) []byte {
	var text []byte
	for _, resource := range resources {
		text = fmt.Appendf(text, "---\nkind: CustomResourceDefinition\nmetadata: {name: %s.spark.apache.org}\n", resource)
	}
	return text
}

func tempFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	NewWithT(t).Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	NewWithT(t).Expect(os.WriteFile(path, content, 0o700)).To(Succeed())
	return path
}

// installJava makes this test's Java a script that knows only its version.
func installJava(t *testing.T, version string) {
	script := tempFile(t, "bin/java", []byte("#!/bin/sh\necho 'openjdk version \""+version+"\"'\n"))
	t.Setenv("JAVA_HOME", filepath.Dir(filepath.Dir(script)))
}

func ownBuild(t *testing.T) *choice {
	return &choice{
		jar:  tempFile(t, "operator.jar", jarOf(NewWithT(t), mainClass, sdkClass)),
		crds: tempFile(t, "crds.yaml", crdsOf("sparkapplications", "sparkclusters")),
	}
}

func TestCheckNamesEachMistake(t *testing.T) {
	g, good := NewWithT(t), ownBuild(t)
	g.Expect(good.Check()).To(Succeed())
	g.Expect((&choice{}).Check()).To(Succeed())

	for cause, c := range map[string]choice{
		"go together":                    {jar: good.jar},
		"not both":                       {version: "1.0.0", jar: good.jar, crds: good.crds},
		"0.8.0":                          {version: "0.8"},
		"is for the real operator":       {conf: []string{"spark.logConf=true"}},
		"the full name of a property":    {version: "1.0.0", conf: []string{"reconciler.intervalSeconds=5"}},
		"no such file":                   {jar: "absent.jar", crds: good.crds},
		"cannot be read as a jar":        {jar: good.crds, crds: good.crds},
		"is not the Apache operator":     {jar: tempFile(t, "other.jar", jarOf(g, sdkClass)), crds: good.crds},
		"lacks the operator's libraries": {jar: tempFile(t, "thin.jar", jarOf(g, mainClass)), crds: good.crds},
		"has no CRD sparkclusters":       {jar: good.jar, crds: tempFile(t, "one.yaml", crdsOf("sparkapplications"))},
	} {
		g.Expect(c.Check()).To(MatchError(ContainSubstring(cause)))
	}
}

func TestAJavaOlderThanTheJarIsRefused(t *testing.T) {
	installJava(t, "17.0.2")

	_, err := ownBuild(t).Fetch(t.Context(), &fetch.Cache{Dir: t.TempDir()})

	NewWithT(t).Expect(err).To(MatchError(And(
		ContainSubstring("the Apache operator 1.0.0 needs Java 21"), ContainSubstring("is Java 17"))))
}

func TestTheRealOperatorIsConfinedAndItsReportHasEachSetting(t *testing.T) {
	installJava(t, "21")
	g, c := NewWithT(t), ownBuild(t)
	c.conf = []string{"spark.logConf=true"}
	program, err := c.Fetch(t.Context(), &fetch.Cache{Dir: t.TempDir()})
	g.Expect(err).NotTo(HaveOccurred())

	args := []string{"--reconcile-interval=3s", "--conf", "spark.logConf=false", "--conf", "spark.other=a=b"}
	launch, err := program.Launch(system.Actor{Namespace: "etl", Args: args})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(launch.Confined).To(BeTrue())

	var passed []string
	for _, arg := range launch.Command {
		if strings.HasPrefix(arg, "-Dspark.") {
			passed = append(passed, strings.TrimPrefix(arg, "-D"))
		}
	}
	g.Expect(passed).To(ConsistOf(
		"spark.kubernetes.operator.watchedNamespaces=etl",
		"spark.kubernetes.operator.reconciler.rateLimiter.maxLoopForPeriod=1000",
		"spark.kubernetes.operator.reconciler.intervalSeconds=3",
		"spark.logConf=true",
		"spark.other=a=b",
	))

	part := program.Part("apache-model", args)
	g.Expect(part).To(And(HaveField("StandIn", false), HaveField("Version", "1.0.0"), HaveField("SHA256", HaveLen(64))))
	for _, setting := range passed {
		g.Expect(part.Note).To(ContainSubstring(strings.Replace(setting, "=etl", "={{namespace}}", 1)))
	}
}

func TestTheCorrectedOperatorStaysAModelAndBadArgumentsAreNamed(t *testing.T) {
	g, program := NewWithT(t), &operator{}

	fixed := []string{"--fixed"}
	g.Expect(program.Part("apache-model", fixed)).To(HaveField("StandIn", true))
	g.Expect(program.Launch(system.Actor{Args: fixed})).To(HaveField("Command", ContainElements("model", "--fixed")))

	for arg, cause := range map[string]string{
		"--reconcile-interval=100ms": "a whole number of seconds",
		"--conf=verbose":             "is not KEY=VALUE",
		"--fxed":                     "unknown flag",
		"fixed":                      "takes only flags",
	} {
		g.Expect(program.Launch(system.Actor{Args: []string{arg}})).Error().To(MatchError(ContainSubstring(cause)))
	}
}
