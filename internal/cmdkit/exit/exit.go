// Package exit holds the exit codes that every sparkgap command shares, and runs a command to one of them.
package exit

import (
	"errors"
	"fmt"
)

// The exit codes are part of the public contract.
const (
	OK           = 0 // everything came out as expected
	Unexpected   = 1 // it did not
	Usage        = 2 // bad usage or input
	Inconclusive = 3 // set-up failed, a fault never fired, or everything was skipped
)

type coded struct {
	code int
	err  error
}

func (c coded) Error() string {
	if c.err == nil {
		return fmt.Sprintf("exit status %d", c.code)
	}
	return c.err.Error()
}

func (c coded) Unwrap() error { return c.err }

// With gives err an exit code. It returns nil for a nil err.
func With(code int, err error) error {
	if err == nil {
		return nil
	}
	return coded{code, err}
}

// Usagef returns an error for bad usage or input.
func Usagef(format string, args ...any) error {
	return With(Usage, fmt.Errorf(format, args...))
}

// Silently ends a command that has already said what happened. It returns nil for OK.
func Silently(code int) error {
	if code == OK {
		return nil
	}
	return coded{code: code}
}

// Code returns the outermost exit code that err carries, or fallback if it carries none.
func Code(err error, fallback int) int {
	if err == nil {
		return OK
	}
	if c, ok := errors.AsType[coded](err); ok {
		return c.code
	}
	return fallback
}
