package fetch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

// site serves each Kubernetes binary as its own name, with its checksum. The hook may take a request over.
type site struct {
	downloads atomic.Int32
	hook      atomic.Pointer[func(http.ResponseWriter, *http.Request)]
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, isChecksum := strings.CutSuffix(path.Base(r.URL.Path), ".sha256")
	switch hook := s.hook.Load(); {
	case !strings.HasPrefix(r.URL.Path, "/v"+DefaultKubernetes+"/bin/linux/"):
		http.NotFound(w, r)
	case isChecksum:
		fmt.Fprintf(w, "%x", sha256.Sum256([]byte(name)))
	case hook != nil && name == "kubelet":
		(*hook)(w, r)
	default:
		s.downloads.Add(1)
		fmt.Fprint(w, name)
	}
}

func serve(t *testing.T, handler http.Handler) *Cache {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &Cache{Dir: t.TempDir(), kubernetesSite: server.URL, sparkSite: server.URL}
}

func TestRunsAtOnceFetchOnce(t *testing.T) {
	g, s := NewWithT(t), &site{}
	cache := serve(t, s)
	errs := make([]error, 4)
	var runs sync.WaitGroup
	for i := range errs {
		runs.Go(func() {
			var dir string
			if dir, errs[i] = cache.Kubernetes(t.Context(), "v"+DefaultKubernetes); errs[i] == nil {
				_, errs[i] = CheckKubeBin(dir)
			}
		})
	}
	runs.Wait()
	g.Expect(errs).To(HaveEach(Succeed()))
	g.Expect(s.downloads.Load()).To(BeEquivalentTo(len(kubernetesBinaries)))
}

func TestABadOrInterruptedDownloadIsNeverCached(t *testing.T) {
	g, s := NewWithT(t), &site{}
	cache := serve(t, s)
	entry := filepath.Join(cache.Dir, kubernetesEntry(DefaultKubernetes))
	ctx, interrupt := context.WithCancel(t.Context())
	for _, attempt := range []struct {
		want string
		hook func(http.ResponseWriter, *http.Request)
	}{
		{"does not match its published checksum", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "tampered") }},
		{"unexpected EOF", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "7") }},
		{"context canceled", func(_ http.ResponseWriter, r *http.Request) { interrupt(); <-r.Context().Done() }},
	} {
		s.hook.Store(&attempt.hook)
		_, err := cache.Kubernetes(ctx, DefaultKubernetes)
		g.Expect(err).To(MatchError(ContainSubstring(attempt.want)))
		g.Expect(entry).NotTo(BeAnExistingFile())
	}

	s.hook.Store(nil)
	g.Expect(os.MkdirAll(entry+".partial/entry/left-by-a-killed-run", 0o755)).To(Succeed())
	g.Expect(cache.Kubernetes(t.Context(), DefaultKubernetes)).To(Equal(entry))
	g.Expect(os.ReadDir(entry)).To(HaveLen(len(kubernetesBinaries)))
	g.Expect(os.ReadFile(filepath.Join(entry, "kubelet"))).To(BeEquivalentTo("kubelet"))
}

func TestADownloadThatStallsOrFailsIsStartedAgainFromTheMirror(t *testing.T) {
	g, s := NewWithT(t), &site{}
	mirror := httptest.NewServer(s)
	t.Cleanup(mirror.Close)
	t.Setenv(EnvCache, t.TempDir())
	t.Setenv("SPARKGAP_KUBERNETES_MIRROR", strings.Replace(mirror.URL, "//", "//user:hunter2@", 1)+"/")

	var said strings.Builder
	cache, err := Open(func(text string) { fmt.Fprintln(&said, text) })
	g.Expect(err).NotTo(HaveOccurred())
	cache.conda, cache.timing = "", timing{stall: 5 * time.Second, report: time.Nanosecond}

	refuse := func(w http.ResponseWriter, _ *http.Request) {
		s.hook.Store(nil)
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	stall := func(w http.ResponseWriter, r *http.Request) {
		s.hook.Store(&refuse)
		fmt.Fprint(w, "kube")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
	s.hook.Store(&stall)

	dir, err := cache.Kubernetes(t.Context(), DefaultKubernetes)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.ReadFile(filepath.Join(dir, "kubelet"))).To(BeEquivalentTo("kubelet"))
	g.Expect(said.String()).To(And(
		ContainSubstring("nothing has arrived for 5s; trying again"), ContainSubstring("503 Service Unavailable; trying again"),
		ContainSubstring("MB (100%)"), Not(ContainSubstring("hunter2"))))
}

func TestAFailingCondaFallsBackOnTheRelease(t *testing.T) {
	cache := serve(t, &site{})
	cache.conda = "false"
	var said []string
	cache.Progress = func(text string) { said = append(said, text) }
	g := NewWithT(t)
	g.Expect(cache.Kubernetes(t.Context(), DefaultKubernetes)).To(BeADirectory())
	g.Expect(said[:2]).To(HaveExactElements(ContainSubstring("conda-forge"), ContainSubstring("the Kubernetes release")))
}

func TestAVersionThatDoesNotExistIsBadUsage(t *testing.T) {
	g := NewWithT(t)
	for _, version := range []string{"1.34.33", "1.34", "../1.34.3"} {
		_, err := serve(t, &site{}).Kubernetes(t.Context(), version)
		g.Expect(exit.Code(err, exit.Inconclusive)).To(Equal(exit.Usage))
		g.Expect(err).To(MatchError(ContainSubstring(`did you mean "1.34.3"?`)))
	}
}

func TestAnInterruptionIsBlamedOnNeitherTheVersionNorTheNetwork(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	for _, version := range []string{DefaultKubernetes, "1.34.1"} {
		_, err := serve(t, &site{}).Kubernetes(ctx, version)
		NewWithT(t).Expect(err).To(MatchError("context canceled"))
	}
}

func TestSparkFromApachesArchive(t *testing.T) {
	g := NewWithT(t)
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range []string{"bin/spark-submit", "jars/spark-kubernetes_2.12-3.5.3.jar"} {
		g.Expect(files.WriteHeader(&tar.Header{Name: "spark-3.5.3-bin-hadoop3/" + name, Mode: 0o755})).To(Succeed())
	}
	g.Expect(files.Close()).To(Succeed())
	g.Expect(zipped.Close()).To(Succeed())
	const url = "/spark-3.5.3/spark-3.5.3-bin-hadoop3.tgz"
	sum := sha512.Sum512(archive.Bytes())
	for _, checksum := range []string{fmt.Sprintf("%x  spark.tgz\n", sum), fmt.Sprintf("spark.tgz: %X\n  %X\n", sum[:32], sum[32:])} {
		mux := http.NewServeMux()
		mux.HandleFunc(url, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive.Bytes()) })
		mux.HandleFunc(url+".sha512", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, checksum) })
		home, err := serve(t, mux).Spark(t.Context(), "3.5.3")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(SparkVersion(home)).To(Equal("3.5.3"))
	}
}
