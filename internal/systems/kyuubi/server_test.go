package kyuubi

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/sparkgap/sparkgap/internal/systems/system"
)

func serverWith(t *testing.T, keys ...string) *server {
	g := NewWithT(t)
	own, err := readBuild(onDisk(t, homeWith(g, keys...)))
	g.Expect(err).NotTo(HaveOccurred())

	return &server{build: own, java: []string{"java"}}
}

func actorWith(t *testing.T, args string) system.Actor {
	const master = "https://127.0.0.1:1"
	scratch := t.TempDir()
	kubeconfig := filepath.Join(scratch, "kubeconfig")

	err := clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"c": {Server: master, CertificateAuthorityData: []byte("the CA")}},
		AuthInfos:      map[string]*api.AuthInfo{"c": {Token: "the token"}},
		Contexts:       map[string]*api.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	}, kubeconfig)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	return system.Actor{
		Name: "kyuubi", Args: strings.Fields(args),
		Namespace: "etl", Master: master, Kubeconfig: kubeconfig, Scratch: scratch,
		Expand: strings.NewReplacer("{{namespace}}", "etl").Replace,
	}
}

// launch returns the settings on the server's command line.
func launch(t *testing.T, s *server, actor system.Actor) settings {
	g := NewWithT(t)
	launched, err := s.Launch(actor)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(launched.Close()).To(Succeed()) })

	passed := settings{}
	for i, arg := range launched.Command {
		if arg == "--conf" {
			key, value, _ := strings.Cut(launched.Command[i+1], "=")
			passed[key] = value
		}
	}

	return passed
}

func TestEachServerHasItsOwnPortOnLoopbackAndItsOwnCredentials(t *testing.T) {
	const port = "kyuubi.frontend.rest.bind.port"
	g := NewWithT(t)
	s := serverWith(t)

	first := launch(t, s, actorWith(t, ""))
	second := launch(t, s, actorWith(t, ""))

	g.Expect(first).To(HaveKeyWithValue("kyuubi.frontend.rest.bind.host", "127.0.0.1"))
	g.Expect(first[port]).NotTo(Equal(second[port]))
	g.Expect(os.ReadFile(first["kyuubi.kubernetes.authenticate.oauthTokenFile"])).To(BeEquivalentTo("the token"))
	g.Expect(os.ReadFile(first["kyuubi.kubernetes.authenticate.caCertFile"])).To(BeEquivalentTo("the CA"))
}

func TestTheReportNamesEverySettingThatIsPassed(t *testing.T) {
	g := NewWithT(t)
	s := serverWith(t)
	s.conf = settings{"b": "flag-{{namespace}}", "kyuubi.metadata.store.jdbc.password": "hunter2"}
	actor := actorWith(t, "--check-interval=1s --conf a=scenario --conf b=scenario")

	passed := launch(t, s, actor)
	note := s.Part("kyuubi-model", actor.Args).Note

	g.Expect(passed).To(HaveKeyWithValue("a", "scenario"))
	g.Expect(passed).To(HaveKeyWithValue("b", "flag-etl"))
	for key := range passed {
		g.Expect(note).To(ContainSubstring(" " + key + "="))
	}
	g.Expect(note).To(ContainSubstring("check.interval=1000"))
	g.Expect(note).NotTo(ContainSubstring("hunter2"))
}

func TestAnArmIsSkippedWhereTheProgramCannotDoWhatItAsks(t *testing.T) {
	g := NewWithT(t)
	release := serverWith(t)
	pullRequest := serverWith(t, keySweeper)
	available := func(program system.Partial, args string) error {
		return program.Available("kyuubi-model", strings.Fields(args))
	}

	g.Expect(available(pullRequest, "--sweeper")).To(Succeed())
	g.Expect(available(release, "--sweeper")).To(MatchError(ContainSubstring("has no sweeper")))
	g.Expect(available(release, "--initialize-client")).To(MatchError(ContainSubstring("client.initialize.list")))
	g.Expect(available(release, "--cancel-at=ERROR")).To(Succeed())

	g.Expect(available(modelProgram{}, "--sweeper -- --conf a=b")).To(Succeed())
	g.Expect(available(modelProgram{}, "--cancel-at=ERROR")).To(MatchError(ContainSubstring("--kyuubi-home")))
	g.Expect(available(modelProgram{}, "--conf a=b")).To(MatchError(ContainSubstring("--kyuubi-home")))
}
