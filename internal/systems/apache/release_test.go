//go:build linux

package apache

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
)

const indexFormat = `
entries:
  spark-kubernetes-operator:
    - {appVersion: 0.2.0, version: 1.0.0, digest: none, urls: [%[1]s/chart-1.0.0.tgz]}
    - {appVersion: 0.9.0, version: 1.7.0, digest: "%[2]x", urls: [%[1]s/chart-1.8.0.tgz]}
    - {appVersion: 1.0.0, version: 1.8.0, digest: "%[2]x", urls: [%[1]s/chart-1.8.0.tgz]}`

// site is a registry and a Helm repository on loopback. It has the release 1.0.0, and a 0.9.0 without its jar.
type site struct {
	publisher
	jar      []byte
	requests atomic.Int32
	// tampered is the end of the path of a file that is served with one byte changed.
	tampered atomic.Pointer[string]
	jarLayer string
}

func tarball(g Gomega, name string, content []byte) []byte {
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressed)

	g.Expect(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})).To(Succeed())
	g.Expect(archive.Write(content)).Error().NotTo(HaveOccurred())
	g.Expect(archive.Close()).To(Succeed())
	g.Expect(compressed.Close()).To(Succeed())
	return buffer.Bytes()
}

func startSite(t *testing.T) *site {
	installJava(t, "21")
	g := NewWithT(t)
	s := &site{jar: jarOf(g, mainClass, sdkClass)}

	routes := http.NewServeMux()
	server := httptest.NewServer(s.tamperWith(routes))
	t.Cleanup(server.Close)
	s.repository, s.chartIndex = server.Listener.Addr().String()+"/apache/operator", server.URL+"/index.yaml"

	chart := tarball(g, chartName+"/crds/all.yaml", crdsOf("sparkapplications", "sparkclusters"))
	routes.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	routes.HandleFunc("/chart-1.8.0.tgz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(chart) })
	routes.HandleFunc("/index.yaml", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, indexFormat, server.URL, sha256.Sum256(chart))
	})

	inImage := strings.TrimPrefix(jarInImage, "/")
	jarLayer, entrypoint := tarball(g, inImage, s.jar), tarball(g, "entrypoint.sh", nil)
	s.jarLayer = fmt.Sprintf("%x", sha256.Sum256(jarLayer))
	s.push(g, "1.0.0", tarball(g, inImage, []byte("an older jar")), jarLayer, entrypoint)
	s.push(g, "0.9.0", entrypoint)
	return s
}

func (s *site) push(g Gomega, tag string, layers ...[]byte) {
	image := empty.Image
	for _, layer := range layers {
		var err error
		image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.DockerLayer))
		g.Expect(err).NotTo(HaveOccurred())
	}

	reference, err := name.ParseReference(s.repository + ":" + tag)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(remote.Write(reference, image)).To(Succeed())
}

// tamperWith changes the time in a gzip header, which nothing but a digest covers.
func (s *site) tamperWith(next http.Handler) http.HandlerFunc {
	const gzipTime = 4

	return func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if suffix := s.tampered.Load(); suffix == nil || !strings.HasSuffix(r.URL.Path, *suffix) {
			next.ServeHTTP(w, r)
			return
		}

		response := httptest.NewRecorder()
		next.ServeHTTP(response, r)
		body := response.Body.Bytes()
		body[gzipTime]++
		_, _ = w.Write(body)
	}
}

func TestAReleaseIsFetchedOnceFromItsImageAndItsChart(t *testing.T) {
	g, s, cache := NewWithT(t), startSite(t), &fetch.Cache{Dir: t.TempDir()}
	release := &choice{version: "v1.0.0"}

	o, err := release.locate(t.Context(), cache, s.publisher)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.ReadFile(o.jar.path)).To(Equal(s.jar))
	g.Expect(o.Describe()).To(And(HaveField("Version", "1.0.0"), HaveField("CRDs", HaveLen(2))))

	s.requests.Store(0)
	g.Expect(release.locate(t.Context(), cache, s.publisher)).To(Equal(o))
	g.Expect(s.requests.Load()).To(BeZero())
}

func TestABadReleaseIsRefusedAndNotKept(t *testing.T) {
	g, s := NewWithT(t), startSite(t)

	for _, c := range []struct{ version, tampered, cause string }{
		{"1.0.0", ".tgz", "does not match its published checksum"},
		{"1.0.0", s.jarLayer, "error verifying sha256 checksum"},
		{"0.9.0", "nothing", "has no " + jarInImage},
		{"0.8.0", "nothing", "lists no chart for the operator's version 0.8.0"},
	} {
		cache := &fetch.Cache{Dir: t.TempDir()}
		s.tampered.Store(&c.tampered)

		_, _, err := s.fetch(t.Context(), cache, c.version)

		g.Expect(err).To(MatchError(And(ContainSubstring(c.cause), ContainSubstring("--apache-jar"))))
		g.Expect(filepath.Join(cache.Dir, "apache-operator-"+c.version)).NotTo(BeAnExistingFile())
	}
}
