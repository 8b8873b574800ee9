//go:build !unit

package fakesubmit_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/client-go/kubernetes"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	internalkube "github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

func TestMain(m *testing.M) {
	SetDefaultEventuallyTimeout(3 * time.Minute)
	testenv.Main(m)
}

const actor = "submitter"

// job is a submission, less the program that makes it.
type job struct {
	options  []string
	resource []string // with its arguments; the default is a jar
	env      []string
	faults   []apiproxy.Fault
}

func (j job) with(options ...string) job {
	j.options = slices.Concat(j.options, options)
	return j
}

func (j job) under(faults ...apiproxy.Fault) job {
	j.faults = slices.Concat(j.faults, faults)
	return j
}

// conf turns key=value pairs into options. A key that starts with a dot is under spark.kubernetes.
func conf(pairs ...string) []string {
	var options []string
	for _, pair := range pairs {
		if strings.HasPrefix(pair, ".") {
			pair = "spark.kubernetes" + pair
		}
		options = append(options, "--conf", pair)
	}
	return options
}

var noWait = conf(".submission.waitAppCompletion=false")

func save(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

// parked keeps the driver off the nodes and, once deleted, in the API, so that no controller changes what a run leaves.
func parked(t *testing.T) job {
	const template = `apiVersion: v1
kind: Pod
metadata: {finalizers: [example.com/keep]}
spec: {schedulingGates: [{name: parked}], containers: [{name: main}]}
`
	return job{options: conf(".driver.podTemplateFile=" + save(t, "driver.yaml", template))}
}

// everything is a parked job that has an object for every step.
func everything(t *testing.T) job {
	const claim = ".driver.volumes.persistentVolumeClaim.data."
	const executor = "apiVersion: v1\nkind: Pod\nspec: {containers: [{name: main}]}\n"

	j := parked(t).with("--principal", "etl@EXAMPLE.COM", "--keytab", save(t, "etl.keytab", "\x05\x02")).with(conf(
		".authenticate.driver.oauthToken=not-a-token",
		claim+"mount.path=/data", claim+"options.claimName=OnDemand",
		claim+"options.storageClass=slow", claim+"options.sizeLimit=1Gi",
		".kerberos.krb5.path="+save(t, "krb5.conf", "[libdefaults]\n"),
		".executor.podTemplateFile="+save(t, "executor.yaml", executor),
	)...)

	j.env = []string{"HADOOP_CONF_DIR=" + filepath.Dir(save(t, "core-site.xml", "<configuration/>\n"))}
	return j
}

func fake(t *testing.T, flags ...string) []string {
	return append([]string{testenv.Binary(t), "submit"}, flags...)
}

func namespace(t *testing.T) string { return testenv.Namespace(t, testenv.Cluster(t)) }

func kube(t *testing.T) *kubernetes.Clientset {
	return kubernetes.NewForConfigOrDie(testenv.Cluster(t).Config())
}

// trial is one process that submits through a proxy of its own.
type trial struct {
	t         *testing.T
	namespace string
	proxy     *apiproxy.Proxy
	cmd       *exec.Cmd
	stderr    *gbytes.Buffer
	exited    chan struct{}
	earlier   []object // what the namespace held before
}

func start(t *testing.T, namespace string, program []string, j job) *trial {
	t.Helper()
	g, cluster, home := NewWithT(t), testenv.Cluster(t), t.TempDir()

	proxy, err := apiproxy.Start(cluster.Config(), apiproxy.Options{Namespace: namespace})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = proxy.Close() })

	r := &trial{t: t, namespace: namespace, proxy: proxy, stderr: gbytes.NewBuffer(), exited: make(chan struct{})}
	r.earlier = r.list()

	started := make(chan struct{})
	config := proxy.Add(apiproxy.Actor{Name: actor, Signal: func(signal apiproxy.Signal) {
		<-started
		if signal == apiproxy.Terminate {
			_ = r.cmd.Process.Signal(syscall.SIGTERM)
		} else {
			r.kill()
		}
	}})

	for i, fault := range j.faults {
		fault.Name, fault.Request.Actor = fmt.Sprint("fault-", i), actor
		g.Expect(proxy.Inject(fault)).Error().NotTo(HaveOccurred())
	}

	kubeconfig, err := internalkube.Kubeconfig(config, "")
	g.Expect(err).NotTo(HaveOccurred())

	if j.resource == nil {
		j = j.with("--class", "org.example.Etl")
		j.resource = []string{"local:///opt/etl.jar"}
	}
	r.cmd = exec.Command(program[0], slices.Concat(program[1:],
		[]string{"--master", "k8s://" + config.Host, "--deploy-mode", "cluster", "--name", "etl"},
		conf(".namespace="+namespace, ".container.image="+cluster.Info().Image, ".driver.request.cores=10m"),
		j.options, j.resource)...)
	r.cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"),
		"JAVA_HOME=" + os.Getenv("JAVA_HOME"),
		"HOME=" + home,
		"KUBECONFIG=" + save(t, "kubeconfig", string(kubeconfig)),
		"SPARK_CONF_DIR=" + filepath.Join(home, "conf"),
		"SPARK_LOCAL_IP=127.0.0.1",
		"KUBERNETES_AUTH_TRYSERVICEACCOUNT=false",
	}, j.env...)
	r.cmd.Dir, r.cmd.Stderr = home, r.stderr

	g.Expect(r.cmd.Start()).To(Succeed())
	close(started)
	go func() {
		_ = r.cmd.Wait() // the outcome is in ProcessState
		close(r.exited)
	}()
	t.Cleanup(func() {
		r.kill()
		if t.Failed() {
			t.Logf("%s\n%s", r.cmd, r.stderr.Contents())
		}
	})
	return r
}

func (r *trial) kill() {
	_ = r.cmd.Process.Kill()
	<-r.exited
}

// wait returns how the process ended, such as "exit status 0" or "signal: killed".
func (r *trial) wait() string {
	r.t.Helper()
	NewWithT(r.t).Eventually(r.exited).Should(BeClosed())
	return r.cmd.ProcessState.String()
}

// requests returns the requests so far, as in "create pods etl-ID-driver 201". One that got no answer ends in 0.
func (r *trial) requests() []string {
	var requests []string
	for _, entry := range r.proxy.History().Entries {
		if q := entry.Request; q != nil {
			code := cmp.Or(q.Answered, q.Code)
			if code == http.StatusSwitchingProtocols { // Spark watches over a WebSocket
				code = http.StatusOK
			}
			requests = append(requests, r.normalise(fmt.Sprint(q, " ", code)))
		}
	}
	return requests
}

// writes counts the changes that the API server accepted.
func (r *trial) writes() int {
	n := 0
	for _, entry := range r.proxy.History().Entries {
		if entry.Request != nil && entry.Request.Applied() {
			n++
		}
	}
	return n
}

var generated = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`), "UUID"},
	{regexp.MustCompile(`\b[0-9a-f]{32}\b`), "APP"},
	{regexp.MustCompile(`\b[0-9a-f]{16}\b`), "ID"},
	{regexp.MustCompile(`kube-api-access-\w+`), "kube-api-access"},
	{regexp.MustCompile(`127\.0\.0\.1:\d+`), "SERVER"},
}

func (r *trial) normalise(text string) string {
	for _, g := range generated {
		text = g.pattern.ReplaceAllString(text, g.with)
	}
	return strings.ReplaceAll(text, r.namespace, "NAMESPACE")
}
