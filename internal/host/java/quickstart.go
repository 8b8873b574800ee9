package java

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

const (
	archiveFile = "classes.jsa"
	// A JVM that has loaded no class for this long has started, or ended.
	settleTime = 10 * time.Second
	// A JVM that loaded fewer classes never got as far as its program.
	minClasses = 1000
)

// QuickStart returns JVM options that favour a short life over peak speed, and that share class data. Ask once for
// a run, and give the options to any number of JVMs. Their class path must start with classPath, which is jars, or
// directories of jars as DIR/*. The heap's size is left to the caller.
//
// A JVM can write its own archive only when it exits in good order, and the harness kills its JVMs. So the first
// JVMs list the classes that they load, as they load them, and a later call builds the archive from the longest list.
func (r Runtime) QuickStart(ctx context.Context, cache *fetch.Cache, classPath ...string) ([]string, error) {
	options := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"}

	name, err := r.entryName(classPath)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache.Dir, name)
	lists := dir + ".lists"

	if _, err := os.Stat(dir); err != nil {
		classes := longestList(lists)
		if classes == nil {
			if os.MkdirAll(lists, 0o755) != nil {
				return options, nil // A cache that is read-only costs speed and nothing else.
			}
			return append(options, "-XX:DumpLoadedClassList="+filepath.Join(lists, "%p.txt")), nil
		}

		if _, err := cache.Entry(ctx, name, r.archiveSource(cache, classes, classPath)); err != nil {
			return nil, err
		}
		_ = os.RemoveAll(lists)
	}

	archive := filepath.Join(dir, archiveFile)
	if _, err := os.Stat(archive); err == nil {
		options = append(options, "-XX:SharedArchiveFile="+archive)
	}
	return options, nil
}

// entryName differs whenever the JVM would refuse the archive: for another Java, or for a jar that has changed.
func (r Runtime) entryName(classPath []string) (string, error) {
	digest := sha256.New()
	for _, pattern := range append([]string{r.Path}, classPath...) {
		files, err := expand(pattern)
		if err != nil {
			return "", err
		}

		for _, file := range files {
			info, err := os.Stat(file)
			if err != nil {
				return "", err
			}
			fmt.Fprintln(digest, file, info.Size(), info.ModTime().Unix())
		}
	}
	return fmt.Sprintf("java-%d-classes-%x", r.Major, digest.Sum(nil)[:8]), nil
}

// expand returns the files that an element of a class path stands for.
func expand(element string) ([]string, error) {
	dir, isWildcard := strings.CutSuffix(element, "/*")
	if !isWildcard {
		return []string{element}, nil
	}

	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		files = append(files, filepath.Join(dir, entry.Name()))
	}
	return files, nil
}

// longestList returns the best list of classes in dir, or nil if none is good enough yet.
func longestList(dir string) []byte {
	entries, _ := os.ReadDir(dir)

	var longest []byte
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) < settleTime || info.Size() <= int64(len(longest)) {
			continue
		}
		if list, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			longest = list
		}
	}

	if bytes.Count(longest, []byte("\n")) < minClasses {
		return nil
	}
	// A kill may have cut the last line short.
	return longest[:bytes.LastIndexByte(longest, '\n')+1]
}

// archiveSource builds the archive. If this Java cannot, the entry is left empty, so that it is not tried again.
func (r Runtime) archiveSource(cache *fetch.Cache, classes []byte, classPath []string) fetch.Source {
	build := func(ctx context.Context, dir, scratch string) error {
		list := filepath.Join(scratch, "classes.txt")
		if err := os.WriteFile(list, classes, 0o644); err != nil {
			return err
		}

		archive := filepath.Join(scratch, archiveFile)
		cmd := exec.Command(r.Path, "-Xshare:dump", "-XX:+UseSerialGC",
			"-XX:SharedClassListFile="+list, "-XX:SharedArchiveFile="+archive,
			"-cp", strings.Join(classPath, string(filepath.ListSeparator)))
		cmd.Dir = scratch // A JVM that crashes leaves its report there.
		if err := proc.Run(ctx, cmd); err != nil {
			cache.Progressf("Java will start without shared class data: %v", err)
			return context.Cause(ctx)
		}
		return os.Rename(archive, filepath.Join(dir, archiveFile))
	}
	return fetch.Source{Name: "the classes that an earlier run loaded", Fill: build}
}
