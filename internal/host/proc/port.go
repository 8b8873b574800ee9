package proc

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

// ReservePort picks a loopback port for a Go program to listen on, and keeps the kernel from handing it to anybody
// else until the reservation is closed. It relies on Linux letting a listener share a port with a socket that is
// only bound, when both set SO_REUSEADDR.
func ReservePort() (int, io.Closer, error) {
	fd, err := newSocket()
	if err != nil {
		return 0, nil, fmt.Errorf("reserving a port: %w", err)
	}
	socket := os.NewFile(uintptr(fd), "port reservation")

	port, err := bindLoopback(fd)
	if err != nil {
		_ = socket.Close()
		return 0, nil, fmt.Errorf("reserving a port on 127.0.0.1: %w", err)
	}
	return port, socket, nil
}

// newSocket returns a TCP socket that no subprocess inherits.
func newSocket() (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(fd)
	return fd, nil
}

func bindLoopback(fd int) (port int, err error) {
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return 0, err
	}
	// This comes second, or the kernel could pick a port that another reservation holds.
	if err := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}

	address, err := syscall.Getsockname(fd)
	if err != nil {
		return 0, err
	}
	return address.(*syscall.SockaddrInet4).Port, nil
}
