package tables_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// maxPackages is how many packages may name one system: its dialect, the table, its own folder and its model, its
// remedy and that remedy's flags, the diagnosis, and the template of its bug tracker.
const maxPackages = 8

func TestFewPackagesNameASystem(t *testing.T) {
	g := NewWithT(t)
	module := os.DirFS("../..")
	// Spark itself is Apache's too, and is named everywhere.
	ofSpark := regexp.MustCompile(`(?i)org\.apache\.spark|(issues|archive|www|downloads)\.apache\.org|spark\.apache\.org/gate|apache/spark\b[^-]|apache spark|apache.kyuubi`)

	namedIn := map[string][]string{}
	err := fs.WalkDir(module, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(module, name)
		text := strings.ToLower(string(source))

		for system, text := range map[string]string{"kubeflow": text, "kyuubi": text, "apache": ofSpark.ReplaceAllString(text, "")} {
			if strings.Contains(text, system) && !slices.Contains(namedIn[system], path.Dir(name)) {
				namedIn[system] = append(namedIn[system], path.Dir(name))
			}
		}
		return err
	})
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(namedIn).To(HaveLen(3))
	for system, packages := range namedIn {
		if len(packages) > maxPackages {
			t.Errorf("%s is named in %d packages; let some of them ask a table: %v", system, len(packages), packages)
		}
	}
}
