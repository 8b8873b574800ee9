package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/testenv"
)

// harness is a sparkgap process with a TMPDIR of its own, by which all that it started can be found.
type harness struct {
	*exec.Cmd
	temp   string
	output bytes.Buffer
}

func startHarness(t T, args ...string) *harness {
	t.Helper()
	h := &harness{Cmd: exec.Command(testenv.Binary(t), args...), temp: t.TempDir()}
	h.Env = append(os.Environ(), "TMPDIR="+h.temp, "KUBECONFIG="+filepath.Join(h.temp, "users-kubeconfig"), "GITHUB_ACTIONS=")
	h.Stdout, h.Stderr = &h.output, &h.output

	if err := h.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = h.Process.Kill()
		NewWithT(t).Eventually(h.processes, time.Minute).Should(BeEmpty())
	})
	return h
}

// wait returns what the harness left. The code is -1 if a signal ended it.
func (h *harness) wait() outcome {
	_ = h.Wait()
	return outcome{Code: h.ProcessState.ExitCode(), Output: h.output.String()}
}

// stall stops the harness for a time, as a laptop's lid or a starved machine does.
func (h *harness) stall(length time.Duration) {
	_ = h.Process.Signal(syscall.SIGSTOP)
	<-time.After(length)
	_ = h.Process.Signal(syscall.SIGCONT)
}

// signalOne signals the first of the harness's own children that has this word as its program or its first argument,
// and reports whether there was one.
func (h *harness) signalOne(word string, signal syscall.Signal) bool {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", h.Process.Pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			commandLine, _ := os.ReadFile("/proc/" + child + "/cmdline")
			args := strings.Split(string(commandLine), "\x00")
			if len(args) > 1 && (filepath.Base(args[0]) == word || args[1] == word) {
				pid, _ := strconv.Atoi(child)
				return syscall.Kill(pid, signal) == nil
			}
		}
	}
	return false
}

// processes returns the /proc directories of those that name the TMPDIR in their arguments, environment or mounts.
func (h *harness) processes() (found []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if slices.ContainsFunc([]string{"cmdline", "environ", "mountinfo"}, func(file string) bool {
			text, _ := os.ReadFile(filepath.Join(dir, file))
			return bytes.Contains(text, []byte(h.mark()+"/")) || bytes.Contains(text, []byte(h.temp+"\x00"))
		}) {
			found = append(found, dir)
		}
	}
	return found
}

func (h *harness) names() (names []string) {
	for _, dir := range h.processes() {
		name, _ := os.ReadFile(filepath.Join(dir, "comm"))
		names = append(names, strings.TrimSpace(string(name)))
	}
	return names
}

// endpoints returns both ends of the processes' TCP and UDP sockets, in the hexadecimal of /proc/net.
func (h *harness) endpoints() (addresses []string) {
	inodes := map[string]bool{}
	for _, dir := range h.processes() {
		descriptors, _ := filepath.Glob(dir + "/fd/*")
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			inodes[target] = true
		}
	}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile("/proc/net/" + table)
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > 9 && inodes["socket:["+f[9]+"]"] {
				addresses = append(addresses, f[1])
				if !strings.HasSuffix(f[2], ":0000") {
					addresses = append(addresses, f[2])
				}
			}
		}
	}
	return addresses
}

// mark is the end of the TMPDIR's path, which is all that a mount may show of it.
func (h *harness) mark() string { return strings.TrimPrefix(h.temp, os.TempDir()) }
