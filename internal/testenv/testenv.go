// Package testenv gives tests the real things that they need. A missing prerequisite fails the test.
package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/kind"
	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/java"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

// T is what testing.T and GinkgoT have in common.
type T interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// atExit removes what a package's tests share.
var atExit cleanup.Stack

// Main runs a package's tests, then removes what they shared.
func Main(m *testing.M) {
	code := m.Run()

	if err := atExit.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "cleaning up:", err)
		code = 1
	}
	os.Exit(code)
}

// refuseInUnitTier fails a test that was built into the unit tier, where nothing may need a cluster, a download or a JVM.
func refuseInUnitTier(t T, need string) {
	t.Helper()
	if unitTier {
		t.Fatal("this test needs " + need + ", so it is no unit test: start its file with //go:build !unit")
	}
}

func must[V any](t T, get func() (V, error)) V {
	t.Helper()
	value, err := get()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

var cluster = sync.OnceValues(func() (*local.Cluster, error) {
	c, err := local.Start(context.Background(), local.Options{})
	if err != nil {
		return nil, err
	}
	atExit.Push(c.Close)
	return c, nil
})

// Cluster returns the local cluster that a package's tests share.
func Cluster(t T) *local.Cluster {
	t.Helper()
	refuseInUnitTier(t, "a cluster")
	return must(t, cluster)
}

// Namespace returns a new namespace, which is deleted after the test.
func Namespace(t T, c clusters.Cluster) string {
	t.Helper()
	name, release, err := c.Namespace(context.Background(), "test-"+rand.String(8))
	if err != nil {
		t.Fatal(err)
	}

	t.Cleanup(func() { _ = release(context.Background()) })
	return name
}

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("SPARKGAP_TEST_BINARY"); path != "" {
		return path, nil
	}

	dir, remove, err := proc.TempDir("sparkgap-test-")
	if err != nil {
		return "", err
	}
	atExit.Push(remove)

	path := filepath.Join(dir, "sparkgap")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "github.com/sparkgap/sparkgap/cmd/sparkgap")
	return path, proc.Run(context.Background(), build)
})

// Binary returns the sparkgap program: $SPARKGAP_TEST_BINARY, which make sets to spare each package the link, or a
// fresh build.
func Binary(t T) string {
	t.Helper()
	return must(t, binary)
}

// Java returns the Java that real programs run on.
func Java(t T) java.Runtime {
	t.Helper()
	refuseInUnitTier(t, "a JVM")
	return must(t, func() (java.Runtime, error) { return java.Find(context.Background(), "this test", 17) })
}

// Spark returns the home of a real Spark, fetched into the cache if need be.
func Spark(t T, version string) string {
	t.Helper()
	refuseInUnitTier(t, "a download and a JVM")
	Java(t)

	return must(t, func() (string, error) {
		cache, err := fetch.Open(nil)
		if err != nil {
			return "", err
		}
		return cache.Spark(context.Background(), version)
	})
}

// KindImage returns the node image that "make kind-image" built and "make test-real" names.
func KindImage(t T) string {
	t.Helper()
	refuseInUnitTier(t, "a kind cluster")

	image := os.Getenv("SPARKGAP_TEST_KIND_IMAGE")
	if image == "" {
		t.Fatal("SPARKGAP_TEST_KIND_IMAGE is not set: run this test through make test-real")
	}
	return image
}

// Kind returns a kind cluster of one node, which is deleted after the test.
func Kind(t T) *kind.Cluster {
	t.Helper()
	c := must(t, func() (*kind.Cluster, error) {
		return kind.Start(context.Background(), kind.Options{Image: KindImage(t)})
	})

	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Fatal(err)
		}
	})
	return c
}
