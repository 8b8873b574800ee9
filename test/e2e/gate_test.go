package e2e_test

import (
	"encoding/xml"
	"io/fs"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A pull-request gate", long, func() {
	It("fails on the Apache model's defect and passes once that is corrected, with valid JUnit", func() {
		t := GinkgoT()
		junit := filepath.Join(t.TempDir(), "junit.xml")
		corrected := variant(t, "disk-pressure-before-start", "corrected", "  operator: {builtin: apache-model}", "  operator: {builtin: apache-model, args: [--fixed]}")
		o := run(t, "disk-pressure-before-start", corrected, "--expect", "fixed", "--junit", junit, "--slo", "10s",
			variant(t, "crash-after-pod", "unaffected", "builtin: submit\n    args: [", "builtin: fakesubmit\n    args: [--order, configmap-first, "))
		Expect(o).To(exitWith(1))
		Expect(o.saved(t, "disk-pressure-before-start").Result.Arms).To(ConsistOf(And(HaveField("OK", false), violating("status-is-true"))))
		Expect(o.saved(t, "corrected").Result.OK).To(BeTrue(), o.Output)
		Expect(o.saved(t, "unaffected").Result.OK).To(BeTrue(), o.Output)

		var report struct {
			Suites []struct {
				Name     string `xml:"name,attr"`
				Failures int    `xml:"failures,attr"`
			} `xml:"testsuite"`
		}
		data, err := os.ReadFile(junit)
		Expect(err).NotTo(HaveOccurred())
		Expect(xml.Unmarshal(data, &report)).To(Succeed())
		Expect(report.Suites).To(ContainElements(
			And(HaveField("Name", "disk-pressure-before-start"), HaveField("Failures", 1)), And(HaveField("Name", "corrected"), HaveField("Failures", 0))))
	})

	It("says so when a known bug no longer reproduces, and replays that run from its bundle", func() {
		t := GinkgoT()
		o := run(t, "--arm", "fault", variant(t, "configmap-write-lost", "fixed", "builtin: submit\n    args: [", "builtin: fakesubmit\n    args: [--read-back, ",
			"    end: {kind: Event, cel: self.reason == 'FailedMount'}", "    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}"))
		Expect(o).To(exitWith(1, "no longer reproduces", "--expect fixed"))

		bundle := filepath.Join(t.TempDir(), "run.tar.gz")
		Expect(sparkgap(t, "report", filepath.Join(o.out, "fixed"), "--bundle", bundle)).To(exitWith(0))
		Expect(run(t, bundle, "--allow-exec")).To(exitWith(1, "no longer reproduces"))
	})
})

// crashesAfterTheFault is a scenario whose subject keeps running until its ConfigMap goes.
const crashesAfterTheFault = `
formatVersion: 1
name: crashes
slo: 5s
actors:
  server:
    command: [sh, -c, "kubectl wait --for=delete --timeout=1h configmap/settings; echo panic in the server; exit 2"]
    ready: {verb: watch, resource: configmaps}
faults:
  edit: {patch: {kind: ConfigMap, name: settings, merge: {data: {mode: changed}}}}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
  - start: server
  - inject: edit
  - {delete: {kind: ConfigMap, name: settings}, with: edit}
  - {await: {exited: server}, with: edit}
arms:
  control: {use: [server]}
  fault: {use: [server, edit]}
`

var _ = Describe("sparkgap gate", func() {
	// wedging never reaches its end. With this timeout, it ends only because its verdict is certain.
	wedging := func(name string) string {
		return variant(GinkgoT(), "crash-after-pod", name, "slo: 5s\n", "slo: 5s\ntimeout: 2h\n")
	}

	It("tells what is fixed, still open and newly broken, and takes a crash for a failure", func() {
		t := GinkgoT()
		out := t.TempDir()
		baseline := write(t, `{"formatVersion": 1, "system": "spark", "scenarios": {
			"mended": {"fault": ["end-state", "no-pod-wedged"]},
			"open": {"fault": ["end-state", "no-pod-wedged"]},
			"regressed": {}}}`)
		mended := variant(t, "crash-after-pod", "mended",
			"builtin: submit\n    args: [", "builtin: fakesubmit\n    args: [--order, configmap-first, ")

		o := sparkgap(t, "gate", "spark", mended, wedging("open"), wedging("regressed"), write(t, crashesAfterTheFault),
			"--baseline", baseline, "--out", out, "--junit", filepath.Join(out, "junit.xml"))

		Expect(o).To(exitWith(1, "2 newly broken, 1 fixed, 1 still open", "Newly broken:\n  regressed\n", "Fixed:\n  mended\n",
			"Still open:\n  open\n", "subject-failed", "--expect=fixed --arm=control,fault"))
		Expect(os.ReadFile(filepath.Join(out, "junit.xml"))).To(ContainSubstring(`tests="4" failures="2" errors="0" skipped="1"`))
		Expect(os.ReadFile(filepath.Join(out, "gate.md"))).To(And(
			ContainSubstring("| mended | **fixed** | under the fault: end-state, no-pod-wedged | passes |"),
			ContainSubstring("| crashes | **newly broken** | passes | under the fault: subject-failed |")))
		Expect(sparkgap(t, "verify", out)).To(exitWith(1, "panic in the server"))
	})

	It("accepts open bugs in a first baseline, but not one that must be fixed", func() {
		t := GinkgoT()
		baseline := filepath.Join(t.TempDir(), "races.json")

		o := sparkgap(t, "gate", "spark", wedging("accepted"), wedging("due"), "--must-fix", "due",
			"--write-baseline", baseline, "--out", t.TempDir())

		Expect(o).To(exitWith(1, "0 newly broken", "Still open:\n  accepted\n", "Still open, and must be fixed:\n  due\n"))
		Expect(os.ReadFile(baseline)).To(MatchJSON(`{"formatVersion": 1, "system": "spark", "scenarios": {
			"accepted": {"fault": ["end-state", "no-pod-wedged"]}, "due": {"fault": ["end-state", "no-pod-wedged"]}}}`))
	})
})

var _ = Describe("The operator under --operator-rbac", func() {
	It("has only the rights in the file, and no secret reaches the run directory", func() {
		t := GinkgoT()
		rbac := write(t, `
kind: ClusterRole
rules:
  - {apiGroups: [sparkoperator.k8s.io], resources: ["*"], verbs: ["*"]}
  - {apiGroups: [""], resources: [pods, configmaps, services, persistentvolumeclaims], verbs: [get, list, watch]}
`)
		o := run(t, "--operator-rbac", rbac, "--operator-arg=--controller-threads=1", "--arm", "control", variant(t, "stale-driver-cache", "weak",
			"  - inject: stall\n", "  - inject: stall\n  - apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: planted}}\n",
			"  - await: {kind: Pod, cel: self.status.phase == 'Running'}\n", "",
			"state == 'COMPLETED'", "errorMessage.contains('cannot create resource')"))
		Expect(o).To(exitWith(0))
		files := os.DirFS(filepath.Join(o.out, "weak", "control", "1"))
		Expect(fs.ReadFile(files, "history.jsonl")).To(And(
			ContainSubstring(`"kind":"Secret"`), ContainSubstring("--controller-threads=1"),
			Not(ContainSubstring("planted")), Not(ContainSubstring("cGxhbnRlZA")), Not(ContainSubstring("Bearer"))))
	})
})
