package dump

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/spark"
)

var options = diagnose.Options{Now: time.Date(2026, 12, 25, 4, 0, 0, 0, time.UTC), Grace: 2 * time.Minute, MaxWait: diagnose.DefaultMaxWait}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wedged returns a dump of a wedged driver, and its items as JSON: the pod, the root CA, a Service and two events.
func wedged() (string, []string) {
	text := must(os.ReadFile("testdata/missing-configmap.yaml"))
	var list struct{ Items []json.RawMessage }
	if err := yaml.Unmarshal(text, &list); err != nil {
		panic(err)
	}

	var items []string
	for _, item := range list.Items {
		items = append(items, string(item))
	}
	return string(text), items
}

func judge(text string) ([]diagnose.Finding, error) {
	snapshot, err := Read([]string{"-"}, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return diagnose.Diagnose(snapshot, options), nil
}

func toYAML(text string) string { return string(must(yaml.JSONToYAML([]byte(text)))) }

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func indented(margin, text string) string {
	return regexp.MustCompile(`(?m)^`).ReplaceAllString(text, margin)
}

// forms returns one dump in the ways that people save it.
func forms() map[string]string {
	text, items := wedged()
	compact := string(must(yaml.YAMLToJSON([]byte(text))))
	var pretty bytes.Buffer
	must(0, json.Indent(&pretty, []byte(compact), "", "    "))

	var documents, typed, typedYAML []string
	for _, item := range items {
		documents = append(documents, toYAML(item))
		var fields map[string]any
		must(0, json.Unmarshal([]byte(item), &fields))
		kind := fields["kind"]
		delete(fields, "kind")
		delete(fields, "apiVersion")
		list := fmt.Sprintf(`{"apiVersion":"v1","items":[%s],"kind":"%sList"}`, must(json.Marshal(fields)), kind)
		typed, typedYAML = append(typed, list), append(typedYAML, toYAML(list))
	}

	array := "[" + strings.Join(items, ",") + "]"
	newEvents := strings.NewReplacer(`"involvedObject"`, `"regarding"`, `"message"`, `"note"`, `"lastTimestamp"`, `"deprecatedLastTimestamp"`)

	return map[string]string{
		"JSON":                pretty.String(),
		"compact JSON":        compact,
		"JSON lines":          strings.Join(items, "\n"),
		"JSON, run together":  strings.Join(items, ""),
		"JSON array":          array,
		"YAML sequence":       toYAML(array),
		"documents":           "---\n" + strings.Join(documents, "--- # next\n") + "...\n",
		"appended":            strings.Join(documents, ""),
		"twice":               text + text,
		"typed lists":         strings.Join(typed, "\n"),
		"typed YAML lists":    strings.Join(typedYAML, ""),
		"list of lists":       `{"kind":"List","items":[` + strings.Join(typed, ",") + "]}",
		"indented items":      "kind: List\nitems: # all\n\n" + indented("  ", toYAML(array)),
		"flow style":          "---\n" + regexp.MustCompile(`"(\w+)":`).ReplaceAllString(pretty.String(), "$1:"),
		"gzip":                zipped(text),
		"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"quoted, with CRLF":   strings.ReplaceAll(indented("> ", text), "\n", "\r\n"),
		"appended, with BOMs": "\ufeff" + strings.Join(items, "\r\n\ufeff"),
		"PowerShell":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(pretty.String(), "\n", "\r\n"))),
		"prompts":             "[me@host ~]$ kubectl get -o yaml\nWarning: old: very\n" + text + "me@host:~$ \n",
		"prompt after JSON":   "PS C:\\> kubectl get -o json\n" + compact + "$ exit\n",
		"fence":               "Here it is:\n\n```yaml\n" + text + "```\n\n- any idea?\n",
		"indented":            indented("    ", text),
		"quoted":              indented("> ", text),
		"after describe":      "Name:  a\nLabels:\n  a: b: c\n" + text,
		"cluster-info":        compact + "\n==== START logs for a ====\n{\"cut\n==== END logs for a ====\n",
		"unknown kinds":       text + "---\napiVersion: a/v1\nkind: Pod\nspec: 1\n---\nkind: AllowList\nmetadata: 1\n",
		"PyYAML's times":      regexp.MustCompile(`'(\d{4}-\d\d-\d\d)T([\d:.]+)Z'`).ReplaceAllString(text, "$1 $2+00:00"),
		"unquoted True":       strings.NewReplacer("'True'", "True", "'False'", "False", "ready: false", "ready: False").Replace(text),
		"anchors": strings.Replace(strings.ReplaceAll(text, "namespace: default", "<<: *ns"),
			"items:\n", "items:\n- kind: Other\n  metadata: &ns {namespace: default, name: other}\n", 1),
		"events.k8s.io": strings.Join(items[:4], "") + strings.Replace(newEvents.Replace(items[4]), `"v1"`, `"events.k8s.io/v1"`, 1),
	}
}

func TestEveryFormReadsLikeTheCleanOne(t *testing.T) {
	text, _ := wedged()
	want := must(judge(text))
	NewWithT(t).Expect(want).To(ConsistOf(And(HaveField("Reapable", true), HaveField("Evidence", HaveLen(2)))))

	for name, form := range forms() {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(judge(form)).To(Equal(want)) })
	}
}

func TestADirectoryIsOneDump(t *testing.T) {
	g := NewWithT(t)
	_, items := wedged()
	dir := t.TempDir()
	write := func(name, content string) {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	}

	write("pods.txt", toYAML(items[0]))
	write("more/configmaps.json.gz", zipped(items[1]))
	write("screenshot.png", "\x89PNG\x00")
	write("empty.yaml", "")
	write(".git/broken.json", `{"`)

	snapshot := must(Read([]string{dir}, nil))
	g.Expect(diagnose.Diagnose(snapshot, options)).To(ConsistOf(HaveField("Reapable", true)))
	g.Expect(snapshot.Notes).To(ConsistOf(ContainSubstring("passed over: 2")))

	write("broken.json", `{"`)
	g.Expect(must(Read([]string{dir}, nil)).Notes).To(ContainElement(ContainSubstring("broken.json: line 1")))
	g.Expect(Read([]string{filepath.Join(dir, "broken.json")}, nil)).Error().To(MatchError(ContainSubstring("broken.json: line 1")))
}

func TestAbsenceNeedsAWholeList(t *testing.T) {
	_, items := wedged()
	pod, rootCA, failedMount := items[0], items[1], items[4]
	other := strings.Replace(rootCA, diagnose.RootCA, "other", 1)

	for name, test := range map[string]struct {
		text string
		want diagnose.State
	}{
		"the root CA":               {pod + rootCA, diagnose.Wedged},
		"another namespace's":       {pod + failedMount + strings.Replace(rootCA, `"default"`, `"other"`, 1), diagnose.Unknown},
		"only an event":             {pod + failedMount, diagnose.Unknown},
		"a filtered list":           {pod + other, diagnose.Unknown},
		"a filtered list, an event": {pod + other + failedMount, diagnose.Wedged},
		"one page":                  {pod + `{"kind":"List","metadata":{"continue":"x"},"items":[` + rootCA + "]}", diagnose.Unknown},
	} {
		NewWithT(t).Expect(judge(test.text)).To(ConsistOf(HaveField("State", test.want)), name)
	}
}

func TestTheNewerCopyOfAnObjectWins(t *testing.T) {
	_, items := wedged()
	newer := strings.NewReplacer(`"593"`, `"1000"`, `"Pending"`, `"Failed"`).Replace(items[0])
	for _, text := range []string{items[0] + newer, newer + items[0]} {
		NewWithT(t).Expect(judge(text)).To(ConsistOf(HaveField("State", diagnose.Finished)))
	}
}

func TestAnEmptyListIsADump(t *testing.T) {
	NewWithT(t).Expect(judge("apiVersion: v1\nitems: []\nkind: List\n")).To(BeEmpty())
}

func TestTheSizeLimitCoversAllFiles(t *testing.T) {
	text, _ := wedged()
	r := reader{collector: newCollector(), totalBytes: maxBytes - int64(len(text))}
	NewWithT(t).Expect(r.readText(strings.NewReader(text), false)).To(Succeed())
	NewWithT(t).Expect(r.readText(strings.NewReader(text), false)).To(MatchError(errTooLarge))
}

func TestWhatIsKeptCountsAgainstTheLimitOnMemory(t *testing.T) {
	g := NewWithT(t)
	pod := `{"kind":"Pod","metadata":{"labels":{"spark-role":"driver"}},"spec":{"containers":[` + strings.Repeat("{},", 5000) + "{}]}}"
	r := reader{collector: newCollector()}
	r.keptBytes = maxKeptBytes - 1<<20

	g.Expect(r.readText(strings.NewReader(pod), false)).To(MatchError(errTooMuchKept))
}

func TestADialectThatIsAddedToTheTableIsDiagnosed(t *testing.T) {
	known := spark.Dialects
	t.Cleanup(func() { spark.Dialects = known })
	spark.Dialects = append(slices.Clone(known), &spark.Dialect{
		Resource: schema.GroupVersionResource{Group: "toy.example.com", Version: "v1", Resource: "toys"},
		Kind:     "Toy",
		JobLabel: "toy",
		Phases:   map[string]spark.Phase{"Done": spark.PhaseSucceeded},
		Read:     func([]byte) (spark.App, error) { return spark.App{Status: spark.Status{State: "Done"}}, nil },
	})

	findings, err := judge(`
		{"apiVersion": "toy.example.com/v1", "kind": "Toy", "metadata": {"name": "job"}}
		{"kind": "Pod", "metadata": {"name": "d", "labels": {"spark-role": "driver", "toy": "job"}}, "status": {"phase": "Running"}}`)

	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(findings[0]).To(And(HaveField("Kind", "Toy"), HaveField("Cause", diagnose.Cause("ended-while-running"))))
}

func FuzzRead(f *testing.F) {
	for _, form := range forms() {
		f.Add(form)
	}
	f.Add(string(must(os.ReadFile("testdata/kubeflow-failed-while-running.yaml"))))
	f.Add("items:\n- &a {kind: Pod, metadata: {labels: {spark-role: executor}}}\n- <<: *a\nkind: List\n")

	f.Fuzz(func(t *testing.T, text string) {
		findings, err := judge(text)
		if err != nil {
			return
		}
		g := NewWithT(t)
		for _, found := range findings {
			g.Expect(found.Evidence).NotTo(BeEmpty())
			g.Expect(!found.Reapable || found.State == diagnose.Wedged && found.Role == "driver").To(BeTrue(), "%+v", found)
		}

		var out bytes.Buffer
		g.Expect(diagnose.Report{Findings: findings}.WriteTable(&out, diagnose.Everything)).To(Succeed())
		g.Expect(out.String()).NotTo(ContainSubstring("\x1b"))
	})
}

// BenchmarkDiagnose reads and judges a List of wedged drivers, each with its event. Its ns/pod should not grow.
func BenchmarkDiagnose(b *testing.B) {
	_, items := wedged()
	pair := "[" + items[0] + "," + items[4] + "]"
	for _, format := range []struct{ name, head, each, tail string }{
		{"json", `{"apiVersion":"v1","items":[` + items[1], "," + pair[1:len(pair)-1], `],"kind":"List"}`},
		{"yaml", "apiVersion: v1\nitems:\n" + toYAML("["+items[1]+"]"), toYAML(pair), "kind: List\n"},
	} {
		for _, pods := range []int{1_000, 10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", format.name, pods), func(b *testing.B) {
				var text strings.Builder
				text.WriteString(format.head)
				for i := range pods {
					text.WriteString(strings.ReplaceAll(format.each, "pi-crash", fmt.Sprint("job-", i)))
				}
				text.WriteString(format.tail)
				b.SetBytes(int64(text.Len()))

				for b.Loop() {
					if findings := must(judge(text.String())); len(findings) != pods || !findings[pods-1].Reapable {
						b.Fatalf("got %d findings, not %d reapable ones", len(findings), pods)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*pods), "ns/pod")
			})
		}
	}
}
