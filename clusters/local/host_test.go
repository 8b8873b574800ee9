//go:build !unit

package local_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/userns"
)

const envOnHost = "SPARKGAP_TEST_ON_HOST"

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// onHost runs a test on a host that the shell script setup has spoilt. That host is a new process with namespaces and
// a TMPDIR of its own, so the real one is not changed.
func onHost(t *testing.T, setup string, test func(g *WithT)) {
	if os.Getenv(envOnHost) != "" {
		test(NewWithT(t))
		return
	}

	script := setup + "\n" + `mount -n -t proc proc /proc; exec "$@"`
	cmd := exec.Command("/bin/sh", "-ec", script, "sh", os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), envOnHost+"=1", "TMPDIR="+t.TempDir())
	userns.Isolate(cmd)
	NewWithT(t).Expect(proc.Run(t.Context(), cmd)).To(Succeed())
}

func TestAnUnreadableCgroupDoesNotKillTheKubelet(t *testing.T) {
	// From a user namespace, not even its root can list this directory of a process outside.
	unreadable := procPath(os.Getpid(), "map_files")
	setup := `for dir in /sys/fs/cgroup/*/; do [ ! -d "$dir" ] || mount -n --bind ` + unreadable + ` "$dir"; done`

	onHost(t, setup, func(*WithT) {
		a := newArm(t, startCluster(t))
		a.create(newPod("job", "", "hollow/run-for-1ms"))
		a.await("job", exited(0))
	})
}

func TestTooFewOpenFilesAreRefusedWithTheCure(t *testing.T) {
	onHost(t, "ulimit -n 64", func(g *WithT) {
		_, err := local.Start(t.Context(), local.Options{})
		g.Expect(err).To(MatchError(MatchRegexp("64 open files.*ulimit -n")))
	})
}

func TestASmallTMPDIRIsRefusedWithTheCure(t *testing.T) {
	onHost(t, `mount -n -t tmpfs -o size=16m tmpfs "$TMPDIR"`, func(g *WithT) {
		_, err := local.Start(t.Context(), local.Options{})
		g.Expect(err).To(MatchError(MatchRegexp("16 MiB free.*set TMPDIR")))
	})
}

func TestADiskThatFillsUpBreaksTheCluster(t *testing.T) {
	onHost(t, `mount -n -t tmpfs -o size=200m tmpfs "$TMPDIR"`, func(g *WithT) {
		cluster := startCluster(t)
		zeros, err := os.Open("/dev/zero")
		g.Expect(err).NotTo(HaveOccurred())
		defer zeros.Close()
		filler, err := os.Create(filepath.Join(os.TempDir(), "filler"))
		g.Expect(err).NotTo(HaveOccurred())
		defer filler.Close()

		_, err = io.CopyN(filler, zeros, 200<<20)
		g.Expect(err).To(MatchError(syscall.ENOSPC))

		g.Expect(awaitFailure(t, cluster)).To(MatchError(MatchRegexp("is full.*set TMPDIR")))
	})
}

func TestRunningOutOfOpenFilesBreaksTheCluster(t *testing.T) {
	onHost(t, "ulimit -n 512", func(g *WithT) {
		cluster := startCluster(t)

		// The cluster closes files too, so each poll takes the descriptors that have come free.
		var files []*os.File
		g.Eventually(func() error {
			for {
				file, err := os.Open(os.DevNull)
				if err != nil {
					return failure(cluster)
				}
				files = append(files, file)
			}
		}).Should(MatchError(MatchRegexp("too many open files.*ulimit -n")))

		for _, file := range files {
			g.Expect(file.Close()).To(Succeed())
		}
	})
}
