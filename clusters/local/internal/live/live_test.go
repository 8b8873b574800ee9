package live

import (
	"bufio"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

func inPod(name, address, role string) *container {
	meta := metav1.ObjectMeta{Name: name, Namespace: "etl", Labels: map[string]string{"role": role}}
	return &container{pod: &corev1.Pod{ObjectMeta: meta}, address: address, dirOnNode: "/own"}
}

func TestAnExecutorFindsItsDriverAndTheAPIServer(t *testing.T) {
	driver, executor := inPod("d", "127.1.0.1", "driver"), inPod("e", "127.1.0.2", "executor")
	services := []corev1.Service{
		{ObjectMeta: metav1.ObjectMeta{Name: "svc", Namespace: "etl"}, Spec: corev1.ServiceSpec{Selector: driver.pod.Labels}},
		{ObjectMeta: metav1.ObjectMeta{Name: "selects-nothing", Namespace: "etl"}},
	}

	NewWithT(t).Expect(hostsFile(executor, services, []*container{driver, executor})).To(Equal("127.0.0.1 localhost\n" +
		"127.1.0.2 e kubernetes.default.svc kubernetes.default.svc.cluster.local\n" +
		"127.1.0.1 svc.etl.svc svc.etl.svc.cluster.local svc\n"))
}

func TestThePodScriptQuotesAndReplacesAnInterceptedAccount(t *testing.T) {
	g, c := NewWithT(t), inPod("d", "127.1.0.1", "driver")
	c.config = &cri.ContainerConfig{Args: []string{"driver", "$(it's text)"}, Mounts: []*cri.Mount{
		{ContainerPath: serviceAccountDir, HostPath: "/token", Readonly: true},
		{ContainerPath: "/data/inner", HostPath: "/b"},
		{ContainerPath: "/data", HostPath: "/a"},
	}}

	g.Expect(c.podScript()).To(And(
		ContainSubstring("bind /a /data\nbind /b /data/inner\nbind_read_only /token "+serviceAccountDir),
		HaveSuffix(`/opt/entrypoint.sh driver '$(it'"'"'s text)'`+"\n")))

	c.interception.API = &rest.Config{}
	g.Expect(c.podScript()).To(And(ContainSubstring("/own/account "+serviceAccountDir), Not(ContainSubstring("/token"))))
}

func TestALongLineIsLoggedInParts(t *testing.T) {
	const output = "a line that is longer\nend"
	var forKubelet, plain strings.Builder
	(&log{cri: &forKubelet, plain: &plain}).copyFrom(bufio.NewReaderSize(strings.NewReader(output), 16))

	g := NewWithT(t)
	g.Expect(plain.String()).To(Equal(output))
	g.Expect(forKubelet.String()).To(MatchRegexp(`^\S+ stdout P a line that is l\n\S+ stdout F onger\n\S+ stdout P end\n$`))
}

func TestOutputBeforeReadyIsTheError(t *testing.T) {
	g := NewWithT(t)
	g.Expect(awaitReady(bufio.NewReader(strings.NewReader("a warning\nready\n")))).To(Succeed())
	g.Expect(awaitReady(bufio.NewReader(strings.NewReader("mount: denied\n")))).To(MatchError(HaveSuffix(": mount: denied")))
}
