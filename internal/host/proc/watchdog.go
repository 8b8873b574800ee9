package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Watchdog is a shell that does one thing if the harness dies.
type Watchdog struct {
	cmd *exec.Cmd
	// pipe is never written to. The shell acts when it closes.
	pipe io.WriteCloser
}

// IfKilled arranges for argv to run if the harness dies before it calls Dismiss.
func IfKilled(argv ...string) (*Watchdog, error) { return startWatchdog(0, `"$@"`, argv...) }

// startWatchdog starts the shell in the given process group, or for 0 in a new one.
func startWatchdog(group int, action string, args ...string) (*Watchdog, error) {
	script := `trap "" HUP INT TERM; read -r _; ` + action
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "watchdog"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}

	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, fmt.Errorf("making a watchdog's pipe: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a watchdog shell: %w", err)
	}
	return &Watchdog{cmd: cmd, pipe: pipe}, nil
}

// Dismiss ends the watchdog without letting it act.
func (w *Watchdog) Dismiss() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}

// TempDir makes a private directory that is removed by the returned function, or when the harness dies.
func TempDir(pattern string) (dir string, remove func() error, err error) {
	// The path is given to programs that run in other directories.
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", nil, err
	}

	dir, err = os.MkdirTemp(parent, pattern)
	if err != nil {
		return "", nil, fmt.Errorf("%w: set TMPDIR to a directory that you can write to", err)
	}

	watchdog, err := IfKilled("rm", "-rf", "--", dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}

	remove = func() error {
		defer watchdog.Dismiss()
		return os.RemoveAll(dir)
	}
	return dir, remove, nil
}
