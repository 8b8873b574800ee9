package kyuubi

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sparkgap/sparkgap/internal/systems/system"
)

const (
	jarsDir = "jars"

	mainClass = "org.apache.kyuubi.server.KyuubiServer"
	// confClass declares the settings that the model's flags stand for.
	confClass = "org.apache.kyuubi.config.KyuubiConf$"
)

// build is a Kyuubi on disk: a release, or a maintainer's own. Only its jars are used, and nothing is written to it.
type build struct {
	home    string
	version string
	// sha256 is that of the server's jar.
	sha256 string
	// confClass is the compiled class, which holds the key of each setting as text.
	confClass []byte
}

func (b build) classPath() string { return filepath.Join(b.home, jarsDir, "*") }

// hasSetting tells whether the build has a feature. Its version cannot: a pull request's is that of its base.
func (b build) hasSetting(key string) bool { return bytes.Contains(b.confClass, []byte(key)) }

// readBuild checks that a directory is a Kyuubi home.
func readBuild(dir string) (build, error) {
	home, err := filepath.Abs(dir)
	if err != nil {
		return build{}, err
	}

	serverJar, version, err := findJar(home, "kyuubi-server")
	if err != nil {
		return build{}, err
	}
	if _, err := readClass(serverJar, mainClass); err != nil {
		return build{}, err
	}

	digest, err := system.Digest(serverJar)
	if err != nil {
		return build{}, err
	}

	commonJar, _, err := findJar(home, "kyuubi-common")
	if err != nil {
		return build{}, err
	}
	conf, err := readClass(commonJar, confClass)
	if err != nil {
		return build{}, err
	}

	return build{home: home, version: version, sha256: digest, confClass: conf}, nil
}

// findJar returns the one jar of a module, which is named MODULE_SCALA-VERSION.jar, and its version.
func findJar(home, module string) (path, version string, err error) {
	pattern := jarsDir + "/" + module + "_*-*.jar"
	names, err := fs.Glob(os.DirFS(home), pattern)
	if err != nil {
		return "", "", err
	}

	if len(names) == 0 {
		return "", "", fmt.Errorf("%s has no %s", home, pattern)
	}
	if len(names) > 1 {
		return "", "", fmt.Errorf("%s has more than one build of %s (%s)", home, module, strings.Join(names, ", "))
	}

	_, version, _ = strings.Cut(strings.TrimPrefix(names[0], jarsDir+"/"+module), "-")
	return filepath.Join(home, names[0]), strings.TrimSuffix(version, ".jar"), nil
}

func readClass(jar, class string) ([]byte, error) {
	archive, err := zip.OpenReader(jar)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as a jar (%w)", jar, err)
	}
	defer archive.Close()

	data, err := fs.ReadFile(archive, strings.ReplaceAll(class, ".", "/")+".class")
	if err != nil {
		return nil, fmt.Errorf("%s does not hold %s (%w)", jar, class, err)
	}

	return data, nil
}
