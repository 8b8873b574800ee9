package kube_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/sparkgap/sparkgap/internal/kube"
)

const (
	usersServer = "https://127.0.0.1:1"
	testServer  = "https://127.0.0.1:2"
)

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(os.WriteFile(path, data, 0o600)).To(Succeed())
	return path
}

func writeKubeconfig(t *testing.T, server string) string {
	data, err := kube.Kubeconfig(&rest.Config{Host: server, BearerToken: "token"}, "jobs")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return writeFile(t, data)
}

func TestLoadConfigLooksOnlyWhereItIsTold(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("KUBECONFIG", writeKubeconfig(t, usersServer))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	users, empty := kube.UserKubeconfigs(), writeFile(t, nil)

	for _, source := range []kube.ConfigSource{
		{},
		{InCluster: true},
		{File: empty, Search: users},
		{File: empty, Context: "sparkgap"},
		{Search: []string{empty + "-absent"}},
	} {
		g.Expect(kube.LoadConfig(source)).Error().To(MatchError(kube.ErrNoCluster), "%+v", source)
	}
	g.Expect(kube.LoadConfig(kube.ConfigSource{File: empty + "-absent", Search: users})).Error().
		To(MatchError(os.ErrNotExist))

	g.Expect(kube.LoadConfig(kube.ConfigSource{Search: users})).To(HaveField("Config.Host", usersServer))
	g.Expect(kube.LoadConfig(kube.ConfigSource{File: writeKubeconfig(t, testServer), Search: users})).
		To(And(HaveField("Config.Host", testServer), HaveField("Namespace", "jobs"), HaveField("Context", "sparkgap")))
}

func TestLoadConfigTakesAnotherServerWithOrWithoutAFile(t *testing.T) {
	g := NewWithT(t)
	source := kube.ConfigSource{Cluster: clientcmdapi.Cluster{Server: testServer}}
	g.Expect(kube.LoadConfig(source)).To(HaveField("Config.Host", testServer))

	source.File = writeKubeconfig(t, usersServer)
	g.Expect(kube.LoadConfig(source)).To(And(HaveField("Config.Host", testServer), HaveField("Config.BearerToken", "token")))
}

func TestLoadConfigSuggestsAContext(t *testing.T) {
	_, err := kube.LoadConfig(kube.ConfigSource{File: writeKubeconfig(t, testServer), Context: "sparkgp"})

	NewWithT(t).Expect(err).To(MatchError(ContainSubstring(`did you mean "sparkgap"`)))
}
