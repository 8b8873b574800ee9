package userns

import (
	"os"
	"os/exec"
	"syscall"
)

// Isolate has cmd start as root of a new user namespace, with mount and PID namespaces of its own.
func Isolate(cmd *exec.Cmd) { enter(cmd, syscall.CLONE_NEWNS|syscall.CLONE_NEWPID) }

// Offline has cmd start as root of a new user namespace, with a network namespace of its own.
func Offline(cmd *exec.Cmd) { enter(cmd, syscall.CLONE_NEWNET) }

func enter(cmd *exec.Cmd, flags uintptr) {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | flags,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}
