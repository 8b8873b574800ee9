// Package fetch keeps programs in the user's cache, and fills that cache. It fetches Kubernetes and Spark itself, and
// gives the systems under test what they need to fetch themselves.
//
// An entry is built under a file lock in a directory beside its final place, and then renamed. So an entry that
// exists is whole, an interrupted download is started again, and two runs fetch it once.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// EnvCache names a directory to use in place of the user's cache directory.
const EnvCache = "SPARKGAP_CACHE"

// kubernetesSite returns the address under which Kubernetes' releases are, or that of the user's mirror.
func kubernetesSite() string {
	return mirrorOr("SPARKGAP_KUBERNETES_MIRROR", "https://dl.k8s.io/release")
}

// ASFSite returns the address under which the releases of the ASF's projects are, or that of the user's mirror.
func ASFSite() string { return mirrorOr("SPARKGAP_ASF_MIRROR", "https://archive.apache.org/dist") }

func mirrorOr(variable, official string) string {
	return strings.TrimSuffix(cmp.Or(os.Getenv(variable), official), "/")
}

// Cache is a directory of fetched programs, and the places that they come from.
type Cache struct {
	Dir string
	// Progress is told of each slow step. It may be nil.
	Progress func(string)

	conda          string
	kubernetesSite string
	sparkSite      string
	timing         timing
}

// Source is one way to get an entry.
type Source struct {
	// Name completes "fetching X from ...".
	Name string
	// Fill fills the empty directory dir. It may keep what it likes in scratch, on the same filesystem.
	Fill func(ctx context.Context, dir, scratch string) error
}

// Open returns the user's cache. It creates nothing until something is fetched.
func Open(progress func(string)) (*Cache, error) {
	dir := os.Getenv(EnvCache)
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no cache directory (%w): set %s", err, EnvCache)
		}
		dir = filepath.Join(base, "sparkgap")
	}

	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return &Cache{
		Dir:            dir,
		Progress:       progress,
		conda:          findConda(),
		kubernetesSite: kubernetesSite(),
		sparkSite:      ASFSite() + "/spark",
		timing:         defaultTiming,
	}, nil
}

// Entry returns the directory of the named entry. If it is new, it is filled from the first source that works.
func (c *Cache) Entry(ctx context.Context, name string, sources ...Source) (string, error) {
	dir := filepath.Join(c.Dir, name)
	if exists(dir) {
		return dir, nil
	}

	unlock, err := c.lock(ctx, name)
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(dir) {
		return dir, nil
	}

	var failures []error
	for _, source := range sources {
		c.Progressf("fetching %s from %s (once)", name, source.Name)
		err := fill(ctx, dir, source)
		if err == nil {
			return dir, nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		failures = append(failures, fmt.Errorf("from %s: %w", source.Name, err))
	}
	return "", fmt.Errorf("cannot fetch %s\n%w", name, errors.Join(failures...))
}

// fill builds dir from a source, whole or not at all.
func fill(ctx context.Context, dir string, source Source) error {
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil { // A killed run may have left it.
		return err
	}
	defer os.RemoveAll(partial)

	entry, scratch := filepath.Join(partial, "entry"), filepath.Join(partial, "scratch")
	for _, path := range []string{entry, scratch} {
		if err := os.MkdirAll(path, 0o755); err != nil {
			return err
		}
	}

	if err := source.Fill(ctx, entry, scratch); err != nil {
		return err
	}
	return os.Rename(entry, dir)
}

func (c *Cache) lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return nil, unwritable(err)
	}

	lock := flock.New(filepath.Join(c.Dir, name+".lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, unwritable(err)
	}
	if !locked {
		c.Progressf("waiting for another run to fetch %s", name)
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return func() { _ = lock.Unlock() }, nil
}

func unwritable(err error) error {
	return fmt.Errorf("cannot write to the cache (%w): set %s to a directory of your own", err, EnvCache)
}

// Progressf reports a slow step.
func (c *Cache) Progressf(format string, args ...any) {
	if c.Progress != nil {
		c.Progress(fmt.Sprintf(format, args...))
	}
}

// findDirWith returns the first directory under root that has all of those relative paths.
func findDirWith(root string, paths ...string) (string, error) {
	var found string
	err := filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		lacks := func(path string) bool { return !exists(filepath.Join(dir, path)) }
		if entry.IsDir() && !slices.ContainsFunc(paths, lacks) {
			found = dir
			return fs.SkipAll
		}
		return nil
	})

	if err == nil && found == "" {
		err = fmt.Errorf("the package holds no %s", paths[0])
	}
	return found, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
