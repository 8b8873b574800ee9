package e2e_test

import (
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

var _ = DescribeTable("Bad usage exits with 2 before anything is fetched, started or written", func(args, want string) {
	dir := GinkgoT().TempDir()
	cmd := exec.Command(testenv.Binary(GinkgoT()), strings.Fields(args)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), fetch.EnvCache+"="+dir, "TMPDIR="+dir)
	o := finish(GinkgoT(), cmd)
	Expect(o).To(exitWith(2, want))
	Expect(o.Output).NotTo(ContainSubstring("starting"))
	Expect(os.ReadDir(dir)).To(BeEmpty())
},
	EntryDescription("%[1]s"),
	Entry(nil, "run crash-after-pood", `did you mean "crash-after-pod"?`),
	Entry(nil, "run", "sparkgap list"),
	Entry(nil, "run absent.yaml", "no such file"),
	Entry(nil, "run crash-after-pod crash-after-pod", "share a run directory"),
	Entry(nil, "run crash-after-pod --cluster kinf", `did you mean "kind"?`),
	Entry(nil, "run crash-after-pod --cluster existing", "needs --context"),
	Entry(nil, "run crash-after-pod --k8s-version 1.43.3", `did you mean "1.34.3"?`),
	Entry(nil, "run crash-after-pod --spark 3.5", `did you mean "3.5.3"?`),
	Entry(nil, "run crash-after-pod --spark-home .", "no executable bin/spark-submit"),
	Entry(nil, "run crash-after-pod --kube-bin .", "no executable kube-apiserver"),
	Entry(nil, "run crash-after-pod --arm remdy", `did you mean "remedy"?`),
	Entry(nil, "show crash-after-pods", `did you mean "crash-after-pod"?`),
	Entry(nil, "gate", "name the system"),
	Entry(nil, "gate kubeflw", `did you mean "kubeflow"?`),
	Entry(nil, "gate kubeflow crash-after-pod", "would pass any build"),
	Entry(nil, "gate kubeflow --must-fix lost-status-writ", `did you mean "lost-status-write"?`),
	Entry(nil, "gate kubeflow --baseline absent.json", "--write-baseline"),
	Entry(nil, "run crash-after-pod --expect fix", `did you mean "fixed"?`),
	Entry(nil, "run crash-after-pod --repeat 0", "1 or more"),
	Entry(nil, "run crash-after-pod --slo 10", "missing unit"),
	Entry(nil, "run crash-after-pod --repaet 2", `did you mean "--repeat"?`),
	Entry(nil, "run lost-status-write --operator-bin x", "go together"),
	Entry(nil, "list -o yaml", "valid: text, json"),
	Entry(nil, "cluster upp", `did you mean "up"?`),
	Entry(nil, "rum", "run"),
)

var _ = Describe("Where user namespaces are refused", func() {
	// The engine answers, and then cannot provide the node image.
	withoutNamespaces := func(args ...string) outcome {
		path := GinkgoT().TempDir()
		for name, script := range map[string]string{"mount": "echo not permitted; exit 1", "docker": `test "$1" = ps`} {
			Expect(os.WriteFile(path+"/"+name, []byte("#!/bin/sh\n"+script), 0o700)).To(Succeed())
		}

		args = append(args, "crash-after-pod", "--out", GinkgoT().TempDir())
		cmd := exec.Command(testenv.Binary(GinkgoT()), args...)
		cmd.Env = append(os.Environ(), "PATH="+path, "KIND_EXPERIMENTAL_PROVIDER=")
		return finish(GinkgoT(), cmd)
	}

	DescribeTable("a command turns to kind, and says why",
		func(command string) {
			o := withoutNamespaces(command)
			Expect(o).To(exitWith(3, "using kind under docker", "not permitted", "does not have the node image"))
		},
		Entry(nil, "run"),
		Entry(nil, "explore"),
	)

	It("run keeps to a cluster that was named", func() {
		o := withoutNamespaces("run", "--cluster", "local")
		Expect(o).To(exitWith(3, "user namespaces do not work here"))
		Expect(o.Output).NotTo(ContainSubstring("using kind"))
	})
})

var _ = DescribeTable("A machine that cannot run kind is told the cause and the cure, by run and by doctor", func(docker string, want ...string) {
	path := GinkgoT().TempDir()
	if docker != "" {
		Expect(os.WriteFile(path+"/docker", []byte("#!/bin/sh\n"+docker), 0o700)).To(Succeed())
	}
	withPath := func(args ...string) outcome {
		cmd := exec.Command(testenv.Binary(GinkgoT()), args...)
		cmd.Env = append(os.Environ(), "PATH="+path, "KIND_EXPERIMENTAL_PROVIDER=")
		return finish(GinkgoT(), cmd)
	}
	Expect(withPath("run", "crash-after-pod", "--cluster", "kind", "--out", GinkgoT().TempDir())).To(exitWith(3, want...))
	Expect(withPath("doctor")).To(exitWith(0, want...))
},
	Entry("no engine", "", "none is on PATH", "Install Docker or Podman"),
	Entry("a stopped engine", "echo Cannot connect to the Docker daemon >&2; exit 1", "Cannot connect to the Docker daemon", "systemctl start docker"),
)
