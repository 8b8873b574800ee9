// Package confine runs a program in a network namespace that has only loopback, with one door in and one door out.
// The doors are Unix sockets, which cross network namespaces.
package confine

import (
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

const envDoors = "SPARKGAP_DOORS"

// Doors joins two sockets to two addresses inside the namespace.
type Doors struct {
	// Connections to InSocket reach the program at InAddress.
	InSocket, InAddress string
	// The program's connections to OutAddress reach whoever listens on OutSocket.
	OutSocket, OutAddress string
}

// Env returns the environment variable that hands the doors to Run.
func (d Doors) Env() string {
	text, _ := json.Marshal(d)
	return envDoors + "=" + string(text)
}

// Run is for a process that was started in a new network namespace. It opens the doors and runs argv to its end.
func Run(argv []string) error {
	var doors Doors
	if json.Unmarshal([]byte(os.Getenv(envDoors)), &doors) != nil {
		return errors.New("only the scenario runner can start this command")
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("raising loopback: %w", err)
	}
	_ = os.Remove(doors.InSocket) // An earlier life may have left it.
	in, inErr := relay.ListenUnix(doors.InSocket)
	out, outErr := net.Listen("tcp", doors.OutAddress)
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	defer relay.New(in, relay.To("tcp", doors.InAddress)).Close()
	defer relay.New(out, relay.ToUnix(doors.OutSocket)).Close()

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Process.Signal(<-terminated) }()
	return cmd.Wait()
}
