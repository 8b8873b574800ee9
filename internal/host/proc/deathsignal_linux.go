package proc

import "syscall"

// setDeathSignal covers the moment before the watchdog runs. Linux sends it when the forking thread ends.
func setDeathSignal(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
