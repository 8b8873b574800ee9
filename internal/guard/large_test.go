//go:build !unit

// These tests take inputs that are too large for the race detector.

package guard_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

func TestSummaryRefusesAZipBomb(t *testing.T) {
	g := NewWithT(t)

	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	g.Expect(w.Write(bytes.Repeat([]byte("x"), 1<<20))).Error().NotTo(HaveOccurred())
	g.Expect(w.Close()).To(Succeed())

	code, _, stderr := execute(strings.Repeat(member.String(), 3000), "summary", "-")
	g.Expect(code).To(Equal(exit.Usage))
	g.Expect(stderr).To(ContainSubstring("a line is longer than 64 MiB"))
}
