// Package confine runs a program in a network namespace that has only loopback, with a door out and perhaps a door in.
// The doors are Unix sockets, which cross network namespaces.
//
// The program takes the place of the process that the harness started. So it gets every signal itself, and the way in
// which it ends is the way in which that process ends. A child of it relays the doors' connections.
package confine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/sparkgap/sparkgap/internal/host/relay"
)

const (
	envDoors = "SPARKGAP_DOORS"
	// envRelay marks the child that relays.
	envRelay = "SPARKGAP_DOORS_RELAY"
	// firstExtraFile is the descriptor of a child's first ExtraFiles.
	firstExtraFile = 3
)

// Doors joins sockets to addresses inside the namespace.
type Doors struct {
	// Connections to InSocket reach the program at InAddress. Without InSocket there is no door in.
	InSocket, InAddress string
	// The program's connections to OutAddress reach whoever listens on OutSocket.
	OutSocket, OutAddress string
}

// Env returns the environment variable that hands the doors to Run.
func (d Doors) Env() string {
	text, _ := json.Marshal(d)
	return envDoors + "=" + string(text)
}

// door is the two ends of one relay.
type door struct {
	listen func() (net.Listener, error)
	dial   func(context.Context) (net.Conn, error)
}

func (d Doors) list() []door {
	out := door{
		listen: func() (net.Listener, error) { return net.Listen("tcp", d.OutAddress) },
		dial:   relay.ToUnix(d.OutSocket),
	}
	if d.InSocket == "" {
		return []door{out}
	}

	in := door{
		listen: func() (net.Listener, error) {
			_ = os.Remove(d.InSocket) // An earlier life may have left it.
			return relay.ListenUnix(d.InSocket)
		},
		dial: relay.To("tcp", d.InAddress),
	}
	return []door{out, in}
}

// Run is for a process that was started in a new network namespace. It opens the doors and becomes argv, so it returns
// only an error. It starts the process's own command line once more, which must lead to Run again.
func Run(argv []string) error {
	var doors Doors
	if json.Unmarshal([]byte(os.Getenv(envDoors)), &doors) != nil {
		return errors.New("only the scenario runner can start this command")
	}
	if os.Getenv(envRelay) != "" {
		return serve(doors.list())
	}

	program, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	if err := RaiseLoopback(); err != nil {
		return fmt.Errorf("raising loopback: %w", err)
	}
	if err := startRelay(doors.list()); err != nil {
		return fmt.Errorf("opening the doors: %w", err)
	}

	err = syscall.Exec(program, argv, os.Environ())
	return fmt.Errorf("starting %s: %w", program, err)
}

// startRelay listens before it starts the child, so that the program's first connection is not refused.
func startRelay(doors []door) error {
	cmd := exec.Command("/proc/self/exe")
	cmd.Args = os.Args
	cmd.Env = append(os.Environ(), envRelay+"=1")
	cmd.Stderr = os.Stderr

	for _, d := range doors {
		file, err := d.open()
		if err != nil {
			return err
		}
		defer file.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	return startBound(cmd)
}

// open returns the door's listening socket.
func (d door) open() (*os.File, error) {
	listener, err := d.listen()
	if err != nil {
		return nil, err
	}
	defer listener.Close()

	return listener.(interface{ File() (*os.File, error) }).File()
}

// serve relays the sockets that startRelay passed on, until the program's end kills it.
func serve(doors []door) error {
	// A program that shuts down in good order still needs its doors.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT)

	for i, d := range doors {
		listener, err := net.FileListener(os.NewFile(uintptr(firstExtraFile+i), "door"))
		if err != nil {
			return err
		}
		relay.New(listener, d.dial)
	}
	select {}
}
