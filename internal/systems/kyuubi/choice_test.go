package kyuubi

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

const serverJar = "jars/kyuubi-server_2.12-1.10.3.jar"

func jarOf(g *WithT, class, content string) *fstest.MapFile {
	name := strings.ReplaceAll(class, ".", "/") + ".class"

	var data bytes.Buffer
	jar := zip.NewWriter(&data)
	g.Expect(jar.AddFS(fstest.MapFS{name: {Data: []byte(content)}})).To(Succeed())
	g.Expect(jar.Close()).To(Succeed())

	return &fstest.MapFile{Data: data.Bytes(), Mode: 0o644}
}

// homeWith returns the files by which a Kyuubi that has those settings is known.
func homeWith(g *WithT, keys ...string) fstest.MapFS {
	return fstest.MapFS{
		serverJar:                              jarOf(g, mainClass, ""),
		"jars/kyuubi-common_2.12-1.10.3.jar":   jarOf(g, confClass, strings.Join(keys, "\x00")),
		"jars/kyuubi-server-plugin-1.10.3.jar": {},
	}
}

func onDisk(t *testing.T, files fstest.MapFS) string {
	dir := filepath.Join(t.TempDir(), "my [own] kyuubi")
	NewWithT(t).Expect(os.CopyFS(dir, files)).To(Succeed())

	return dir
}

// useJava makes JAVA_HOME a Java that can tell its version and no more.
func useJava(t *testing.T, version string) {
	script := fmt.Sprintf("#!/bin/sh\necho 'openjdk version \"%s\"'\n", version)
	t.Setenv("JAVA_HOME", onDisk(t, fstest.MapFS{"bin/java": {Data: []byte(script), Mode: 0o755}}))
}

func fetchChoice(t *testing.T, c choice) (system.Program, error) {
	NewWithT(t).Expect(c.Check()).To(Succeed())

	return c.Fetch(t.Context(), &fetch.Cache{Dir: t.TempDir()})
}

// serveRelease serves 1.10.3 as Apache's archive lays it out. With corrupt, the checksum is of other bytes.
func serveRelease(t *testing.T, home fstest.MapFS, corrupt bool) *httptest.Server {
	g := NewWithT(t)
	const name = "apache-kyuubi-1.10.3-bin"

	files := fstest.MapFS{name: {Mode: os.ModeDir | 0o755}, name + "/jars": {Mode: os.ModeDir | 0o755}}
	for file, content := range home {
		files[path.Join(name, file)] = content
	}

	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	packer := tar.NewWriter(compressor)
	g.Expect(packer.AddFS(files)).To(Succeed())
	g.Expect(packer.Close()).To(Succeed())
	g.Expect(compressor.Close()).To(Succeed())

	digest := sha512.Sum512(archive.Bytes())
	if corrupt {
		digest[0]++
	}

	site := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"kyuubi-1.10.3/" + name + ".tgz":        {Data: archive.Bytes()},
		"kyuubi-1.10.3/" + name + ".tgz.sha512": {Data: fmt.Appendf(nil, "%x  %s.tgz\n", digest, name)},
	}))
	t.Cleanup(site.Close)

	return site
}

func TestAReleaseIsFetchedOnce(t *testing.T) {
	g := NewWithT(t)
	useJava(t, "17.0.1")
	site := serveRelease(t, homeWith(g), false)
	cache := &fetch.Cache{Dir: t.TempDir()}
	c := choice{version: "v1.10.3", site: site.URL}

	first, err := c.Fetch(t.Context(), cache)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(first.Describe()).To(Equal(system.Traits{Version: "1.10.3", JVM: true}))

	site.Close()
	g.Expect(c.Fetch(t.Context(), cache)).To(Equal(first))
}

func TestAReleaseThatIsWrongIsRefused(t *testing.T) {
	g := NewWithT(t)
	useJava(t, "17.0.1")

	corrupt := serveRelease(t, homeWith(g), true)
	_, err := fetchChoice(t, choice{version: "1.10.3", site: corrupt.URL})
	g.Expect(err).To(MatchError(And(ContainSubstring("checksum"), ContainSubstring("--kyuubi-home"))))

	empty := serveRelease(t, fstest.MapFS{}, false)
	_, err = fetchChoice(t, choice{version: "1.10.3", site: empty.URL})
	g.Expect(err).To(MatchError(ContainSubstring("has no jars/kyuubi-server_")))

	_, err = fetchChoice(t, choice{version: "1.10.33", site: empty.URL})
	g.Expect(err).To(MatchError(ContainSubstring(`did you mean "1.10.3"`)))
}

func TestJavaIsCheckedBeforeTheDownload(t *testing.T) {
	useJava(t, "11.0.2")
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was asked for", r.URL)
	}))
	defer site.Close()

	_, err := fetchChoice(t, choice{version: "1.10.3", site: site.URL})

	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("Kyuubi needs Java 17")))
}

func TestTheDefaultIsTheModelAndNeedsNoJava(t *testing.T) {
	t.Setenv("JAVA_HOME", t.TempDir())

	NewWithT(t).Expect(fetchChoice(t, choice{})).To(Equal(modelProgram{}))
}

func TestAWrongChoiceNamesItsCause(t *testing.T) {
	g := NewWithT(t)
	homeBut := func(name string, file *fstest.MapFile) string {
		files := homeWith(g)
		files[name] = file
		return onDisk(t, files)
	}

	for cause, c := range map[string]choice{
		"not both":                       {version: "1.10.3", home: "dist"},
		"Kyuubi version":                 {version: "latest"},
		"is for the real server":         {conf: []string{"a=b"}},
		"cannot set":                     {version: "1.10.3", conf: []string{"kyuubi.frontend.rest.bind.port=1"}},
		"has no jars/kyuubi-server_":     {home: t.TempDir()},
		"cannot be read as a jar":        {home: homeBut(serverJar, &fstest.MapFile{Data: []byte("text")})},
		"does not hold " + mainClass:     {home: homeBut(serverJar, jarOf(g, "Other", ""))},
		"more than one build of kyuubi-": {home: homeBut("jars/kyuubi-server_2.12-1.11.0.jar", &fstest.MapFile{})},
	} {
		g.Expect(c.Check()).To(MatchError(ContainSubstring(cause)))
	}
}
