package relay

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// ListenUnix listens on a Unix socket on Linux, at a path that may be longer than a socket address can hold. The
// socket's file is left for the removal of its directory.
func ListenUnix(path string) (net.Listener, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()

	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: shortPath(dir, path), Net: "unix"})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

// ToUnix returns a dial function for a socket that ListenUnix made.
func ToUnix(path string) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		defer dir.Close()

		return To("unix", shortPath(dir, path))(ctx)
	}
}

func shortPath(dir *os.File, path string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
}
