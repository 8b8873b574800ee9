//go:build !linux

package confine

import (
	"errors"
	"os/exec"
)

// RaiseLoopback fails: only Linux has network namespaces.
func RaiseLoopback() error { return errors.ErrUnsupported }

func startBound(*exec.Cmd) error { return errors.ErrUnsupported }
