package cleanup

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
)

func TestStepsRunOnceInReverseEvenAfterAFailure(t *testing.T) {
	g := NewWithT(t)
	failure := errors.New("second failed")
	var ran []string
	var stack Stack
	stack.Push(func() error {
		ran = append(ran, "first")
		return nil
	})
	stack.Push(func() error {
		ran = append(ran, "second")
		return failure
	})

	g.Expect(stack.Close()).To(MatchError(failure))
	g.Expect(stack.Close()).To(Succeed())
	g.Expect(ran).To(Equal([]string{"second", "first"}))
}
