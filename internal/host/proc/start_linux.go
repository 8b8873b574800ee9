package proc

import (
	"os/exec"
	"runtime"
	"sync"
	"syscall"
)

// parent is a thread that lives as long as the harness. Linux sends the death signal when the forking thread ends.
var parent = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	go func() {
		runtime.LockOSThread()
		for job := range jobs {
			job()
		}
	}()
	return jobs
})

// start adds a death signal, which covers the moment before the watchdog runs.
func start(cmd *exec.Cmd) error {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	err := make(chan error)
	parent() <- func() { err <- cmd.Start() }
	return <-err
}
