package proc_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

const envHarness = "SPARKGAP_TEST_HARNESS"

func TestMain(m *testing.M) {
	if os.Getenv(envHarness) != "" {
		if err := actAsHarness(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}

	SetDefaultEventuallyTimeout(time.Minute)
	os.Exit(m.Run())
}

// family returns a shell with a child. The shell prints the child's pid to the pipe, and both hold the pipe open, so
// its reader sees the end only when both are dead.
func family(pipe *os.File) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", "sleep 600 & echo $! >&3; wait")
	cmd.ExtraFiles = []*os.File{pipe}
	return cmd
}

// actAsHarness makes a directory, starts a family on its own output, says so, and waits to be killed.
func actAsHarness() error {
	dir, _, err := proc.TempDir("harness-")
	if err != nil {
		return err
	}
	process, err := proc.Start(family(os.Stdout), filepath.Join(dir, "log"))
	if err != nil {
		return err
	}

	fmt.Println("started")
	<-process.Done()
	return process.Failure()
}

func newPipe(t *testing.T) (*bufio.Reader, *os.File) {
	reader, writer, err := os.Pipe()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = reader.Close() })

	NewWithT(t).Expect(reader.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
	return bufio.NewReader(reader), writer
}

func start(t *testing.T, cmd *exec.Cmd) *proc.Process {
	process, err := proc.Start(cmd, filepath.Join(t.TempDir(), "log"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(process.Kill)
	return process
}

func TestASignalReachesTheProcessAndKillItsDescendants(t *testing.T) {
	g := NewWithT(t)
	reader, writer := newPipe(t)
	process := start(t, family(writer))
	g.Expect(writer.Close()).To(Succeed())
	line, err := reader.ReadString('\n')
	g.Expect(err).NotTo(HaveOccurred())
	child, err := strconv.Atoi(strings.TrimSpace(line))
	g.Expect(err).NotTo(HaveOccurred())

	process.Signal(syscall.SIGTERM)
	g.Eventually(process.Done()).Should(BeClosed())
	g.Expect(process.State().String()).To(Equal("signal: terminated"))
	g.Expect(process.Owns(child)).To(BeTrue(), "the child lives on")
	g.Expect(process.Owns(os.Getpid())).To(BeFalse())

	process.Kill()
	g.Expect(io.ReadAll(reader)).To(BeEmpty())
}

func TestNothingOutlivesAKilledHarness(t *testing.T) {
	g, temp := NewWithT(t), t.TempDir()
	reader, writer := newPipe(t)
	harness := exec.CommandContext(t.Context(), os.Args[0])
	harness.Env = append(os.Environ(), envHarness+"=1", "TMPDIR="+temp)
	harness.Stdout = writer
	g.Expect(harness.Start()).To(Succeed())
	g.Expect(writer.Close()).To(Succeed())

	for range 2 { // One line is the harness's, and one the family's.
		g.Expect(reader.ReadString('\n')).NotTo(BeEmpty())
	}
	g.Expect(os.ReadDir(temp)).To(HaveLen(1))

	g.Expect(harness.Process.Kill()).To(Succeed())
	g.Expect(harness.Wait()).NotTo(Succeed())
	g.Expect(io.ReadAll(reader)).To(BeEmpty())
	g.Eventually(os.ReadDir).WithArguments(temp).Should(BeEmpty())
}

func TestAFailedCommandCanBePastedAndShowsItsLastOutput(t *testing.T) {
	err := proc.Run(t.Context(), exec.Command("/bin/sh", "-c", "seq 100; exit 3"))

	NewWithT(t).Expect(err).To(MatchError(And(
		HavePrefix("/bin/sh -c 'seq 100; exit 3' ended with exit status 3"),
		ContainSubstring("output:\n    89\n"),
		HaveSuffix("\n    100"),
	)))
}

func TestRunEndsWithTheCauseOfItsContext(t *testing.T) {
	cause := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)

	NewWithT(t).Expect(proc.Run(ctx, exec.Command("sleep", "600"))).To(MatchError(cause))
}

func TestAFailedPreparationStartsNothing(t *testing.T) {
	g, cmd, refusal := NewWithT(t), exec.Command("true"), errors.New("refused")

	_, err := proc.StartPrepared(cmd, filepath.Join(t.TempDir(), "log"), func() error { return refusal })

	g.Expect(err).To(MatchError(refusal))
	g.Expect(cmd.Process).To(BeNil())
}

func TestAWrittenFileCanBeExecutedWhileOthersFork(t *testing.T) {
	dir := t.TempDir()

	var scripts errgroup.Group
	scripts.SetLimit(8)
	for i := range 200 {
		scripts.Go(func() error {
			path := filepath.Join(dir, strconv.Itoa(i))
			if err := proc.WriteFile(path, []byte("#!/bin/sh\n"), 0o700); err != nil {
				return err
			}
			return exec.Command(path).Run()
		})
	}

	NewWithT(t).Expect(scripts.Wait()).To(Succeed())
}

func TestAReservedPortIsNotHandedOutAgainAndCanBeListenedOn(t *testing.T) {
	g := NewWithT(t)
	reserved := map[int]bool{}
	for range 200 {
		port, reservation, err := proc.ReservePort()
		g.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { _ = reservation.Close() })
		g.Expect(reserved).NotTo(HaveKey(port))
		reserved[port] = true

		if runtime.GOOS == "linux" {
			listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(listener.Close()).To(Succeed())
		}
	}
}
