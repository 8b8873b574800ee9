package fetch

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

func findConda() string {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// condaForge returns one source if a conda client is on PATH, and else none. The source unpacks packages without
// their dependencies, and lets take move what it needs from under the directory that holds them. It installs nothing,
// since conda cannot install pyspark without a Python.
func (c *Cache) condaForge(take func(unpacked, dir string) error, packages ...string) []Source {
	if c.conda == "" {
		return nil
	}

	unpack := func(ctx context.Context, dir, scratch string) error {
		prefix, unpacked := filepath.Join(scratch, "prefix"), filepath.Join(scratch, "pkgs")
		args := []string{
			"create", "--yes", "--quiet", "--download-only", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "--no-deps",
		}
		cmd := exec.Command(c.conda, append(args, packages...)...)

		// A package cache of its own: an interrupted or concurrent run cannot spoil the user's.
		cmd.Env = append(cmd.Environ(), "CONDA_PKGS_DIRS="+unpacked)
		if err := proc.Run(ctx, cmd); err != nil {
			return err
		}
		return take(unpacked, dir)
	}
	return []Source{{Name: "conda-forge", Fill: unpack}}
}
