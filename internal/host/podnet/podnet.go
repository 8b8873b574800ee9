// Package podnet keeps the network that a cluster's pods share. It has only loopback, so there is no way out of it,
// and the one way to the API server is a socket that the harness accepts on.
//
// A holder process keeps the network namespace alive, and the user namespace that owns it. It is a second copy of
// the running program, which this package's init turns aside before main.
package podnet

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/sparkgap/sparkgap/internal/host/confine"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/userns"
)

const (
	// holderName is the holder's argv[0].
	holderName = "sparkgap-pod-network"
	// channelFD is the holder's end of the socket pair over which it passes the listening socket.
	channelFD = 3
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == holderName {
		fmt.Fprintln(os.Stderr, hold())
		os.Exit(1)
	}
}

// Network is a running pod network.
type Network struct {
	// Holder must be killed when the network is no longer needed.
	Holder *proc.Process
	// API accepts the connections to port 443 of any address in the network.
	API net.Listener
}

// Start makes a network. The holder's output goes to the file log.
func Start(log string) (*Network, error) {
	if _, err := exec.LookPath("nsenter"); err != nil {
		return nil, fmt.Errorf("%w: install util-linux", err)
	}

	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()

	cmd := exec.Command("/proc/self/exe")
	cmd.Args = []string{holderName}
	cmd.ExtraFiles = []*os.File{theirs}
	userns.Offline(cmd)

	holder, err := proc.Start(cmd, log)
	_ = theirs.Close()
	if err != nil {
		return nil, err
	}

	listener, err := receiveListener(ours)
	if err != nil {
		holder.Kill()
		return nil, errors.Join(err, holder.Failure())
	}
	return &Network{Holder: holder, API: listener}, nil
}

// Enter returns the start of a command line that runs as root of the network's user namespace. The options are
// nsenter's, for further namespaces.
func (n *Network) Enter(options ...string) []string {
	holder := strconv.Itoa(n.Holder.PID())
	return append([]string{"nsenter", "--target", holder, "--user", "--preserve-credentials"}, options...)
}

// hold is the holder's main. It returns only an error.
func hold() error {
	if err := confine.RaiseLoopback(); err != nil {
		return fmt.Errorf("raising loopback: %w", err)
	}

	// Every address in this namespace is on loopback.
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{Port: 443})
	if err != nil {
		return err
	}
	socket, err := listener.SyscallConn()
	if err != nil {
		return err
	}

	var sendErr error
	err = socket.Control(func(fd uintptr) {
		sendErr = syscall.Sendmsg(channelFD, []byte{0}, syscall.UnixRights(int(fd)), nil, 0)
	})
	if err := errors.Join(err, sendErr); err != nil {
		return err
	}
	_ = listener.Close()

	// The namespaces need a process, and not a large one.
	return syscall.Exec("/bin/sh", []string{holderName, "-c", "while sleep 86400; do :; done"}, os.Environ())
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "channel"), os.NewFile(uintptr(pair[1]), "channel"), nil
}

func receiveListener(channel *os.File) (net.Listener, error) {
	conn, err := net.FileConn(channel)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	control := make([]byte, syscall.CmsgSpace(4))
	_, length, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}

	messages, err := syscall.ParseSocketControlMessage(control[:length])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("the holder of the pod network passed no socket")
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}

	socket := os.NewFile(uintptr(fds[0]), "port 443")
	defer socket.Close()
	return net.FileListener(socket)
}
