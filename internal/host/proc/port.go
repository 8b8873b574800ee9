package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// ReservePort picks a loopback port for a Go program to listen on, and keeps the kernel from handing it to anybody
// else until the reservation is closed. It relies on Linux letting a listener share a port with a socket that is
// only bound, when both set SO_REUSEADDR.
func ReservePort() (int, io.Closer, error) {
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return 0, nil, fmt.Errorf("reserving a port: %w", err)
	}
	socket := os.NewFile(uintptr(fd), "port reservation")
	bindErr := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	shareErr := syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	addr, err := syscall.Getsockname(fd)
	if err := errors.Join(bindErr, shareErr, err); err != nil {
		return 0, nil, errors.Join(fmt.Errorf("reserving a port on 127.0.0.1: %w", err), socket.Close())
	}
	return addr.(*syscall.SockaddrInet4).Port, socket, nil
}
