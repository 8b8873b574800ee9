package confine_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/host/confine"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/relay"
	"github.com/sparkgap/sparkgap/internal/host/userns"
)

// These addresses are inside the network namespace.
const (
	inAddress  = "127.0.0.1:9443"
	outAddress = "127.0.0.1:6443"
)

// TestMain lets the test binary be the confine command, and two programs to confine.
func TestMain(m *testing.M) {
	var err error
	switch append(os.Args, "")[1] {
	case "confine":
		err = confine.Run(os.Args[2:])
	case "call-out":
		err = greet(net.Dial("tcp", outAddress))
	case "answer":
		err = answer()
	default:
		SetDefaultEventuallyTimeout(time.Minute)
		os.Exit(m.Run())
	}

	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// greet says hello for as long as the other side listens.
func greet(conn net.Conn, err error) error {
	if err != nil {
		return err
	}
	defer conn.Close()

	if _, err := io.WriteString(conn, "hello"); err != nil {
		return err
	}
	_, err = io.ReadAll(conn)
	return err
}

func answer() error {
	listener, err := net.Listen("tcp", inAddress)
	if err != nil {
		return err
	}
	return greet(listener.Accept())
}

func hear(conn net.Conn, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer conn.Close()

	greeting := make([]byte, len("hello"))
	_, err = io.ReadFull(conn, greeting)
	return string(greeting), err
}

func start(t *testing.T, doors confine.Doors, argv ...string) (process *proc.Process, log string) {
	doors.OutAddress = outAddress
	cmd := exec.Command(os.Args[0], append([]string{"confine"}, argv...)...)
	cmd.Env = append(os.Environ(), doors.Env())
	userns.Offline(cmd)

	log = filepath.Join(t.TempDir(), "log")
	process, err := proc.Start(cmd, log)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(process.Kill)
	return process, log
}

func TestAProgramWithNoDoorInCallsOut(t *testing.T) {
	g, socket := NewWithT(t), filepath.Join(t.TempDir(), "out.sock")
	listener, err := relay.ListenUnix(socket)
	g.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	g.Expect(listener.(*net.UnixListener).SetDeadline(time.Now().Add(time.Minute))).To(Succeed())

	start(t, confine.Doors{OutSocket: socket}, os.Args[0], "call-out")

	g.Expect(hear(listener.Accept())).To(Equal("hello"))
}

func TestTheDoorInIsOpenForAsLongAsTheProgramRuns(t *testing.T) {
	g, socket := NewWithT(t), filepath.Join(t.TempDir(), "in.sock")
	call := func() (string, error) { return hear(relay.ToUnix(socket)(t.Context())) }

	process, _ := start(t, confine.Doors{InSocket: socket, InAddress: inAddress}, os.Args[0], "answer")

	g.Eventually(call).Should(Equal("hello"))
	g.Eventually(process.Done()).Should(BeClosed())
	g.Eventually(func() error {
		_, err := call()
		return err
	}).Should(MatchError(syscall.ECONNREFUSED))
}

func TestTheProcessEndsAsItsProgramDoes(t *testing.T) {
	for script, want := range map[string]string{
		"exit 0":        "exit status 0",
		"exit 7":        "exit status 7",
		"kill -KILL $$": "signal: killed",
	} {
		process, _ := start(t, confine.Doors{}, "sh", "-c", script)

		NewWithT(t).Eventually(process.Done()).Should(BeClosed())
		NewWithT(t).Expect(process.State().String()).To(Equal(want))
	}
}

func TestTheProgramHandlesSIGTERMItself(t *testing.T) {
	g := NewWithT(t)
	process, log := start(t, confine.Doors{}, "sh", "-c", `trap "exit 9" TERM; sleep 600 & echo ready; wait`)
	g.Eventually(proc.Tail).WithArguments(log).Should(ContainSubstring("ready"))

	process.Signal(syscall.SIGTERM)

	g.Eventually(process.Done()).Should(BeClosed())
	g.Expect(process.State().ExitCode()).To(Equal(9))
}
