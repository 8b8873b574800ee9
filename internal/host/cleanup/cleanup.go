// Package cleanup undoes a set-up in reverse order.
package cleanup

import (
	"errors"
	"slices"
	"sync"
)

// Stack holds what is to be undone. The zero value is empty, and it is safe for concurrent use.
type Stack struct {
	mu    sync.Mutex
	steps []func() error
}

// Push adds a step, which will run before those that were pushed earlier.
func (s *Stack) Push(step func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	s.steps = append(s.steps, step)
}

// Close runs every step, even after one has failed, and returns their errors. A step runs only once.
func (s *Stack) Close() error {
	s.mu.Lock()
	steps := s.steps
	s.steps = nil
	s.mu.Unlock()

	var errs []error
	for _, step := range slices.Backward(steps) {
		errs = append(errs, step())
	}
	return errors.Join(errs...)
}
