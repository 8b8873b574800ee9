package engine

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestPodmansStandInForDockerIsPodman(t *testing.T) {
	for dockerSays, want := range map[string]Engine{"Docker version 26.1.5": Docker, "podman version 4.3.1": Podman} {
		g, dir := NewWithT(t), t.TempDir()
		for name, version := range map[string]string{"docker": dockerSays, "podman": "podman version 4.3.1"} {
			g.Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho "+version+"\n"), 0o700)).To(Succeed())
		}
		t.Setenv("PATH", dir)
		t.Setenv("KIND_EXPERIMENTAL_PROVIDER", "")

		g.Expect(Find(t.Context())).To(Equal(want))
	}
}
