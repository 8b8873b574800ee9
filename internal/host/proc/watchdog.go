package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// Watchdog is a shell that does one thing if the harness dies.
type Watchdog struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser
}

// IfKilled arranges for argv to run if the harness dies before it calls Dismiss.
func IfKilled(argv ...string) (*Watchdog, error) { return watch(0, `"$@"`, argv...) }

func watch(group int, script string, args ...string) (*Watchdog, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", `trap "" HUP INT TERM; read -r _; ` + script, "watchdog"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	pipe, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a watchdog shell: %w", err)
	}
	return &Watchdog{cmd, pipe}, nil
}

// Dismiss ends the watchdog without letting it act.
func (w *Watchdog) Dismiss() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}

// TempDir makes a private directory that is removed by the returned function, or when the harness dies.
func TempDir(pattern string) (dir string, remove func() error, err error) {
	if dir, err = os.MkdirTemp("", pattern); err != nil {
		return "", nil, fmt.Errorf("%w: set TMPDIR to a directory that you can write to", err)
	}
	w, err := IfKilled("rm", "-rf", "--", dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, func() error {
		defer w.Dismiss()
		return os.RemoveAll(dir)
	}, nil
}
