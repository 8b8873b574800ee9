package guard_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/kube"
)

func TestWarnsOfFlagsThatCanDoHarm(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()

	config, err := kube.Kubeconfig(&rest.Config{Host: server.URL}, "etl")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	path := filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(os.WriteFile(path, config, 0o600)).To(Succeed())

	for args, warning := range map[string]string{
		"--action auto --grace 2ms":   "--grace 2ms is shorter than",
		"--action fail --grace 2ms":   "--grace 2ms is shorter than",
		"--apply":                     "--action auto",
		"--apply --action auto":       "",
		"--apply --action delete":     "",
		"--enable adopter --grace 1s": "",
	} {
		t.Run(args, func(t *testing.T) {
			g := NewWithT(t)

			_, _, stderr := execute("", append(strings.Fields(args), "--once", "--kubeconfig", path)...)

			g.Expect(stderr).To(ContainSubstring("Starting"))
			if warning == "" {
				g.Expect(stderr).NotTo(ContainSubstring("WARN"))
			} else {
				g.Expect(stderr).To(MatchRegexp("level=WARN.*" + warning))
			}
		})
	}
}
