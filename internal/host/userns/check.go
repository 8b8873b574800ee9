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
	cmd := exec.Command("/bin/sh", "-ec", "PATH=$PATH:/usr/bin:/bin; mount -n -t proc proc /proc; mount -n -t tmpfs tmpfs /run")
	Isolate(cmd)
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if len(out) > 0 {
		first, _, _ := strings.Cut(string(out), "\n")
		err = errors.New(first)
	}
	return fmt.Errorf("user namespaces do not work here (%w). %s", err, cure(sysctl))
}

// Cgroups says which cgroups the host has. A node needs no rights over them, but its kubelet reads them.
func Cgroups() (string, error) {
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err == nil {
		return "v2", nil
	}
	for _, controller := range []string{"cpu", "cpuacct", "cpuset", "memory"} {
		if _, err := os.Stat("/sys/fs/cgroup/" + controller); err != nil {
			return "", fmt.Errorf("the kubelet reads cgroups, and /sys/fs/cgroup has neither v2 nor v1's %s. Run: sudo mount -t cgroup2 none /sys/fs/cgroup", controller)
		}
	}
	return "v1", nil
}

func cure(sysctl func(name string) string) string {
	for _, s := range []struct{ name, bad, good string }{
		{"user.max_user_namespaces", "0", "15000"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
	} {
		if sysctl(s.name) == s.bad {
			return fmt.Sprintf("Run: sudo sysctl -w %s=%s (or use --cluster kind)", s.name, s.good)
		}
	}
	return "Install util-linux's mount; in a container, add --security-opt seccomp=unconfined " +
		"--security-opt apparmor=unconfined --security-opt systempaths=unconfined (or use --cluster kind)"
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(value))
}
