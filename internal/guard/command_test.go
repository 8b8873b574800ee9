package guard_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/guard"
)

func execute(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	code = exit.Main(guard.Command("sparkgap-guard"), args, strings.NewReader(stdin), &out, &errs)
	return code, out.String(), errs.String()
}

func TestBadUsage(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	config, empty := filepath.Join(dir, "config"), filepath.Join(dir, "empty")
	g.Expect(os.WriteFile(empty, nil, 0o600)).To(Succeed())
	g.Expect(os.WriteFile(config, []byte(`{"current-context": "prod",
		"contexts": [{"name": "prod", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}]}`), 0o600)).To(Succeed())
	t.Setenv("KUBECONFIG", config)
	for args, message := range map[string]string{
		"--apply":                           "name the cluster with --context or --kubeconfig",
		"--context prd":                     `did you mean "prod"?`,
		"--kubeconfig " + empty:             "no cluster is configured",
		"--kubeconfig " + dir + "/absent":   "no such file",
		"--audit " + dir + "/absent/audit":  "name a file in a directory that exists",
		"--enable reeper":                   `did you mean "reaper"?`,
		"--enable=":                         "names no remedy",
		"--action remove":                   "valid: delete, annotate, fail",
		"--also-reap orphaned":              `did you mean "orphaned-executor"?`,
		"--grace 0s":                        "--grace must be positive",
		"--rate NaN":                        "--rate must be a positive number",
		"--pod etl":                         "--pod needs --once",
		"--once --pod=":                     "--pod is empty",
		"--once --pod pod/etl":              "give the bare name",
		"-n etl,":                           "is not the name of a namespace",
		"-n etl,ml --once --pod etl":        "--pod needs one namespace",
		"--max-actions-per-hour -1":         "give 0 for no ceiling",
		"-A -n etl":                         "contradict",
		"--repair-failed":                   "needs --enable adopter",
		"--metrics-address 8080":            "write host:port",
		"summary " + dir + "/absent":        "no such file",
		"summary -o yaml " + dir + "/empty": "valid: text, json",
	} {
		code, _, stderr := execute("", strings.Fields(args)...)
		g.Expect(code).To(Equal(exit.Usage), args)
		g.Expect(stderr).To(ContainSubstring(message), args)
	}
}

func TestSummaryReadsAuditsAsPeopleSaveThem(t *testing.T) {
	g := NewWithT(t)
	line := func(minute int, step, name string) string {
		const format = `{"formatVersion":1,"time":"2026-01-01T00:%02d:00Z","due":"2026-01-01T00:00:00Z",` +
			`"remedy":"reaper","step":%q,"action":"delete","cause":"missing-configmap",` +
			`"kind":"Pod","namespace":"etl","name":"%s","uid":"%[3]s"}` + "\n"
		return fmt.Sprintf(format, minute, step, name)
	}
	audit := line(0, "would-act", "a") + line(1, "would-act", "a") +
		line(3, "recovered", `b\u001b[2J`) +
		line(5, "cleared", "c") + line(4, "intent", "c") +
		`{"level":"INFO","msg":"Starting"}` + "\n" +
		line(6, "intent", "d")[:40]

	_, want, _ := execute(audit, "summary", "-")
	g.Expect(want).To(And(
		MatchRegexp(`delete +3 +1 +1 +1 +0 +1\n`),
		MatchRegexp(`3m0s +Pod etl/b\\x1b\[2J`),
		ContainSubstring("not audit records: 2")))

	var zipped, wide bytes.Buffer
	w := gzip.NewWriter(&zipped)
	g.Expect(w.Write([]byte(audit))).To(Equal(len(audit)))
	g.Expect(w.Close()).To(Succeed())
	g.Expect(binary.Write(&wide, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+audit)))).To(Succeed())
	for name, saved := range map[string]string{
		"gzip":                  zipped.String(),
		"UTF-16":                wide.String(),
		"BOM and CRLF":          "\ufeff" + strings.ReplaceAll(audit, "\n", "\r\n"),
		"kubectl logs --prefix": strings.ReplaceAll(audit, "\n", "\n[pod/guard/guard] "),
	} {
		_, got, _ := execute(saved, "summary", "-")
		g.Expect(got).To(Equal(want), name)
	}

	_, crashed, _ := execute("\x00\x00\x00\x00"+audit, "summary", "-")
	g.Expect(crashed).To(Equal(want), "zero bytes, as a crash leaves them")

	code, _, stderr := execute(strings.Replace(audit, `"formatVersion":1`, `"formatVersion":2`, 1), "summary", "-")
	g.Expect(code).To(Equal(exit.Usage))
	g.Expect(stderr).To(ContainSubstring("line 1 has format version 2"))
}
