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

// condaForge is the source, if a client is on PATH, that installs packages without their dependencies and lets take
// move what it needs out of the prefix.
func (c *Cache) condaForge(take func(prefix, dir string) error, packages ...string) []source {
	if c.conda == "" {
		return nil
	}
	return []source{{"conda-forge", func(ctx context.Context, dir, scratch string) error {
		prefix := filepath.Join(scratch, "prefix")
		cmd := exec.Command(c.conda, append([]string{
			"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", "--no-deps",
		}, packages...)...)
		// A package cache of its own: an interrupted or concurrent run cannot spoil the user's.
		cmd.Env = append(cmd.Environ(), "CONDA_PKGS_DIRS="+filepath.Join(scratch, "pkgs"))
		if err := proc.Run(ctx, cmd); err != nil {
			return err
		}
		return take(prefix, dir)
	}}}
}
