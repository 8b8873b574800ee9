package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/diagnose"
)

// files maps names to contents.
type files map[string]string

func (f files) tar() string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	must(0, w.WriteHeader(&tar.Header{Name: "latest.yaml", Typeflag: tar.TypeSymlink, Linkname: "elsewhere.yaml"}))

	for _, name := range slices.Sorted(maps.Keys(f)) {
		must(0, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(f[name]))}))
		must(io.WriteString(w, f[name]))
	}
	must(0, w.Close())
	return out.String()
}

func (f files) zip() string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)

	for _, name := range slices.Sorted(maps.Keys(f)) {
		must(io.WriteString(must(w.Create(name)), f[name]))
	}
	must(0, w.Close())
	return out.String()
}

// gathered returns a wedged driver among what else a must-gather holds.
func gathered() files {
	_, items := wedged()
	return files{
		"./gather/namespaces/default/core/pods.yaml":          toYAML(items[0]),
		"./gather/namespaces/default/core/configmaps.json.gz": zipped(items[1]),
		"./gather/namespaces/default/core/._pods.yaml":        "\x00\x05\x16\x07",
		"./gather/namespaces/default/pods/a/current.log":      "26/12/25 INFO started\n",
		"./gather/chart/deployment.yaml":                      "apiVersion: apps/v1\nkind: Deployment\nspec: {{ .Values }\n",
	}
}

func TestABundleIsReadAsItComes(t *testing.T) {
	for name, archive := range map[string]string{
		"tar":           gathered().tar(),
		"tar.gz":        zipped(gathered().tar()),
		"zip":           gathered().zip(),
		"tar.gz in zip": files{"case/gather.tar.gz": zipped(gathered().tar())}.zip(),
		"zip in tar":    files{"case/gather.zip": gathered().zip()}.tar(),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			path := filepath.Join(t.TempDir(), "bundle")
			g.Expect(os.WriteFile(path, []byte(archive), 0o600)).To(Succeed())

			for _, path := range []string{path, "-"} {
				snapshot, err := Read([]string{path}, strings.NewReader(archive))
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(diagnose.Diagnose(snapshot, options)).To(ConsistOf(HaveField("Reapable", true)))
				g.Expect(snapshot.Notes).To(ConsistOf(ContainSubstring("passed over: 1"), ContainSubstring("deployment.yaml: line")))
			}
		})
	}
}

func TestWhatAnUnreadableFileHeldIsNotMissing(t *testing.T) {
	for name, content := range (files{
		"gather/configmaps/default.json": `{"items": [{"metadata"`,
		"gather/more.json":               `{"kind": "ConfigMapList", "items": [`,
	}) {
		g, bundle := NewWithT(t), gathered()
		bundle[name] = content

		snapshot := must(Read([]string{"-"}, strings.NewReader(bundle.zip())))
		g.Expect(snapshot.Incomplete).To(BeTrue(), name)
		g.Expect(diagnose.Diagnose(snapshot, options)).To(ConsistOf(HaveField("State", diagnose.Unknown)), name)
	}
}

func TestABadArchiveNamesItsCause(t *testing.T) {
	var huge bytes.Buffer
	must(0, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "huge.log", Size: maxBytes + 1}))

	packed := zipped(gathered().tar())
	for name, test := range map[string]struct{ archive, want string }{
		"cut tar":    {gathered().tar()[:1700], "cut short"},
		"cut tar.gz": {packed[:len(packed)-4], "cut short"},
		"cut zip":    {gathered().zip()[:900], "cut short"},
		"no dump":    {files{"a.log": "text"}.zip(), "no Kubernetes object"},
		"too deep":   {files{"a.zip": files{"b.zip": gathered().zip()}.zip()}.zip(), "limit of 2"},
		"too large":  {huge.String(), "limit of 4 GiB"},
	} {
		NewWithT(t).Expect(judge(test.archive)).Error().To(MatchError(ContainSubstring(test.want)), name)
	}

	r := reader{collector: newCollector(), files: maxFiles - 1}
	NewWithT(t).Expect(r.read("", strings.NewReader(gathered().zip()), false)).To(MatchError(errTooManyFiles))
}

func TestADumpThatLostItsFirstLinesIsRefused(t *testing.T) {
	text, _ := wedged()

	// The first line says nothing that is needed.
	for name, whole := range map[string]string{"YAML": text, "JSON": forms()["JSON"]} {
		lines := strings.SplitAfter(strings.TrimSpace(whole), "\n")
		for lost := 2; lost < len(lines); lost += 1 + lost/40 {
			NewWithT(t).Expect(judge(strings.Join(lines[lost:], ""))).Error().To(HaveOccurred(), "%s less %d lines", name, lost)
		}
	}

	documents := forms()["documents"]
	for _, start := range []string{"spec:\n", "status:\n", "  phase: Pending"} {
		rest := documents[strings.Index(documents, "\n"+start)+1:]
		NewWithT(t).Expect(judge(rest)).Error().To(MatchError(errLostStart), start)
	}
}

func TestADriversSettingsAndItsQueueAreRead(t *testing.T) {
	g := NewWithT(t)
	snapshot := must(Read([]string{"-"}, strings.NewReader(`
		{"kind": "ConfigMap", "metadata": {"name": "spark-drv-0-conf-map"},
		 "data": {"spark.properties": "#comment\nspark.executor.instances=3\nspark.master=k8s\\://a\n"}}
		{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": {"name": "sparkapplication-a-1f2e3"},
		 "status": {"conditions": [{"reason": "Pending", "message": "insufficient unused quota"}]}}
		{"apiVersion": "spark.apache.org/v1", "kind": "SparkApplication", "metadata": {"name": "a"}, "spec": {"suspend": true}}`)))

	g.Expect(snapshot.Allocations).To(ConsistOf(HaveField("Least", 3)))
	g.Expect(diagnose.Diagnose(snapshot, options)).To(ContainElement(HaveField("Evidence", ContainElement(HaveSuffix("unused quota")))))
}
