//go:build !linux

package confine

import "errors"

func raiseLoopback() error { return errors.ErrUnsupported }
