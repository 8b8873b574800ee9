//go:build !linux

package confine

import (
	"errors"
	"os/exec"
)

func raiseLoopback() error { return errors.ErrUnsupported }

func startBound(*exec.Cmd) error { return errors.ErrUnsupported }
