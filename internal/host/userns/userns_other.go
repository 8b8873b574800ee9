//go:build !linux

package userns

import (
	"errors"
	"os/exec"
)

// Isolate makes cmd fail: only Linux has user namespaces.
func Isolate(cmd *exec.Cmd) { cmd.Err = errors.ErrUnsupported }

// Offline makes cmd fail: only Linux has user namespaces.
func Offline(cmd *exec.Cmd) { cmd.Err = errors.ErrUnsupported }

// IgnoreChown fails: only Linux has seccomp.
func IgnoreChown() error { return errors.ErrUnsupported }
