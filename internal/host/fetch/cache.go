// Package fetch provides Kubernetes, Spark and the Kubeflow operator from the user's cache, and fills that cache.
//
// An entry is built under a file lock in a directory beside its final place, and then renamed. So an entry that
// exists is whole, an interrupted download is started again, and two runs fetch it once.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// EnvCache names a directory to use in place of the user's cache directory.
const EnvCache = "SPARKGAP_CACHE"

// Cache is a directory of fetched programs, and the places that they come from.
type Cache struct {
	Dir string
	// Progress is told of each slow step. It may be nil.
	Progress func(string)

	conda          string
	kubernetesSite string
	sparkSite      string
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
	return &Cache{
		Dir: dir, Progress: progress, conda: findConda(),
		kubernetesSite: "https://dl.k8s.io/release", sparkSite: "https://archive.apache.org/dist/spark",
	}, err
}

// source fills the empty directory dir. It may keep what it likes in scratch, on the same filesystem.
type source struct {
	name string
	fill func(ctx context.Context, dir, scratch string) error
}

// entry returns the directory of the named entry, filled from the first source that works.
func (c *Cache) entry(ctx context.Context, name string, sources ...source) (string, error) {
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
	partial := dir + ".partial"
	defer os.RemoveAll(partial)
	var failures []error
	for _, s := range sources {
		c.say("fetching %s from %s (once)", name, s.name)
		next, scratch := filepath.Join(partial, "entry"), filepath.Join(partial, "scratch")
		err := errors.Join(os.RemoveAll(partial), os.MkdirAll(next, 0o755), os.MkdirAll(scratch, 0o755))
		if err == nil {
			err = s.fill(ctx, next, scratch)
		}
		if err == nil {
			return dir, os.Rename(next, dir)
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		failures = append(failures, fmt.Errorf("from %s: %w", s.name, err))
	}
	return "", fmt.Errorf("cannot fetch %s\n%w", name, errors.Join(failures...))
}

func (c *Cache) lock(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(c.Dir, name+".lock"))
	locked := false
	if err = os.MkdirAll(c.Dir, 0o755); err == nil {
		locked, err = lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to the cache (%w): set %s to a directory of your own", err, EnvCache)
	}
	if !locked {
		c.say("waiting for another run to fetch %s", name)
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return func() { _ = lock.Unlock() }, nil
}

func (c *Cache) say(format string, args ...any) {
	if c.Progress != nil {
		c.Progress(fmt.Sprintf(format, args...))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
