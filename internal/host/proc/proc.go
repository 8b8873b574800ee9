// Package proc runs subprocesses that cannot outlive the harness, however it ends.
//
// Each process leads a process group of its own. A shell in that group waits on a pipe from the harness and kills
// the group when the pipe closes. A descendant that leaves the group, as a daemon does, is out of reach.
package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
)

// Process is a running or finished subprocess, with its descendants.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error

	kill     sync.Once
	watchdog *Watchdog
}

// Start starts cmd and appends its output to the file log. The caller must call Kill, even after the process exits.
func Start(cmd *exec.Cmd, log string) (*Process, error) {
	return StartPrepared(cmd, log, func() error { return nil })
}

// StartPrepared is Start, after a call of prepare on the thread that forks. The process inherits what prepare changes
// about that thread, and nothing else does.
func StartPrepared(cmd *exec.Cmd, log string, prepare func() error) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()

	cmd.Stdout, cmd.Stderr = out, out
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	setDeathSignal(cmd.SysProcAttr)

	p := &Process{cmd: cmd, log: log, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The thread is never unlocked, so it lives as long as the process and is then discarded.
		runtime.LockOSThread()
		err := p.fork(prepare)
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()

	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) fork(prepare func() error) error {
	if err := prepare(); err != nil {
		return err
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}

	watchdog, err := startWatchdog(p.PID(), "kill -s KILL 0")
	if err != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		return err
	}
	p.watchdog = watchdog
	return nil
}

// Run runs cmd to its end. The error of a failed command has its command line and the tail of its output.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	log, err := os.CreateTemp("", "sparkgap-*.log")
	if err != nil {
		return err
	}
	defer os.Remove(log.Name())
	defer log.Close()

	p, err := Start(cmd, log.Name())
	if err != nil {
		return err
	}
	defer p.Kill()

	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.done:
	}
	if p.err != nil {
		return p.Failure()
	}
	return nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process itself has exited. Its descendants may live on.
func (p *Process) Done() <-chan struct{} { return p.done }

// State says how the process ended. It is valid once Done is closed.
func (p *Process) State() *os.ProcessState { return p.cmd.ProcessState }

// Failure describes a process that has exited, with a command line to paste and the tail of its output.
func (p *Process) Failure() error {
	return fmt.Errorf("%s ended with %s. Its last output:\n%s", Quote(p.cmd.Args...), p.State(), Tail(p.log))
}

// Signal signals the process alone. It does nothing to one that has exited.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// SignalAll signals the process and its descendants. It does nothing once the process has exited.
func (p *Process) SignalAll(sig syscall.Signal) {
	select {
	case <-p.done:
	default:
		_ = syscall.Kill(-p.PID(), sig)
	}
}

// Owns reports whether pid is the process or one of its descendants.
func (p *Process) Owns(pid int) bool {
	group, err := syscall.Getpgid(pid)
	return err == nil && group == p.PID()
}

// Kill sends SIGKILL to the process and its descendants, and waits for the process.
func (p *Process) Kill() {
	p.kill.Do(func() {
		// The watchdog is in the group and not yet reaped, so the group's id cannot have passed to a stranger.
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
		p.watchdog.Dismiss()
	})
	<-p.done
}
