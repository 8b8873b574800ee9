// Package userns starts commands in Linux user namespaces, and explains why that does not work where it does not.
package userns

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// Check tries what a node does: a user namespace with a tmpfs and a /proc of its own. The error names the cure.
func Check() error {
	if runtime.GOOS != "linux" {
		return errors.New("the local cluster needs Linux user namespaces. Use --cluster kind")
	}

	if err := try("mount -n -t proc proc /proc; mount -n -t tmpfs tmpfs /run"); err != nil {
		return fmt.Errorf("user namespaces do not work here (%w). %s", err, cure(sysctl))
	}
	return nil
}

// CheckCgroups tries to mount a cgroup v2 tree as a node does, whichever version the host uses. A node needs no rights
// over cgroups, but its kubelet reads them.
func CheckCgroups() error {
	if err := try("mount -n -t tmpfs tmpfs /sys/fs/cgroup; mount -n -t cgroup2 -o ro cgroup2 /sys/fs/cgroup"); err != nil {
		return fmt.Errorf("a node cannot mount cgroup v2 for its kubelet (%w). "+
			"That takes user namespaces, and Linux 4.6 or later with cgroups (or use --cluster kind)", err)
	}
	return nil
}

// try runs a script as a node's is run. The error is the first line of its output, if there is any.
func try(script string) error {
	cmd := exec.Command("/bin/sh", "-ec", "PATH=$PATH:/usr/bin:/bin; "+script)
	Isolate(cmd)

	output, err := cmd.CombinedOutput()
	if err == nil || len(output) == 0 {
		return err
	}
	first, _, _ := strings.Cut(string(output), "\n")
	return errors.New(first)
}

// obstacles are the sysctls that can forbid user namespaces.
var obstacles = []struct{ name, bad, good string }{
	{"user.max_user_namespaces", "0", "15000"},
	{"kernel.unprivileged_userns_clone", "0", "1"},
	{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
}

func cure(sysctl func(name string) string) string {
	for _, setting := range obstacles {
		if sysctl(setting.name) == setting.bad {
			return fmt.Sprintf("Run: sudo sysctl -w %s=%s (or use --cluster kind)", setting.name, setting.good)
		}
	}

	return "Install util-linux's mount; in a container, add --security-opt seccomp=unconfined " +
		"--security-opt apparmor=unconfined --security-opt systempaths=unconfined (or use --cluster kind)"
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(value))
}
