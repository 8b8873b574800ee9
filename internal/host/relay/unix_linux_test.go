package relay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/host/relay"
)

func TestASocketMayHaveAPathTooLongForAnAddress(t *testing.T) {
	g := NewWithT(t)
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 200))
	g.Expect(os.Mkdir(dir, 0o700)).To(Succeed())
	path := filepath.Join(dir, "door.sock")

	listener, err := relay.ListenUnix(path)
	g.Expect(err).NotTo(HaveOccurred())
	toEcho(t, listener)
	line := relay.New(listen(t), relay.ToUnix(path))
	defer line.Close()

	g.Expect(echo(dial(t, line))).To(Equal("ping"))
}
